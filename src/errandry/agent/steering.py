"""Keeping a very small model on course. It chooses among a few things far better than it writes.

Left alone it mistypes URLs, makes up dates, answers about pages that it has not opened, and copies
its own last call for ever. A larger model is not steered.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from errandry.core.context.errand import Errand
from errandry.core.context.steps import is_errand, steps
from errandry.core.conversation import Call, Message, Model, Note, Prompt, Turn

_URL = re.compile(r"https?://[^\s<>\"'`\\，。、；！？“”‘’「」（）]{3,500}")
_BARE_HOST = re.compile(r"[a-zA-Z0-9][.:][a-zA-Z0-9]{2}")
_MOST_URLS, _MOST_TIMES = 40, 5
_PREPARING = frozenset({"skill", "find_tools", "ask_owner"})
_TIME_WORD = (
    r"\d\d?(?::\d\d)? ?[ap]m|\d\d?:\d\d|(?<=at )\d\d?|\d\d?(?:st|nd|rd|th)|\d{4}-\d\d-\d\d"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun|week)?days?|to(?:day|morrow|night)|noon|midnight"
    r"|(?:minute|hour|week|weekend|month|year|morning|afternoon|evening|night)s?"
    r"|hourly|daily|weekly|monthly|(?:jan|febr)uary|march|april|june|july|august|(?<=\d )may"
    r"|(?:septem|octo|novem|decem)ber"
)
_LEAD_IN = r"at|in|on|of|every|each|other|next|this|last|first|the|an?|and|half|until|\d{1,4}"
_TIME = re.compile(rf"\b(?:(?:(?:{_LEAD_IN}) ){{0,4}}(?:{_TIME_WORD})\b,? ?)+", re.IGNORECASE)


class Choices(Struct, frozen=True):
    """What the model may write at one step. `urls` is None when any URL will do.

    If the owner has named any `times`, an argument called `when` must be one of them.
    """

    reply: bool = True
    tools: bool = True
    urls: tuple[str, ...] | None = None
    times: tuple[str, ...] = ()
    barred: frozenset[str] = frozenset()


def is_small(model: Model) -> bool:
    return model.provider == "local"


def choices(prompt: Prompt) -> Choices:
    if not is_small(prompt.model):
        return Choices()
    (latest, since), request = errand(prompt.messages), whole_request(prompt.messages)
    given = list(_urls(request))
    if not given and _BARE_HOST.search(request) and not brought(since):
        return Choices(times=_times(request))
    seen = (url for message in reversed(prompt.messages) for url in _urls(_text(message)))
    urls = tuple(dict.fromkeys([*given, *islice(seen, _MOST_URLS)]))
    has_acted = any(isinstance(message, Turn) and acts(message) for message in since)
    must_act = bool(prompt.tools) and any(_urls(latest)) and not has_acted
    return Choices(reply=not must_act, urls=urls, times=_times(request))


def acts(turn: Turn) -> bool:
    """False if it only prepares. A model that replies from a manual reports work it never did."""
    return not turn.calls or any(call.name not in _PREPARING for call in turn.calls)


def restated(asked: Errand, model: Model) -> str:
    """The request as it reads after a result. A URL in it invites another call to that URL."""
    if is_small(model):
        asked = Errand(
            *(without_url(part, "that page") for part in (asked.request, asked.addition))
        )
    return asked.brief


def without_url(request: str, stand_in: str) -> str:
    urls = list(_urls(request))
    return request.replace(urls[0], stand_in) if len(urls) == 1 else request


def is_stuck(prompt: Prompt, turn: Turn) -> bool:
    """Whether `turn` only redoes what has worked, a sign that nothing is left to do."""
    if not is_small(prompt.model) or not turn.calls:
        return False
    request, since = errand(prompt.messages)
    arguments = _arguments(turn.calls[0])
    if list(arguments) == ["path"] and not any(isinstance(m, Turn) for m in since):
        path = str(arguments["path"])
        return any(note.text.rstrip(".").endswith(path) for note in brought(since))
    history = [step for step in steps(since) if step.turn]
    return any(
        _repeats(turn.calls[0], earlier, request, step is history[-1])
        for step in history
        if step.turn
        for earlier, answer in zip(step.turn.calls, step.answers, strict=True)
        if not answer.failed
    )


def unstuck(turn: Turn, had: Choices) -> Choices:
    """What is left after `turn` was stuck. One that is still preparing has its work ahead of it."""
    if acts(turn):
        return Choices(tools=False)
    return replace(had, barred=had.barred | {call.name for call in turn.calls})


def _repeats(call: Call, earlier: Call, request: str, just_now: bool) -> bool:
    new, old = _arguments(call), _arguments(earlier)
    if call.name != earlier.name or new.get("url") != old.get("url"):
        return False
    if "url" not in new:
        return just_now and new == old  # A command is worth running again after a change.
    # A second message to one address is new only if the owner spelled it out.
    changed = [str(value) for name, value in new.items() if value != old.get(name)]
    return not any(value and value in request for value in changed)


def errand(messages: list[Message]) -> tuple[str, list[Message]]:
    """The owner's latest words, and all that came after them."""
    for at in reversed(range(len(messages))):
        if is_errand(messages[at]):
            return messages[at].text, messages[at + 1 :]
    return "", messages


def whole_request(messages: list[Message]) -> str:
    """The owner's latest words, after the request that they add to, if they came amid its work."""
    asked = Errand.of(messages)
    return f"{asked.request}\n{asked.addition}" if asked.addition else errand(messages)[0]


def _arguments(call: Call) -> dict[str, object]:
    try:
        return msgspec.json.decode(call.arguments, type=dict[str, object])
    except msgspec.DecodeError:
        return {}


def brought(messages: Sequence[Message]) -> list[Note]:
    """The notes that bring a text to read, such as an attached file."""
    return [one for one in messages if isinstance(one, Note) and one.quote and not one.aside]


def _text(message: Message) -> str:
    if isinstance(message, Note):
        return f"{message.text}\n{message.quote}" if message.aside else message.quote
    return message.text


def _times(request: str) -> tuple[str, ...]:
    """Each run of words about time, and all of them as one, since a sentence may part them."""
    found = [
        one[0].strip(", ") for one in islice(_TIME.finditer(_URL.sub("", request)), _MOST_TIMES)
    ]
    return tuple(dict.fromkeys([" ".join(found), *found])) if found else ()


def _urls(text: str) -> Iterator[str]:
    return map(_trimmed, _URL.findall(text))


def _trimmed(url: str) -> str:
    """Without the punctuation of the sentence around it."""
    url = url.rstrip(".,;:!?*]")
    while url.endswith(")") and url.count(")") > url.count("("):
        url = url[:-1].rstrip(".,;:!?")
    return url
