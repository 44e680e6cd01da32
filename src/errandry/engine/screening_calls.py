"""The hits that bear on one call: orders that its task has read, and personal data in it."""

from collections.abc import Iterator
from itertools import islice

from errandry.core.hits import Hit
from errandry.core.task import Task
from errandry.core.tool import Action, Effect
from errandry.ledger.ledger import Ledger
from errandry.screens.personal import MAX_CHARS, MAX_HITS, personal_in, uncalled_for
from errandry.sentinel.decide import Case

_SENDS = (Effect.OUTWARD, Effect.PAYMENT)


def hits_on(
    ledger: Ledger, task: Task, op: str, action: Action, case: Case, edited: bool
) -> tuple[Hit, ...]:
    """What an `edited` call holds, the owner has just looked over."""
    if ledger.standing.settings.screens == "off":
        return ()
    transcript = ledger.transcript(task.id)
    suspicion, to = transcript.suspicion, action.destinations
    hits = suspicion.unanswered(to if case.effect in _SENDS else ())
    if _leaves(ledger, action, case) and not edited:
        found = _personal(ledger, task, op, action, case)
        hits += islice((hit for hit in found if not suspicion.is_released(hit, to)), MAX_HITS)
        hits += suspicion.opinions.get(op, ())
    return tuple(hits)


def written_by_the_model(ledger: Ledger, task: Task, action: Action, case: Case) -> str:
    """A call as the second model is shown it. Empty if no words of the model's would leave."""
    trail, stakes = ledger.transcript(task.id).trail, case.stakes
    made_up = any((stakes.seen or trail.of(to)[0]) == "new" for to in action.destinations)
    writes = stakes.discloses if stakes.on_site else made_up or case.effect is not Effect.VISIT
    if not (writes and _leaves(ledger, action, case)):
        return ""
    head = [f"{case.tool}: {action.summary}", *(f"Goes to: {to}" for to in action.destinations)]
    text = "\n".join([*head, *_sent(action, case)])
    return (text.replace(case.thread, "") if case.thread else text)[:MAX_CHARS]


def reasons_for(ledger: Ledger, task: Task, action: Action) -> str:
    in_account = action.account in ledger.standing.accounts
    return "\n".join([*[ledger.standing.settings.instructions] * in_account, *_words(ledger, task)])


def _leaves(ledger: Ledger, action: Action, case: Case) -> bool:
    to = action.destinations
    own = {account.address.casefold() for account in ledger.standing.accounts.values()}
    if to and all("://" not in one and one.casefold() in own for one in to):
        return False
    to_its_hosts = case.extension is not None and bool(to)
    return case.effect in (*_SENDS, Effect.VISIT) or case.searches or to_its_hosts


def _sent(action: Action, case: Case) -> list[str]:
    # A password or a code is all that goes, and the rows only tell the owner where it is from.
    rows = () if case.stakes.signs_in and not case.stakes.discloses else action.content
    body = "" if case.fixed_headers else case.body[:MAX_CHARS].decode(errors="replace")
    return [*(f"{label}: {text}" for label, text in rows), *filter(None, [body])]


def _words(ledger: Ledger, task: Task) -> list[str]:
    transcript = ledger.transcript(task.id)
    # The brief of a confined subtask has passed this screen, and is all that it knows.
    return [*transcript.trail.words, *[transcript.errand] * bool(task.parent and task.only)]


def _personal(ledger: Ledger, task: Task, op: str, action: Action, case: Case) -> Iterator[Hit]:
    transcript, request = ledger.transcript(task.id), "\n".join(_words(ledger, task))
    # A URL that stood somewhere, letter for letter, holds nothing that the model put in.
    urls = [one.address for one in case.targets if one.url and one.seen == "new"]
    known = [to for to in action.destinations if "://" not in to]
    known += [case.thread, *(one.address for one in ledger.standing.accounts.values())]
    if not task.labels.private:  # So no page that it has read was for the owner's eyes only.
        known += transcript.suspicion.pages
    if action.account in ledger.standing.accounts:  # as in a signature
        known.append(ledger.standing.settings.instructions)
    yield from personal_in("\n".join([*urls, *_sent(action, case)]), request, known)
    if (preview := transcript.previews.get(op)) and preview.attached:
        yield from uncalled_for(preview.attached, request, known)
