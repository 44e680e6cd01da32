"""Hosts of one home, each in a thread, of which one is frozen, replaced, and woken again."""

import asyncio
import contextlib
import inspect
import select
import socket
import threading

from errandry.core import events as e
from errandry.core.tool import Effect
from errandry.home import Home
from errandry.host import open_host
from errandry.hosting.premises import Rented
from errandry.ledger.database import StorageError
from errandry.ledger.postgres import Schema
from tests.support import inproc
from tests.support.owner import eventually


class Sleep:
    """Whoever falls into it first stays until it is over."""

    def __init__(self):
        self.begun, self.over = threading.Event(), threading.Event()

    def fall(self):
        if not self.begun.is_set():
            self.begun.set()
            self.over.wait()


class Wire:
    """A way to a port on loopback, where the first bytes that hold `word` fall into `sleep`."""

    def __init__(self, port, sleep):
        self.word, self._to, self._sleep = None, port, sleep
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while near := self._listener.accept()[0]:
                threading.Thread(target=self._carry, args=(near,), daemon=True).start()

    def _carry(self, near):
        far = socket.create_connection(("127.0.0.1", self._to))
        with near, far, contextlib.suppress(OSError):
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (end := select.select([near, far], [], [])[0][0]).recv(1 << 16):
                if end is near and self.word and self.word in data:
                    self._sleep.fall()
                (far if end is near else near).sendall(data)


class Turn:
    """One host, which is its own `Tenure`. A real one would end when it learns that it is lost."""

    def __init__(self, env, url, schema, tenancy, daemon=True):
        self.replaced, self._opened = False, threading.Event()
        database = Schema(url, schema, self)
        opening = open_host(
            Home.find(env), env, daemon=daemon, tell=print, database=database,
            premises=Rented(tenancy),
        )  # fmt: skip
        self._thread = threading.Thread(target=asyncio.run, args=(self._live(opening),))
        self._thread.start()
        self._opened.wait()
        self.operations = self.host.operations

    def holds(self, connection):
        return not self.replaced

    def lost(self):
        self._loop.set_exception_handler(lambda *_: None)  # All that it goes on with now fails.
        raise StorageError("It was replaced.")

    def do(self, function, *arguments):
        return self.begin(function, *arguments).result()

    def begin(self, function, *arguments):
        async def work():
            result = function(*arguments)
            return await result if inspect.isawaitable(result) else result

        return asyncio.run_coroutine_threadsafe(work(), self._loop)

    def settled(self, task):
        def at_rest():
            view = self.do(inproc.rest, self.host, task)
            return view.state != "waiting" and view

        return eventually(at_rest)

    def freeze(self, sleep, after):
        """Stop its whole loop once an operation has "started", or has left a mark of this name."""
        ledger = self.host.ledger

        def hear(task):
            for op in () if sleep.begun.is_set() else ledger.task(task).ops.values():
                reached = ["started", *ledger.transcript(task).marks.get(op.id, ())]
                if op.effect is not Effect.COMPUTE and op.starts and after in reached:
                    sleep.fall()

        self._stack.enter_context(ledger.listening(hear))

    def go_on(self, sleep):
        """Wake it, and return when its work has ended or has tried to write to the ledger."""
        tried = []

        def note(task, transcript, events):
            tried.extend(x for x in events if isinstance(x, e.Marked | e.Done | e.Failed | e.Lost))
            return []

        self.host.ledger.consequences.insert(0, note)
        sleep.over.set()
        eventually(lambda: tried or not self.do(self.host.driver.running))

    def close(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._ending.set)
            self._thread.join()

    async def _live(self, opening):
        self._loop, self._ending = asyncio.get_running_loop(), asyncio.Event()
        try:
            async with contextlib.AsyncExitStack() as self._stack:
                self.host = await self._stack.enter_async_context(opening)
                self._opened.set()
                await self._ending.wait()
                for work in asyncio.all_tasks() - {asyncio.current_task()} if self.replaced else ():
                    work.cancel()
        except StorageError:
            assert self.replaced
        finally:
            self._opened.set()
