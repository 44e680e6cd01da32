"""A model server's reply in each dialect, and a model's text with calls written into it."""

import json
from functools import partial

import msgspec
from msgspec.structs import replace

from bench.fuzz.faults import expect
from bench.fuzz.target import Target, encoded, pieces, spaced
from errandry.agent.think import think
from errandry.agent.transcript import Transcripts
from errandry.core.conversation import Answer, Failure, Model, Offer, Prompt, Reply, Said

SHELL = Offer("shell", "Run it.", '{"type":"object","properties":{"command":{"type":"string"}}}')


class Server:
    """The host's end of the agent's line. It gives the same reply to every request."""

    def __init__(self, chunks, status=200):
        self._head, self._chunks, self._due = b'{"status":%d}' % status, chunks, iter(())
        self.asked, self.said = [], ""

    def send(self, method, payload=b""):
        if method == "say":
            self.said += payload.decode()
            return
        self.asked.append(payload.partition(b"\n")[2])
        body = [("chunk", chunk) for chunk in self._chunks]
        self._due = iter([("head", self._head), *body, ("end", b"")])

    def receive(self):
        return next(self._due)


def prompt_for(dialect, tool_calls="auto"):
    model = Model(dialect, "large", dialect, 200_000, tool_calls)
    return Prompt(model, "", (SHELL,), ("remember",), [Said("Go.")])


def outcome(prompt, server):
    """As the host gets it."""
    sent = msgspec.json.encode(think(prompt, server, Transcripts()))
    return msgspec.json.decode(sent, type=Reply | Failure)


def check_reply(prompt, reply):
    counts = msgspec.structs.astuple(reply.usage)
    sane = all(0 <= count < 2**48 for count in counts) and 0 <= (reply.cost or 0) < 2**48
    expect(sane, "counts and costs can be stored and added up", (counts, reply.cost))
    later = [
        *prompt.messages,
        reply.turn,
        *(Answer("Done.") for _ in reply.turn.calls),
        Said("On."),
    ]
    outcome(replace(prompt, messages=later), server := Server([]))
    try:
        json.loads(server.asked[-1])
    except ValueError as error:
        expect("4300 digits" in str(error), "the next request is JSON", server.asked[-1][-300:])
    except RecursionError:
        pass  # That is the limit of this check's own reader.


def check_stream(dialect, data):
    prompt = prompt_for(dialect)
    whole, cut = (outcome(prompt, Server(chunks)) for chunks in ([data], pieces(data)))
    expect(whole == cut, "the same turn, however the bytes are cut", (whole, cut))
    if isinstance(whole, Reply):
        check_reply(prompt, whole)
    refusal = outcome(prompt, Server([data], status=(400, 429, 500)[len(data) % 3]))
    short = isinstance(refusal, Failure) and len(refusal.message) < 1000
    expect(short, "an error's body makes a short failure", refusal)


def events(*documents):
    return "".join(f"data: {json.dumps(one)}\n\n" for one in documents).encode()


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def check_written(data):
    text = data.decode(errors="replace")
    for mode in ("native", "schema"):
        prompt = prompt_for("openai", mode)
        servers = [
            Server([events(*(delta(content=part) for part in parts), delta("stop"))])
            for parts in ([text], pieces(text))
        ]
        whole, cut = (outcome(prompt, server) for server in servers)
        shown = [server.said.strip() for server in servers]
        same = whole == cut and shown[0] == shown[1]
        expect(same, "the same turn and words, however the text is cut", shown)
        if isinstance(whole, Reply):
            names = {call.name for call in whole.turn.calls}
            expect(names <= {"shell", "remember"}, "text calls only a known tool", names)
            check_reply(prompt, whole)


def block(index, start, *deltas):
    yield {"type": "content_block_start", "index": index, "content_block": start}
    yield from ({"type": "content_block_delta", "index": index, "delta": one} for one in deltas)


_ARGUMENTS = {"command": "ls"}
_FUNCTION = {"name": "shell", "arguments": _ARGUMENTS}
_USE = {"type": "tool_use", "id": "t1", "name": "shell"}
_USAGE = {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 11, "cost": 0.5}
_THOUGHT = {"type": "reasoning.text", "index": 0, "text": "Hm"}
ERRORS = encoded(
    '{"error": {"message": "Try again in 1.5s", "code": 429, "metadata": {"raw": "busy"}}}',
    '[{"error": {"type": "invalid_request_error", "message": "context length is 4,096"}}]',
    "<html><h1>502</h1></html>",
)
OPENAI = [
    events(
        delta(content="Hé", reasoning_details=[_THOUGHT]),
        delta(reasoning_content="so", reasoning_details=[_THOUGHT]),
        delta(tool_calls=[{"index": 0, "id": "a", "function": {"name": "shell"}}]),
        delta(
            tool_calls=[{"index": 0, "function": {"arguments": "{}"}, "extra_content": {"s": 1}}]
        ),
        delta("tool_calls"),
        {"usage": _USAGE | {"prompt_tokens_details": {"cached_tokens": 4}}},
    )
    + b": ping\r\n\r\ndata: [DONE]\n\n",
    json.dumps(
        {"choices": [{"message": {"tool_calls": [{"function": _FUNCTION}]}}], "usage": _USAGE},
        indent=1,
    ).encode(),
]
ANTHROPIC = [
    events(
        {"type": "message_start", "message": {"usage": {"input_tokens": 9}}},
        *block(0, {"type": "thinking"}, {"thinking": "Hm"}, {"signature": "s"}),
        *block(1, {"type": "text", "text": ""}, {"text": "Hé"}),
        *block(2, _USE | {"input": {}}, {"partial_json": '{"command":'}, {"partial_json": '"ls"}'}),
        {"delta": {"stop_reason": "tool_use"}, "usage": {"cache_read_input_tokens": 3}},
        {"type": "message_stop"},
    ),
    events(
        {
            "type": "message",
            "content": [{"type": "redacted_thinking", "data": "x"}, _USE | {"input": _ARGUMENTS}],
        }
    ),
]
OLLAMA = encoded(
    '{"message": {"content": "Hé", "thinking": "Hm"}, "done": false}\n'
    + json.dumps({"message": {"tool_calls": [{"id": "a", "function": _FUNCTION}]}})
    + '\n{"done": true, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 2}\n',
    '{"capabilities": ["tools"], "done": true, "message": {"content": "Hi"}, "model_info":'
    ' {"general.architecture": "a", "a.context_length": 8192}}',
)
_CALL = json.dumps(_FUNCTION)
WRITTEN = encoded(
    f"<think>Hm</think> First this.\n<tool_call>{_CALL}</tool_call>",
    f"Here:\n```json\n[{_CALL}]\n```",
    f'[TOOL_CALLS]{{"tool_calls": [{{"function": {_CALL}}}]}}',
    '{"tool": "shell", "parameters": "{\\"command\\": \\"ls\\"}"}',
    '{"reply": "Hi \\u00e9\\ud83d\\ude00\\n."}',
)
JSON_WORDS = encoded(
    *spaced('null true [] {} "" "tool_use" "length" "error" "usage" "input" "content" "message"'),
    *("\\ud800", '"\\ud800"', "\\u0000", "\\", "\n", "\r", "\n\ndata: ", "NaN", "1e308", "-5"),
    *("[" * depth + "]" * depth for depth in (300, 980, 3000)),
    *('{"error":' * 700 + "1" + "}" * 700, "<think></think>" * 1200),
)
TEXT_WORDS = encoded("<think>", "</think>", "<tool_call>", "</tool_call>", "```", "<|python_tag|>")
TARGETS = {
    name: Target(partial(check_stream, name), seeds + ERRORS, JSON_WORDS, 20_000)
    for name, seeds in (("openai", OPENAI), ("anthropic", ANTHROPIC), ("ollama", OLLAMA))
} | {"written": Target(check_written, WRITTEN, JSON_WORDS + TEXT_WORDS * 3, 20_000)}
