"""The client's operations, as coroutines."""

import contextlib
import datetime as dt
import math
import os
from collections.abc import AsyncGenerator, Callable, Iterable
from decimal import Decimal
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar, overload
from urllib.parse import quote, urlencode

from errandry.api import shapes as s
from errandry.api.uploads import MAX_UPLOAD_BYTES
from errandry.client._address import address_of
from errandry.client._errors import TimedOut, Unreachable
from errandry.client._following import follow
from errandry.client._line import Line, decoded, encoded
from errandry.client._links import Link, LoopLink
from errandry.core.errors import InvalidInput, NotFound
from errandry.core.grants import Lasts
from errandry.core.ids import new_id
from errandry.core.limits import Limits
from errandry.core.task import State

if TYPE_CHECKING:
    from ssl import SSLContext

T = TypeVar("T")
TaskOrId = s.TaskView | s.TaskSummary | str
File = str | os.PathLike[str]


class AsyncClient:
    """Talks to the host of a `home`, by default the usual one, or to a `url` with its `token`.

    With none of these, ERRANDRY_URL and ERRANDRY_TOKEN count if they are set.
    `timeout` is how many seconds the host may be silent or away. It keeps no connection open.
    """

    _link: Callable[[], Link] = LoopLink

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        home: File | None = None,
        timeout: float = 60,
        tls: "SSLContext | None" = None,
    ) -> None:
        if not 0 < timeout < math.inf:
            raise InvalidInput("The `timeout` must be a number of seconds above 0.")
        self._line = Line(address_of(url, token, home, tls), type(self)._link, timeout)

    async def start(
        self,
        text: str,
        *,
        files: Iterable[File] = (),
        chat: str | None = None,
        limits: Limits | None = None,
        max_steps: int | None = None,
        max_spend: Decimal | None = None,
        id: str | None = None,  # noqa: A002
    ) -> s.TaskView:
        """Start an errand. However often it is started with one `id`, it is started once."""
        uploads, key = await self._upload(files), new_id() if id is None else id
        body = s.NewTask(text, uploads, key, chat, limits or Limits(), max_steps, max_spend)
        return await self._once("/api/tasks", body)

    async def task(self, task: TaskOrId) -> s.TaskView:
        """A task as it stands, with its cards and receipts."""
        return await self.request("GET", _route(task), returns=s.TaskView)

    async def tasks(
        self, *, state: State | None = None, chat: str | None = None, limit: int | None = None
    ) -> list[s.TaskSummary]:
        """Tasks, newest first."""
        wanted = {"state": state, "chat": chat, "limit": limit}
        query = urlencode({key: value for key, value in wanted.items() if value is not None})
        return await self.request("GET", f"/api/tasks?{query}", returns=list[s.TaskSummary])

    async def wait(self, task: TaskOrId, *, timeout: float | None = None) -> s.TaskView:
        """The task, once it has ended or needs its owner."""
        (view,) = [one async for one in follow(self._line, _route(task), None, timeout)]
        assert isinstance(view, s.TaskView)
        return view

    async def events(
        self,
        task: TaskOrId,
        *,
        after: int = 0,
        timeout: float | None = None,
        on_text: Callable[[str], object] | None = None,
    ) -> AsyncGenerator[s.Happening, None]:
        """Each happening past the `seq` `after`, once, until the task ends or needs its owner.

        `on_text` gets the model's words as they come. Its reply follows whole, as a happening.
        """
        updates = follow(self._line, _route(task), after, timeout, on_text)
        async with contextlib.aclosing(updates):
            async for update in updates:
                if isinstance(update, s.Happening):
                    yield update

    async def reply(
        self,
        task: TaskOrId,
        text: str,
        *,
        files: Iterable[File] = (),
        id: str | None = None,  # noqa: A002
    ) -> s.TaskView:
        """Answer a task's question, or steer it. This withdraws its open cards."""
        body = s.Message(text, await self._upload(files), new_id() if id is None else id)
        return await self._once(f"{_route(task)}/messages", body)

    async def cancel(self, task: TaskOrId) -> s.TaskView:
        """Stop a task. Its receipts show what had already happened."""
        answer = await self._line.call("POST", f"{_route(task)}/cancel", repeatable=True)
        view: s.TaskView = decoded(answer, s.TaskView)
        return view

    async def cards(self) -> list[s.CardView]:
        """The cards of all tasks that wait for an answer, oldest first."""
        return await self.request("GET", "/api/approvals", returns=list[s.CardView])

    async def approve(
        self,
        card: s.CardView,
        *,
        lasts: Lasts = Lasts.ONCE,
        until: dt.datetime | None = None,
        only: Iterable[s.CardItemView] | None = None,
        wide: bool = False,
    ) -> None:
        """Approve this very card, and none that has changed. With `only`, the rest is denied.

        With `wide`, the grant that it leaves is the card's `wider` one.
        """
        ops = None if only is None else [item.op for item in only]
        body = s.Approval(lasts, until, _shown(card).digest, ops, wide)
        await self.request("POST", f"/api/approvals/{_part(card.id)}/approve", body)

    async def deny(self, card: s.CardView, reason: str = "") -> None:
        """Deny a card. The model is told the reason."""
        await self.request(
            "POST", f"/api/approvals/{_part(_shown(card).id)}/deny", s.Denial(reason)
        )

    async def resolve(self, receipt: s.Receipt, *, happened: bool) -> s.TaskView:
        """Say whether an operation with an unknown outcome happened."""
        route = f"/api/operations/{_part(receipt.unsettled or receipt.op)}/resolve"
        return await self.request("POST", route, s.Resolution(happened), returns=s.TaskView)

    @overload
    async def request(self, method: str, path: str, body: object = None) -> Any: ...
    @overload
    async def request(
        self, method: str, path: str, body: object = None, *, returns: type[T]
    ) -> T: ...
    async def request(
        self, method: str, path: str, body: object = None, *, returns: Any = Any
    ) -> Any:
        """Any other route. The body and the answer are JSON, unless they are `bytes`."""
        if not path.startswith("/"):
            raise InvalidInput("A path starts with a slash, as in /api/grants.")
        content = body if isinstance(body, bytes) else b"" if body is None else encoded(body)
        method = method.upper()
        return decoded(await self._line.call(method, path, content, method == "GET"), returns)

    async def _once(self, route: str, body: s.NewTask | s.Message) -> s.TaskView:
        try:
            answer = await self._line.call("POST", route, encoded(body), repeatable=True)
        except (Unreachable, TimedOut) as error:
            error.add_note(f"It is safe to send it again with id={body.id!r}.")
            raise
        view: s.TaskView = decoded(answer, s.TaskView)
        return view

    async def _upload(self, files: Iterable[File]) -> list[str]:
        paths = [Path(one) for one in ([files] if isinstance(files, str | os.PathLike) else files)]
        uploads = []
        with contextlib.ExitStack() as stack:
            for path, file in [(path, stack.enter_context(_opened(path))) for path in paths]:
                route = f"/api/uploads?name={quote(path.name, errors='replace')}"
                answer = await self._line.call("POST", route, file, repeatable=True)
                uploads.append(decoded(answer, s.Upload).id)
        return uploads


def _opened(path: Path) -> IO[bytes]:
    try:
        if path.stat().st_size > MAX_UPLOAD_BYTES:
            advice = "Split it, or share its folder if Errandry runs on your machine."
            raise InvalidInput(f"{path} is over 1 GB. {advice}")
        if not path.is_file():
            raise InvalidInput(f"{path} is not a plain file. Attach files one by one.")
        return path.open("rb")
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None


def _shown(card: object) -> s.CardView:
    if not isinstance(card, s.CardView):
        raise InvalidInput("Give the card itself, as `cards()` or its task has it, and not its id.")
    return card


def _route(task: TaskOrId) -> str:
    return f"/api/tasks/{_part(task if isinstance(task, str) else task.id)}"


def _part(key: str) -> str:
    """The host decodes a path before it routes it, so even a quoted slash leads elsewhere."""
    if "/" in key or not key.strip("."):
        raise NotFound(f"Nothing has the id {key[:80]!r}.")
    return quote(key, errors="replace")
