"""Ollama's own API, which unlike its /v1 lets a request set the size of the context."""

import msgspec
from msgspec import Raw, Struct, field

from errandry.agent.complaint import Complaint
from errandry.agent.dialects.openai import functions
from errandry.agent.draft import Draft, DraftCall
from errandry.agent.exchange import Content, Exchange, Request
from errandry.agent.stream import shallow
from errandry.core.context.fit import Fit
from errandry.core.conversation import Model, Usage


class _Function(Struct):
    name: str = ""
    arguments: Raw = Raw(b"{}")


class _Call(Struct):
    function: _Function
    id: str = ""


class _Message(Struct, omit_defaults=True):
    role: str = ""
    content: str | None = None
    thinking: str | None = None
    images: list[str] | None = None
    tool_calls: list[_Call] | None = None
    tool_name: str | None = None
    tool_call_id: str | None = None


class _Shown(Struct):
    capabilities: list[str] | None = None
    model_info: dict[str, object] | None = None


def show_request(model: Model) -> bytes:
    return msgspec.json.encode({"model": model.name})


def fit_to(description: bytes, model: Model, fit: Fit) -> Fit:
    """`fit`, narrowed to what /api/show says of the model."""
    try:
        shown = msgspec.json.decode(shallow(description), type=_Shown)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return fit
    info = shown.model_info or {}
    trained = info.get(f"{info.get('general.architecture')}.context_length")
    if isinstance(trained, int) and 0 < trained < fit.window:
        fit = Fit(trained, fit.lacks)
    if shown.capabilities and "vision" not in shown.capabilities:
        fit = fit.without("images")
    if shown.capabilities and "tools" not in shown.capabilities and model.tool_calls == "auto":
        fit = fit.without("tools")
    return fit


def body(request: Request) -> bytes:
    options = {"num_ctx": request.fit.window, "num_predict": request.fit.output}
    fields = {"model": request.model.name, "stream": True, "options": options}
    if request.grammar and "extras" not in request.fit.lacks:
        fields["format"] = request.grammar
        options["temperature"] = 0
    if request.tools:
        fields["tools"] = functions(request.tools)
    fields["messages"] = request.message_list(_Message("system", request.system))
    return msgspec.json.encode(fields)


def messages(exchange: Exchange, model: Model) -> list[_Message]:
    written = []
    if turn := exchange.turn:
        calls = [_Call(_Function(call.name, Raw(call.arguments)), call.id) for call in turn.calls]
        thinking = turn.thinking or None
        written.append(_Message("assistant", turn.text, thinking, tool_calls=calls or None))
        for call, result in zip(turn.calls, exchange.results, strict=True):
            message = _message("tool", result)
            message.tool_name, message.tool_call_id = call.name, call.id
            written.append(message)
    if exchange.user:
        written.append(_message("user", exchange.user))
    return written


def _message(role: str, content: Content) -> _Message:
    return _Message(role, content.text, images=[image.base64 for image in content.images] or None)


class _Chunk(Struct):
    message: _Message = field(default_factory=_Message)
    done: bool = False
    done_reason: str | None = None
    prompt_eval_count: int | None = None
    eval_count: int | None = None
    error: object = None


_CHUNK = msgspec.json.Decoder(_Chunk)


class Reader:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft

    def __call__(self, document: bytes) -> None:
        draft, chunk = self._draft, _CHUNK.decode(document)
        if chunk.error:
            raise Complaint.parse(document)
        draft.text.append(chunk.message.content or "")
        draft.thinking += chunk.message.thinking or ""
        for call in chunk.message.tool_calls or ():
            arguments = bytes(call.function.arguments).decode()
            given = [] if arguments == "null" else [arguments]
            draft.calls.append(DraftCall(call.id, call.function.name, given))
        if chunk.done:
            draft.finished, draft.cut_off = True, chunk.done_reason == "length"
            draft.usage = Usage(chunk.prompt_eval_count or 0, chunk.eval_count or 0)
