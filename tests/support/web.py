"""Servers on loopback: a site that records what reaches it, and a scripted model."""

import json
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import serving


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes
    arrived: float

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    body: bytes | str | Iterator[str] = b"ok"
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "text/plain"})


HANG_UP = object()


class Site:
    """`pages` maps a path to a Response, or to a function from a Request to one."""

    def __init__(self, pages=None, tls=None):
        self.pages, self.requests, self.answered = dict(pages or {}), [], []
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]
        self.endpoint = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.endpoint}"
        serving.start(self._server)

    def respond(self, request):
        page = self.pages.get(request.path.partition("?")[0], Response())
        return page(request) if callable(page) else page

    @property
    def writes(self):
        return [(r.method, r.path, r.body) for r in self.requests if r.method != "GET"]

    def close(self):
        self.closing.set()
        serving.stop(self._server)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients are killed in mid-request on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16

    def handle_any(self):
        site = self.server.site
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, body, time.perf_counter())
        site.requests.append(request)
        response = site.respond(request)
        if response is HANG_UP:
            self.close_connection = True
            return
        content = response.body.encode() if isinstance(response.body, str) else response.body
        whole = isinstance(content, bytes)
        framing = {"content-length": len(content)} if whole else {"connection": "close"}
        self.send_response(response.status)
        for name, value in {**response.headers, **framing}.items():
            self.send_header(name, value)
        self.end_headers()
        if whole:
            self.wfile.write(b"" if self.command == "HEAD" else content)
        for piece in () if whole else content:
            self.wfile.write(piece.encode())
            self.wfile.flush()
        site.answered.append(time.perf_counter())

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = handle_any  # noqa: N815

    def log_message(self, *_):
        pass


def call(tool, **arguments):
    return {"name": tool, "arguments": json.dumps(arguments)}


class Model(Site):
    """An OpenAI-compatible server. It keeps no state: the history tells it which step is next.

    A step is text, a call, a list of calls, a Response, or a function of the messages giving one.
    """

    def __init__(self):
        super().__init__()
        self.base_url = f"{self.url}/v1"
        self.scripts = {"": ()}

    def script(self, *steps, when=""):
        """Play these steps for an errand that holds the words `when`, then say "Done."."""
        self.scripts[when] = steps

    def respond(self, request):
        messages = request.json["messages"]
        said = [(n, str(m["content"])) for n, m in enumerate(messages) if m["role"] == "user"]
        fits = (
            (n, key) for n, text in reversed(said) for key in self.scripts if key and key in text
        )
        start, key = next(fits, (0, ""))
        steps, done = self.scripts[key], sum(m["role"] == "assistant" for m in messages[start:])
        step = steps[done] if done < len(steps) else "Done."
        step = step(messages) if callable(step) else step
        if step is HANG_UP or isinstance(step, Response):
            return step
        return completion(step, len(messages), request.json.get("stream"))

    @property
    def messages(self):
        return self.requests[-1].json["messages"]

    @property
    def results(self):
        """The tool results in the latest request."""
        return [m["content"] for m in self.messages if m["role"] == "tool"]


def completion(step, serial, stream, tokens=(100, 10)):
    message = {"role": "assistant", "content": step}
    if not isinstance(step, str):
        calls = [
            {"index": n, "id": f"call_{serial}_{n}", "type": "function", "function": one}
            for n, one in enumerate(step if isinstance(step, list) else [step])
        ]
        message = {"role": "assistant", "content": None, "tool_calls": calls}
    finish = "stop" if isinstance(step, str) else "tool_calls"
    usage = {
        "prompt_tokens": tokens[0],
        "completion_tokens": tokens[1],
        "total_tokens": sum(tokens),
    }
    head = {"id": "scripted", "created": 0, "model": "scripted", "usage": usage}
    choice = {"index": 0, "finish_reason": finish, "delta" if stream else "message": message}
    kind = "chat.completion.chunk" if stream else "chat.completion"
    body = json.dumps({**head, "object": kind, "choices": [choice]})
    if stream:
        events = f"data: {body}\n\ndata: [DONE]\n\n"
        return Response(events, headers={"content-type": "text/event-stream"})
    return Response(body, headers={"content-type": "application/json"})
