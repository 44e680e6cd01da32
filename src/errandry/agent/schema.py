"""Tool calls for a model that has none: tools go in the prompt, and the output is held to JSON."""

from collections.abc import Container

import msgspec
from msgspec import Raw, Struct, field

from errandry.agent import fence, steering, written
from errandry.agent.exchange import Content, Exchange
from errandry.agent.speech import reply_in
from errandry.core.conversation import Call, Model, Offer, Prompt, Turn

Json = dict[str, object]

_FORMAT = """\
Answer with one JSON object. To use a tool: {"tool": NAME, "arguments": {...}}. \
To give the owner your final answer: {"reply": TEXT}.

Tools:"""
_DONE = "That call is done. Reply from its result, unless more is needed. The owner had asked:"
_FAILED = "That call failed. Try another way, or reply with what went wrong. The owner had asked:"
_PREPARED = "That only prepared the work. Take its next step, if any is left. The owner had asked:"

_EXAMPLES = {  # by the tool that each one needs
    "web_fetch": """\
Owner: When does the museum at https://example.org/visit open?
You: {"tool": "web_fetch", "arguments": {"url": "https://example.org/visit"}}
Result: Open daily from 10:00 to 18:00.
You: {"reply": "It opens at 10:00."}""",
    "web_send": """\
Owner: Send "running late" to https://example.org/hook
You: {"tool": "web_send", "arguments": {"url": "https://example.org/hook", "body": "running late"}}
Result: HTTP 200 OK
You: {"reply": "I sent it, and the server answered 200 OK."}""",
    "": """\
Attached file: Minutes taken by Ines Duarte.
Owner: Who took the minutes?
You: {"reply": "Ines Duarte took the minutes."}

Attached file: name,room / Ada,12 / Ben,7
Owner: Look at the list and tell me Ben's room.
You: {"reply": "Ben is in room 7."}

Owner: Good morning
You: {"reply": "Good morning! What can I do for you?"}""",
}


class _Property(Struct, omit_defaults=True):
    """Only what shapes a value. A length limit, for one, can blow up a server's grammar."""

    type: str | list[str] | None = None
    enum: list[object] | None = None
    items: "_Property | None" = None
    any_of: "list[_Property] | None" = field(default=None, name="anyOf")


class _Parameters(Struct):
    properties: dict[str, _Property] = field(default_factory=dict)
    required: list[str] = field(default_factory=list)


def guide(prompt: Prompt) -> str:
    lines = [_FORMAT]
    for tool in prompt.tools:
        parameters = _parameters(tool, prompt.model)
        names = (n if n in parameters.required else f"{n}?" for n in parameters.properties)
        lines.append(f"{tool.name}({', '.join(names)}): {tool.description}")
    loaded = {"", *(tool.name for tool in prompt.tools)}
    examples = "\n\n".join(text for needs, text in _EXAMPLES.items() if needs in loaded)
    return "\n".join([*lines, "", "Examples:", examples])


def grammar(prompt: Prompt, choices: steering.Choices, wordless: bool = False) -> Json:
    """A `wordless` step is only a choice: to reply, or of a tool and its URL or path."""
    words = {"const": "..."} if wordless else {"type": "string"}
    branches = [_object({"reply": words})] if choices.reply else []
    offered = (tool for tool in prompt.tools if choices.tools and tool.name not in choices.barred)
    for tool in offered:
        parameters = _parameters(tool, prompt.model)
        properties: Json = {**parameters.properties}
        if choices.urls is not None and "url" in properties:
            if not choices.urls:
                continue
            properties["url"] = {"enum": choices.urls}
        if choices.times and "when" in properties:
            properties["when"] = {"enum": choices.times}
        aim: Json = {name: kind for name, kind in properties.items() if name in ("url", "path")}
        arguments = _object(aim) if wordless else _object(properties, parameters.required)
        branches.append(_object({"tool": {"const": tool.name}, "arguments": arguments}))
    return {"anyOf": branches}


def as_text(exchange: Exchange, errand: str) -> Exchange:
    """The exchange as ordinary messages. A weak model forgets the `errand`, so it is restated."""
    turn = exchange.turn
    if turn is None:
        return exchange
    if not turn.calls:
        return Exchange(Turn(_json({"reply": turn.text})), (), exchange.user)
    calls = (_json({"tool": call.name, "arguments": Raw(call.arguments)}) for call in turn.calls)
    parts = [
        Content(f"{fence.note(f'Result of {call.name}:')}\n{result.text}", result.images)
        for call, result in zip(turn.calls, exchange.results, strict=True)
    ]
    if exchange.user:
        parts.append(exchange.user)
    if errand:
        failed = any(result.failed for result in exchange.results)
        advice = _FAILED if failed else _DONE if steering.acts(turn) else _PREPARED
        parts.append(Content(fence.note(f"{advice}\n{errand}")))
    images = tuple(image for part in parts for image in part.images)
    return Exchange(Turn("\n".join(calls)), (), Content("\n\n".join(p.text for p in parts), images))


def read(text: str, known: Container[str]) -> tuple[str, tuple[Call, ...]]:
    """The reply or the call. A server that ignores the schema may send prose, which is a reply."""
    reply = reply_in(text.removeprefix("```json").lstrip())
    return written.calls_in(text, known) if reply is None else (reply.strip(), ())


def _parameters(tool: Offer, model: Model) -> _Parameters:
    whole = msgspec.json.decode(tool.parameters, type=_Parameters)
    if steering.is_small(model) and whole.required:
        # It would fill in every optional argument, with nonsense.
        needed = {name: kind for name, kind in whole.properties.items() if name in whole.required}
        return _Parameters(needed, whole.required)
    return whole


def _object(properties: Json, required: list[str] | None = None) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties) if required is None else required,
        "additionalProperties": False,
    }


def _json(value: Json) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
