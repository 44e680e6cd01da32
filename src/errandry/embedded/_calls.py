"""Running a program's functions, never on the host's own loop, and telling what became of each."""

import asyncio
import concurrent.futures
import contextlib
import contextvars
import functools
import inspect
import logging
import threading
from collections.abc import Awaitable, Callable, Iterator

import msgspec

from errandry.core.errors import ErrandryError, ToolError
from errandry.core.tool import Result

log = logging.getLogger(__name__)


class Calls:
    """A plain function gets a thread for each call, and a coroutine runs on the `loop`."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop, self._context = loop, contextvars.copy_context()

    async def run(
        self, name: str, function: Callable[..., object], timeout: float, args: msgspec.Struct
    ) -> Result:
        """Only the function's own ToolError says that nothing has changed outside."""
        call = _Call(name, self._loop)
        # Not an executor's thread, since one that never returns would keep the program alive.
        threading.Thread(
            target=self._context.copy().run,
            args=(call.make, function, msgspec.structs.asdict(args)),
            name=f"errandry {name}",
            daemon=True,
        ).start()
        try:
            async with asyncio.timeout(timeout):
                return Result(await asyncio.wrap_future(call.outcome))
        except TimeoutError:
            why = f"{name} gave no result within {timeout:g} s, and may still be at work."
            raise ErrandryError(why) from None


class _Call:
    def __init__(self, name: str, loop: asyncio.AbstractEventLoop) -> None:
        self._name, self._loop, self._hosts_loop = name, loop, asyncio.get_running_loop()
        self.outcome = concurrent.futures.Future[str]()

    def make(self, function: Callable[..., object], arguments: dict[str, object]) -> None:
        with self._reporting():
            if self.outcome.cancelled():
                return
            if not inspect.isawaitable(value := function(**arguments)):
                self._finish(value)
                return
            running = asyncio.run_coroutine_threadsafe(self._await(value), self._loop)
            self.outcome.add_done_callback(lambda done: done.cancelled() and running.cancel())

    async def _await(self, value: Awaitable[object]) -> None:
        with self._reporting():
            if not self.outcome.cancelled():  # The loop may have been busy for too long.
                self._finish(await value)
            elif inspect.iscoroutine(value):
                value.close()

    def _finish(self, value: object) -> None:
        try:
            self.outcome.set_result(_text(value))
        except concurrent.futures.InvalidStateError:
            self._log("The tool %s has returned, after Errandry had stopped waiting for it.")

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        """The model is not shown an exception's words, which may hold a password or a path."""
        try:
            yield
        except ToolError as error:
            self._fail(ToolError(_text(str(error))))
        except BaseException as error:
            if not (isinstance(error, asyncio.CancelledError) and self.outcome.cancelled()):
                self._log("The tool %s crashed", error)
            self._fail(ErrandryError(f"{self._name} raised {type(error).__name__}."))
            if isinstance(error, KeyboardInterrupt):  # It is meant for the program's loop.
                raise

    def _log(self, words: str, error: BaseException | None = None) -> None:
        """From the host's thread while there is one, since the home's log takes no other's."""
        write = functools.partial(log.error, words, self._name, exc_info=error)
        try:
            self._hosts_loop.call_soon_threadsafe(write)
        except RuntimeError:
            write()

    def _fail(self, error: ErrandryError) -> None:
        with contextlib.suppress(concurrent.futures.InvalidStateError):
            self.outcome.set_exception(error)


def _text(value: object) -> str:
    """The work is done, so no odd result may make it fail."""
    if not isinstance(value, str | None):
        try:
            value = msgspec.json.encode(value, enc_hook=str).decode()
        except Exception:
            value = f"It is done, but its result, a {type(value).__name__}, cannot be shown."
    return (value or "It is done, and gave no result.").encode(errors="replace").decode()


@contextlib.contextmanager
def spare_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """For the coroutines of a program that has none. One serves all, as they may share a pool."""
    started = concurrent.futures.Future[tuple[asyncio.AbstractEventLoop, asyncio.Event]]()

    async def idle() -> None:
        started.set_result((asyncio.get_running_loop(), stop := asyncio.Event()))
        await stop.wait()

    threading.Thread(target=asyncio.run, args=(idle(),), name="errandry tools", daemon=True).start()
    loop, stop = started.result()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(stop.set)
