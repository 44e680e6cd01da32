"""One step of thought: ask the model, adapt if its server objects, and return what it proposes."""

import contextlib
from collections.abc import Callable, Iterator

import msgspec
from msgspec.structs import replace

from errandry.agent import reading, schema, steering, triage, written
from errandry.agent.complaint import Complaint
from errandry.agent.dialects import DIALECTS, ollama
from errandry.agent.draft import Draft
from errandry.agent.exchange import Request
from errandry.agent.speech import Speech
from errandry.agent.steering import Choices
from errandry.agent.stream import documents
from errandry.agent.transcript import Transcript, Transcripts
from errandry.cell.wire import Line
from errandry.core.context.fit import Fit
from errandry.core.context.room import fitted
from errandry.core.conversation import Call, Failure, Inference, Prompt, Reply, Turn, Usage

MAX_REQUESTS = 4
_CUT_OFF = "\n\n[The reply was cut off at the model's output limit.]"


def think(prompt: Prompt, line: Line, transcripts: Transcripts) -> Reply | Failure:
    model = prompt.model
    requests = MAX_REQUESTS
    recalled = Fit.recall(prompt)
    fit = recalled or Fit.declared(model)
    if recalled is None and model.dialect == "ollama":
        requests -= 1
        try:
            fit = _shown(prompt, fit, line)
        except Complaint as complaint:
            return triage.failure(complaint, model)

    choices, spent = steering.choices(prompt), Usage()
    if choices.reply and (text := reading.of(fitted(prompt, fit), fit)):
        requests -= 2
        # Any objection comes up again below, where it can be met.
        with contextlib.suppress(Complaint):
            turn, spent = _read(text, choices, line)
            if turn:
                return Reply(turn, spent)
    while True:
        requests -= 1
        shown = fitted(prompt, fit)
        with transcripts.of(shown, fit) as transcript:
            try:
                reply = _ask(shown, transcript, choices, line)
            except Complaint as complaint:
                better = triage.remedy(complaint, transcript)
                if better is None or not requests:
                    return triage.failure(complaint, model)
                fit = better
                continue
        spent += reply.usage
        if not (requests and choices.tools and steering.is_stuck(prompt, reply.turn)):
            return replace(reply, usage=spent)
        choices = steering.unstuck(reply.turn, choices)


def _shown(prompt: Prompt, fit: Fit, line: Line) -> Fit:
    """Ollama trims an overlong prompt without a word, so ask it first what the model can take."""
    try:
        description = b"".join(_post(line, "/api/show", ollama.show_request(prompt.model)))
    except Complaint as complaint:
        if complaint.status is None:
            raise
        return fit  # A gateway may pass only /api/chat, which will report any real fault.
    return ollama.fit_to(description, prompt.model, fit)


def _read(text: reading.Reading, choices: Choices, line: Line) -> tuple[Turn | None, Usage]:
    """The answer from the text alone. None if the model would act, or finds no answer there."""
    glance = text.glance
    transcript = Transcript(glance, text.request.fit)
    transcript.extend(glance.messages)
    grammar = schema.grammar(glance, choices, wordless=True)
    choice = _draft(transcript.request(grammar), line, lambda _: None)
    if reading.moves_on(glance, _turn(choice, glance, by_schema=True)):
        return None, choice.usage

    speech = Speech(by_schema=False, unsaid=reading.NOT_FOUND)
    draft = _draft(text.request, line, lambda more: _say(line, speech.hear(more)))
    turn = _turn(draft, replace(glance, tools=(), other_tools=()), by_schema=False)
    if turn.text.startswith(reading.NOT_FOUND):
        return None, choice.usage + draft.usage
    _say(line, speech.rest(turn.text))
    turn = replace(turn, model=str(glance.model), prefix=transcript.prefix)
    return turn, choice.usage + draft.usage


def _ask(prompt: Prompt, transcript: Transcript, choices: Choices, line: Line) -> Reply:
    by_schema = "tools" in transcript.fit.lacks
    request = transcript.request(schema.grammar(prompt, choices) if by_schema else None)
    speech = Speech(by_schema)
    draft = _draft(request, line, lambda more: _say(line, speech.hear(more)))
    turn = _turn(draft, prompt, by_schema)
    _say(line, speech.rest(turn.text))
    turn = replace(turn, model=str(prompt.model), prefix=transcript.prefix)
    return Reply(turn, draft.usage, draft.cost)


def _draft(request: Request, line: Line, hear: Callable[[str], None]) -> Draft:
    dialect, draft = DIALECTS[request.model.dialect], Draft()
    reader = dialect.reader(draft)
    chunks = _post(line, dialect.path, dialect.body(request))
    heard = 0
    try:
        for document in documents(chunks):
            reader(document)
            hear("".join(draft.text[heard:]))
            heard = len(draft.text)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        if not draft.finished:
            raise Complaint(None, f"its reply could not be read ({error})") from error
    except Complaint as complaint:
        # A connection that drops after the last word has cost only the token counts.
        if complaint.status is not None or not draft.finished:
            raise
    finally:
        _drain(chunks)
    draft.bound_the_bill()
    return draft


def _turn(draft: Draft, prompt: Prompt, by_schema: bool) -> Turn:
    if not draft.finished:
        raise Complaint(None, "its reply stopped short")
    text, calls = written.without_thoughts("".join(draft.text)), draft.whole_calls()
    if not calls:
        known = {*(tool.name for tool in prompt.tools), *prompt.other_tools}
        text, calls = (schema.read if by_schema else written.calls_in)(text, known)
    if draft.refused and (calls or not text):
        raise Complaint(400, "its provider's content filter stopped the reply")
    if not text and not calls:
        raise Complaint(None, "its reply was empty")
    if draft.cut_off and not calls:
        text += _CUT_OFF
    first = len(prompt.messages)
    named = (
        Call(call.id or f"call{number:05d}", call.name, call.arguments, call.signature)
        for number, call in enumerate(calls, first)
    )
    return Turn(text, tuple(named), thinking=draft.thinking)


def _post(line: Line, path: str, body: bytes) -> Iterator[bytes]:
    """The body of a successful reply, as it arrives through the host."""
    line.send("infer", path.encode() + b"\n" + body)
    head, refusal = Inference(0), bytearray()
    while True:
        method, payload = line.receive()
        if method == "head":
            head = msgspec.json.decode(payload, type=Inference)
        elif method != "chunk":
            break
        elif 200 <= head.status < 300:
            yield payload
        elif len(refusal) < 1 << 16:
            refusal += payload
    if head.status >= 300:
        raise Complaint.parse(bytes(refusal), head.status, head.retry_after)
    if method == "broken":
        raise Complaint(None, payload.decode(errors="replace"))


def _drain(chunks: Iterator[bytes]) -> None:
    """Leave no frame of this request behind for the next one to trip over."""
    with contextlib.suppress(Complaint):
        for _ in chunks:
            pass


def _say(line: Line, text: str) -> None:
    if text:
        line.send("say", text.encode())
