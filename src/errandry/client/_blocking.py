"""The same operations for code without an event loop. They start no loop and no thread."""

import datetime as dt
from collections.abc import Callable, Generator, Iterable
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeVar, overload

from errandry.api import shapes as s
from errandry.client._awaited import AsyncClient, File, TaskOrId
from errandry.client._links import BlockingLink, finish
from errandry.core.grants import Lasts
from errandry.core.limits import Limits
from errandry.core.task import State

if TYPE_CHECKING:
    from ssl import SSLContext

T = TypeVar("T")


class _Unsuspended(AsyncClient):
    _link = BlockingLink


class Client:
    """Talks to the host of a `home`, by default the usual one, or to a `url` with its `token`.

    With none of these, ERRANDRY_URL and ERRANDRY_TOKEN count if they are set.
    `timeout` is how many seconds the host may be silent or away. Threads may share one client.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        home: File | None = None,
        timeout: float = 60,
        tls: "SSLContext | None" = None,
    ) -> None:
        self._inner = _Unsuspended(url, token=token, home=home, timeout=timeout, tls=tls)

    def start(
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
        starting = self._inner.start(
            text, files=files, chat=chat, limits=limits, max_steps=max_steps, max_spend=max_spend,
            id=id,
        )  # fmt: skip
        return finish(starting)

    def task(self, task: TaskOrId) -> s.TaskView:
        """A task as it stands, with its cards and receipts."""
        return finish(self._inner.task(task))

    def tasks(
        self, *, state: State | None = None, chat: str | None = None, limit: int | None = None
    ) -> list[s.TaskSummary]:
        """Tasks, newest first."""
        return finish(self._inner.tasks(state=state, chat=chat, limit=limit))

    def wait(self, task: TaskOrId, *, timeout: float | None = None) -> s.TaskView:
        """The task, once it has ended or needs its owner."""
        return finish(self._inner.wait(task, timeout=timeout))

    def events(
        self,
        task: TaskOrId,
        *,
        after: int = 0,
        timeout: float | None = None,
        on_text: Callable[[str], object] | None = None,
    ) -> Generator[s.Happening, None, None]:
        """Each happening past the `seq` `after`, once, until the task ends or needs its owner.

        `on_text` gets the model's words as they come. Its reply follows whole, as a happening.
        """
        events = self._inner.events(task, after=after, timeout=timeout, on_text=on_text)
        try:
            while True:
                yield finish(events.asend(None))
        except StopAsyncIteration:
            return
        finally:
            finish(events.aclose())

    def reply(
        self,
        task: TaskOrId,
        text: str,
        *,
        files: Iterable[File] = (),
        id: str | None = None,  # noqa: A002
    ) -> s.TaskView:
        """Answer a task's question, or steer it. This withdraws its open cards."""
        return finish(self._inner.reply(task, text, files=files, id=id))

    def cancel(self, task: TaskOrId) -> s.TaskView:
        """Stop a task. Its receipts show what had already happened."""
        return finish(self._inner.cancel(task))

    def cards(self) -> list[s.CardView]:
        """The cards of all tasks that wait for an answer, oldest first."""
        return finish(self._inner.cards())

    def approve(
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
        finish(self._inner.approve(card, lasts=lasts, until=until, only=only, wide=wide))

    def deny(self, card: s.CardView, reason: str = "") -> None:
        """Deny a card. The model is told the reason."""
        finish(self._inner.deny(card, reason))

    def resolve(self, receipt: s.Receipt, *, happened: bool) -> s.TaskView:
        """Say whether an operation with an unknown outcome happened."""
        return finish(self._inner.resolve(receipt, happened=happened))

    @overload
    def request(self, method: str, path: str, body: object = None) -> Any: ...
    @overload
    def request(self, method: str, path: str, body: object = None, *, returns: type[T]) -> T: ...
    def request(self, method: str, path: str, body: object = None, *, returns: Any = Any) -> Any:
        """Any other route. The body and the answer are JSON, unless they are `bytes`."""
        return finish(self._inner.request(method, path, body, returns=returns))
