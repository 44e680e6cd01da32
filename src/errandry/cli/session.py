"""A command's line to the host: at ERRANDRY_URL, serving the home, or else run by itself."""

import contextlib
import datetime as dt
import functools
import http.client
import shutil
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import IO, TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

import click
import msgspec

from errandry.api import shapes as s
from errandry.cli.options import json_flag, with_flags
from errandry.cli.terminal import tell
from errandry.core.errors import ErrandryError
from errandry.home import Home

if TYPE_CHECKING:
    from errandry.client._address import Remote

T = TypeVar("T")
_WAIT_SECONDS = 60
_ANSWER_SECONDS, _STREAM_SECONDS = 900, 45  # A network can lose a connection without a word.
_HOST_GONE = (ConnectionError, TimeoutError, http.client.HTTPException)


def passphrase(home: Home, env: Mapping[str, str], may_ask: bool = True) -> str:
    given = env.get("ERRANDRY_PASSPHRASE", "")
    if not given and may_ask and home.has_passphrase and sys.stdin.isatty():
        given = click.prompt("Passphrase for the vault", hide_input=True, err=True)
    return given


def remote_of(env: Mapping[str, str]) -> "Remote | None":
    if not env.get("ERRANDRY_URL"):
        return None
    from errandry.client._address import remote_in

    return remote_in(env)


def path(template: str, *parts: str) -> str:
    return template.format(*(quote(part.replace("/", "_") or "-") for part in parts))


class Session:
    """Only a command that `works`, and may so need a secret, asks for the vault's passphrase."""

    def __init__(self, env: Mapping[str, str], works: bool) -> None:
        self.env, self.remote, self._works = env, remote_of(env), works
        self._address = self.remote or Home.find(env)
        self.hosting = self._reached = False
        self._stack = contextlib.ExitStack()
        self._connecting = threading.Lock()
        self._closed = False
        self._zone = ""

    @property
    def home(self) -> Home:
        assert isinstance(self._address, Home), "there is none behind a URL"
        return self._address

    def __enter__(self) -> "Session":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: Any
    ) -> None:
        with self._connecting:
            self._closed = True
        self._stack.__exit__(kind, error, None)

    def call(
        self,
        method: str,
        target: str,
        returns: type[T],
        body: msgspec.Struct | IO[bytes] | None = None,
    ) -> T:
        content = msgspec.json.encode(body) if isinstance(body, msgspec.Struct) else body
        repeatable = method == "GET" or target.endswith("/wake") or isinstance(body, s.NewTask)
        for _ in range(3 if repeatable else 1):
            with (
                contextlib.suppress(*_HOST_GONE),
                self._request(method, target, content) as response,
            ):
                return msgspec.json.decode(response.read(), type=returns)
        raise ErrandryError("The host stopped before it answered. See if the command took effect.")

    def download(self, target: str, file: IO[bytes]) -> None:
        with contextlib.suppress(ConnectionResetError, TimeoutError, http.client.HTTPException):
            with self._request("GET", target, None) as response:
                shutil.copyfileobj(response, file)
            if not response.length:  # What the host still owes.
                return
        raise ErrandryError("The host stopped before the file was whole. Try again.")

    def task(self, task_id: str) -> s.TaskView:
        return self.call("GET", path("/api/tasks/{}", task_id), s.TaskView)

    def zone(self) -> dt.tzinfo | None:
        """The owner's, which every answer names. None is this machine's."""
        from zoneinfo import ZoneInfo

        if not self._zone:
            self.call("GET", "/api/status", s.Status)
        return ZoneInfo(self._zone) if self._zone else None

    def local(self, at: dt.datetime) -> dt.datetime:
        return at.astimezone(self.zone())

    def stream(self, target: str) -> Iterator[tuple[str, bytes]]:
        """Server-sent events as (name, data), until the host goes away."""
        with (
            contextlib.suppress(*_HOST_GONE),
            self._request("GET", target, None, _STREAM_SECONDS) as response,
        ):
            name = ""
            for row in response:
                if row.startswith(b"event: "):
                    name = row[7:].strip().decode()
                elif row.startswith(b"data: ") and row.endswith(b"\n"):
                    yield name, row[6:]

    @contextlib.contextmanager
    def _request(
        self,
        method: str,
        target: str,
        content: bytes | IO[bytes] | None,
        silence: float = _ANSWER_SECONDS,
    ) -> Iterator[http.client.HTTPResponse]:
        with contextlib.closing(http.client.HTTPConnection("errandry", blocksize=1 << 18)) as link:
            remote = self.remote
            link.sock = self._dial(remote, silence) if remote else self._connect()
            headers = {"authorization": f"Bearer {self._address.token()}"}
            if remote:
                headers["host"], target = remote.authority, quote(remote.prefix, "/%") + target
            link.request(method, target, content, headers)
            with link.getresponse() as response:
                self._zone = response.getheader("errandry-zone", "")
                if response.status == http.HTTPStatus.BAD_GATEWAY:
                    raise ConnectionResetError
                if response.status != 200:
                    text = response.read()
                    with contextlib.suppress(msgspec.DecodeError):
                        raise ErrandryError(msgspec.json.decode(text, type=s.Problem).error)
                    raise ErrandryError(f"The host answered {response.status}.")
                yield response

    def _dial(self, remote: "Remote", silence: float) -> socket.socket:
        """A server that was there may be restarting."""
        from errandry.client._links import dial

        deadline = time.monotonic() + _WAIT_SECONDS
        while True:
            try:
                sock = dial(remote, _WAIT_SECONDS)
            except OSError as error:
                if self._closed or not self._reached or time.monotonic() > deadline:
                    why = error.strerror or error
                    problem = f"Cannot reach {remote.url}: {why}. Check ERRANDRY_URL."
                    raise ErrandryError(problem) from None
                time.sleep(0.5)
            else:
                self._reached = True
                sock.settimeout(silence)
                return sock

    def _connect(self) -> socket.socket:
        deadline = time.monotonic() + _WAIT_SECONDS
        with self._connecting, self.home.socket() as address:
            while not self._closed and time.monotonic() < deadline:
                sock = socket.socket(socket.AF_UNIX)
                if sock.connect_ex(address) == 0:
                    return sock
                sock.close()
                if self.hosting or not self._try_to_host():
                    time.sleep(0.05)  # Whoever has the lock is starting or stopping.
        raise ErrandryError(f"The process that holds {self.home.path} does not answer. End it.")

    def _try_to_host(self) -> bool:
        with contextlib.ExitStack() as stack:
            if stack.enter_context(self.home.lock()):
                from errandry.server import in_background

                phrase = passphrase(self.home, self.env, may_ask=self._works)
                stack.enter_context(in_background(self.home, self.env, tell, phrase))
                self._stack.push(stack.pop_all())
                self.hosting = True
        return self.hosting


def with_session(works: bool = False) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command a session as its first argument, and a --json flag as `as_json`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @json_flag
        @functools.wraps(command)
        def wrapped(**arguments: object) -> None:
            context = click.get_current_context()
            with Session(context.obj, works) as session:
                try:
                    command(session, **arguments)
                except ErrandryError as error:
                    raise ErrandryError(with_flags(str(error), context.command)) from None

        return wrapped

    return decorate
