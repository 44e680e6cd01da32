"""Serving a home: the host, with its API on the home's socket and, for a daemon, on a port."""

import asyncio
import concurrent.futures
import contextlib
import faulthandler
import gc
import logging
import os
import resource
import signal
import socket
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import errandry
from errandry.api.shapes import Status
from errandry.cell.groups import Groups, NoGroups, delegated
from errandry.core.errors import ErrandryError
from errandry.core.tool import Tool
from errandry.home import Home
from errandry.host import Host, open_host
from errandry.loops import keep_going
from errandry.running.audit import Audit
from errandry.running.logfile import LogFile
from errandry.running.logs import Logs
from errandry.running.machine import is_own_address
from errandry.running.mark import marked
from errandry.running.systemd import Systemd
from errandry.running.watch import Watch
from errandry.web.app import create_app
from errandry.web.transport import answering, listen

_LOOPBACK = "127.0.0.1"

log = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def serving(
    home: Home,
    env: Mapping[str, str],
    tell: Callable[[str], None],
    passphrase: str,
    port: socket.socket | None = None,
    *,
    daemon: bool,
    more_tools: Sequence[Tool[Any]] = (),
    groups: Groups | None = None,
) -> AsyncIterator[Host]:
    """The caller holds the home's lock, and has an event loop for this alone.

    With a `port` it must be ready. Of the process, it touches only Errandry's own logger.
    """
    number, logs = port.getsockname()[1] if port else 0, Logs(home, env)
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(logs.attached(*["uvicorn"] * bool(port)))
        left_over = stack.enter_context(marked(home, number))
        try:
            host = await stack.enter_async_context(
                open_host(
                    home, env, daemon=daemon, tell=tell, passphrase=passphrase,
                    more_tools=more_tools, groups=groups,
                )
            )  # fmt: skip
            health = host.operations.health
            if port:
                host.operations.devices.port = number
                host.outbound.own_ports = frozenset({number})
                if port.getsockname()[0] != _LOOPBACK:
                    host.outbound.listens_at = is_own_address
                await health.prepare()
        except Exception as error:
            plain = isinstance(error, ErrandryError | OSError)
            log.error("Errandry could not start: %s", error, exc_info=not plain)
            raise

        def mended() -> None:
            logs.flush()
            host.driver.try_again()

        audit = Audit(host.ledger, LogFile.of(home, "audit"))
        await stack.enter_async_context(audit.following())
        watch = Watch(home, host.ledger, tell, mended)
        if left_over:
            watch.after_crash(left_over)
            audit.note("host_was_lost", pid=left_over.pid)
        if daemon:
            audit.note("host_started", pid=os.getpid(), port=number, version=errandry.__version__)
            stack.callback(audit.note, "host_stopped")
            logs.heard = watch.hear
            stack.callback(keep_going("the disk", watch.keep).cancel)
            pinging = partial(health.monitor.keep, health.readiness.faults)
            stack.callback(keep_going("the monitor", pinging).cancel)

        app = create_app(host.operations, host.hub.channels, home.token())
        async with answering(app, home, port):
            try:
                yield host
            finally:
                await host.driver.finish(grace=2)
                host.operations.feed.close()


def in_foreground(
    home: Home,
    env: Mapping[str, str],
    tell: Callable[[str], None],
    passphrase: str,
    port: int,
    show: Callable[[str], None],
    address: str = _LOOPBACK,
) -> None:
    """Be the daemon, until SIGINT, SIGTERM or SIGHUP. `show` gets a link to sign in with."""
    systemd, groups, why_no_groups = Systemd(env), None, ""

    def say(words: str) -> None:
        with contextlib.suppress(OSError):  # The terminal is gone, or the output's disk is full.
            tell(words)

    async def fetch_model(host: Host) -> None:
        try:
            if host.operations.health.has_chosen_model():
                await host.operations.health.prepare_model()
        except ErrandryError as error:
            say(str(error))

    async def main(listener: socket.socket) -> None:
        stop = asyncio.Event()
        under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
        for number in (signal.SIGINT, signal.SIGTERM, *[signal.SIGHUP] * (not under_nohup)):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        opening = serving(home, env, say, passphrase, listener, daemon=True, groups=groups)
        async with opening as host:
            _settle()
            host.operations.health.why_no_groups = why_no_groups
            up = f"up at http://{address}:{listener.getsockname()[1]}"
            say(f"Errandry is {up}, with {home.path}.")
            if systemd.listens or address != _LOOPBACK:  # A link would lie in a log.
                say("`errandry open` gives a link to the app.")
            else:
                show(host.operations.devices.invite().link)
            systemd.say("READY=1", f"STATUS=Errandry is {up}")
            feeding = keep_going("the watchdog", systemd.feed_the_watchdog)
            fetching = keep_going("fetching the model", partial(fetch_model, host))
            await stop.wait()
            systemd.say("STOPPING=1")
            fetching.cancel()
        feeding.cancel()

    allow_more_files()
    with contextlib.suppress(OSError, RuntimeError):
        faulthandler.enable()  # The watchdog's SIGABRT then shows where the daemon was stuck.
    with listen(address, port) as listener, systemd.excusing_long_writes():
        try:
            groups = Groups(delegated(env))
        except NoGroups as why:
            why_no_groups = str(why)
        asyncio.run(main(listener))
    if groups:
        groups.sweep(seconds=5)


@contextlib.contextmanager
def in_background(
    home: Home, env: Mapping[str, str], tell: Callable[[str], None], passphrase: str
) -> Iterator[None]:
    """Host the home in a thread, for as long as one command runs."""
    started = concurrent.futures.Future[Callable[[bool], object]]()

    async def main() -> None:
        loop = asyncio.get_running_loop()
        ending: asyncio.Future[bool] = loop.create_future()
        async with serving(home, env, tell, passphrase, daemon=False) as host:
            _settle()
            before = host.operations.health.status()
            started.set_result(lambda hurry: loop.call_soon_threadsafe(ending.set_result, hurry))
            # Another command may have handed this host a call. It is seen through, and that
            # command then takes the home over.
            if not (hurry := await ending):
                await host.keeper.catch_up()
            await host.driver.finish(grace=0 if hurry else None)
            if not hurry:
                await host.courier.catch_up()
            for warning in _left_waiting(before, host.operations.health.status()):
                tell(warning)

    def run() -> None:
        try:
            asyncio.run(main())
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    allow_more_files()
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    stop, hurry = started.result(), False
    try:
        yield
    except KeyboardInterrupt:
        hurry = True
        raise
    finally:
        stop(hurry)
        thread.join()


def _left_waiting(before: Status, now: Status) -> Iterator[str]:
    if count := now.unfinished:
        yield (
            f"{count} task{' is' if count == 1 else 's are'} not finished, and no daemon is"
            " running. Go on with `errandry up`, or `errandry wait TASK`."
        )
    if now.routines > before.routines:
        yield "No daemon is running. Schedules and watches go on only while `errandry up` does."


def allow_more_files() -> None:
    """Each running command can hold some 200 descriptors, and the usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 1 << 16)), hard))


def _settle() -> None:
    gc.freeze()  # All that exists now lives as long as the process, so never scan it again.
    gc.set_threshold(2000)  # Start-up is over, and from here on garbage would pile up.
