"""Starts `errandry` by forking a process that has imported it, which saves most of a second.

Each command is still a process of its own, with its own environment, that can be killed.
"""

import asyncio
import contextlib
import gc
import importlib
import json
import os
import pkgutil
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

_LOADED_ON_NEED = (
    "errandry.cli.root", "errandry.cli.screen", "errandry.server", "errandry.web.site",
    "anyio._backends._asyncio", "cronsim", "snowballstemmer", "uvicorn.lifespan.off",
    "uvicorn.protocols.http.h11_impl",
)  # fmt: skip


class Forks:
    def __init__(self):
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", str(Path(__file__))]
            self._server = subprocess.Popen(command, stdin=theirs, env={"LANG": "C.UTF-8"})

    def start(self, argv, env, stdin, stdout, stderr):
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            order = json.dumps([argv, env, os.getcwd()]).encode()
            fds = [one.fileno() for one in (stdin, stdout, stderr, theirs)]
            socket.send_fds(self._control, [order], fds)
        return Fork(ours)

    def close(self):
        self._control.close()
        self._server.wait()


class Fork:
    """As much of Popen as the tests use."""

    def __init__(self, line):
        self.pid, self.returncode = int(line.recv(20)), None
        self._waiter = threading.Thread(target=self._hear_end, args=(line,), daemon=True)
        self._waiter.start()

    def _hear_end(self, line):
        with line:
            self.returncode = int(line.recv(20))

    def poll(self):
        return self.returncode

    def wait(self):
        self._waiter.join()
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def serve():
    """Returns only in a fork, once that is ready to be the command."""
    control = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        order, fds, _, _ = socket.recv_fds(control, 1 << 20, 4)
        if not order:
            sys.exit()
        if not os.fork():
            break
        for fd in fds:
            os.close(fd)

    control.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if pid := os.fork():  # This one stays to report the exit code.
        os.write(fds[3], b"%d" % pid)
        os.write(fds[3], b"%d" % os.waitstatus_to_exitcode(os.wait()[1]))
        os._exit(0)
    for number, fd in enumerate(fds[:3]):
        os.dup2(fd, number)
    for fd in fds:
        os.close(fd)
    sys.argv, env, folder = json.loads(order)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    time.tzset()


def warm_up():
    """Import what a host imports, and compile its patterns, by opening one on a scratch home."""
    from errandry.home import Home
    from errandry.host import built_in_tools, open_host
    from errandry.web.app import create_app

    async def rehearse(home):
        async with open_host(home, {}, daemon=False, tell=print) as host:
            create_app(host.operations, host.hub.channels, home.token())

    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(rehearse(Home(Path(folder))))
    tempfile.tempdir = None  # Each fork looks for it in its own environment.
    for tool in built_in_tools():
        re.compile(tool.cue, re.IGNORECASE)
    gc.freeze()


if __name__ == "__main__":
    import errandry.cli
    import errandry.web.pages

    gc.set_threshold(50_000)
    pages = pkgutil.iter_modules(errandry.web.pages.__path__, "errandry.web.pages.")
    for name in (*_LOADED_ON_NEED, *(page.name for page in pages)):
        importlib.import_module(name)
    warm_up()
    serve()
    errandry.cli.main()
