"""Starts `errandry` by forking a process that has imported it, which saves most of a second.

Each command is still a process of its own, with its own environment, that can be killed.
"""

import asyncio
import atexit
import contextlib
import gc
import importlib
import json
import os
import pkgutil
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from errandry.cell.inside import pidfd_of

_LOADED_ON_NEED = (
    "errandry.cli.root", "errandry.cli.screen", "errandry.server", "anyio._backends._asyncio",
    "concurrent.futures.thread", "cronsim", "cryptography.x509", "snowballstemmer",
    "cryptography.hazmat.primitives.serialization", "uvicorn.lifespan.off",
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
    control, lines = socket.socket(fileno=os.dup(0)), {}
    while True:
        ready = select.select([control, *lines], [], [])[0]
        for ended in set(ready) - {control}:
            pid, line = lines.pop(ended)
            _report(line, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            os.close(ended)
            os.close(line)
        if control not in ready:
            continue
        order, fds, _, _ = socket.recv_fds(control, 1 << 20, 4)
        if not order:
            os._exit(0)
        if not (pid := os.fork()):
            break
        lines[pidfd_of(pid)] = pid, fds[3]
        _report(fds[3], pid)
        for fd in fds[:3]:
            os.close(fd)

    control.close()
    for ended, (_, line) in lines.items():
        os.close(ended)
        os.close(line)
    for number, fd in enumerate(fds[:3]):
        os.dup2(fd, number)
    for fd in fds:
        os.close(fd)
    sys.argv, env, folder = json.loads(order)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    time.tzset()


def _report(line, number):
    with contextlib.suppress(ConnectionError):
        os.write(line, b"%d" % number)


def _leave(codes):
    """Python would now take every module apart, and so copy each page that the fork shares."""
    if codes:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(codes[0])


def warm_up():
    """Import what a host imports, and compile its patterns, by opening one on a scratch home."""
    from errandry.home import Home
    from errandry.host import built_in_tools, open_host
    from errandry.sentinel import policy
    from errandry.web.app import create_app

    async def rehearse(home):
        async with open_host(home, {}, daemon=False, tell=print) as host:
            create_app(host.operations, host.hub.channels, home.token())

    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(rehearse(Home(Path(folder))))
    tempfile.tempdir = None  # Each fork looks for it in its own environment.
    policy.Policy("\n" + Path(policy.__file__).with_suffix(".cedar").read_text())
    for tool in built_in_tools():
        re.compile(tool.cue, re.IGNORECASE)
    gc.freeze()


if __name__ == "__main__":
    codes = []
    atexit.register(_leave, codes)  # As the first, it runs after all the others.

    import errandry.cli
    import errandry.web.pages
    from errandry.core.browsing.sites import domain_of
    from errandry.web.site import compile_templates

    gc.set_threshold(50_000)
    pages = pkgutil.iter_modules(errandry.web.pages.__path__, "errandry.web.pages.")
    for name in (*_LOADED_ON_NEED, *(page.name for page in pages)):
        importlib.import_module(name)
    errandry.cli.root.errandry.list_commands(None)  # This imports every command.
    compile_templates()
    domain_of("example.test")  # This reads the list of public suffixes.
    warm_up()
    serve()
    try:
        errandry.cli.main()
    except SystemExit as end:
        codes += [end.code] * isinstance(end.code, int)
        raise
