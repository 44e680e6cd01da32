"""A PostgreSQL server of one's own: a child process, on a Unix socket in a private folder."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

from errandry.core.errors import ErrandryError

_UNPACKED = Path(__file__).parents[3] / ".tools" / "postgresql"
_PROGRAMS = "usr/lib/postgresql/*/bin/initdb"
_ROLE, _SOCKET, _LONGEST_SOCKET = "errandry", ".s.PGSQL.5432", 107
_START_SECONDS, _STOP_SECONDS = 120, 30
_SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    "max_connections": "300",
    "recovery_init_sync_method": "syncfs",  # Or after a crash it syncs each file in turn.
    "jit": "off",
    "log_error_verbosity": "terse",  # The details of an error quote the owner's rows.
    "log_min_error_statement": "panic",
}


class LocalDatabase:
    """Keeps its data and its log in `folder`. `settings` are the server's, such as `fsync`.

    `url` holds from `start` to `close`. Whoever can enter the folder is the server's superuser.
    """

    def __init__(self, folder: Path, settings: Mapping[str, str] | None = None) -> None:
        self._folder, self._settings = folder.absolute(), {**_SETTINGS, **(settings or {})}
        self._data, self.log = self._folder / "data", self._folder / "postgresql.log"
        self._server: subprocess.Popen[bytes] | None = None
        self._user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        self._programs = _programs(self._data)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._folder.chmod(0o700)
        self._held = contextlib.ExitStack()
        # The kernel ends the server with the thread that started it, so that one has to stay.
        self._parent = self._held.enter_context(ThreadPoolExecutor(1))
        self._unpacked = self._within_reach()
        self.url = f"postgresql://{_ROLE}@/postgres?host={quote(str(self._socket_folder()))}"

    def start(self) -> None:
        """Returns once it takes connections."""
        if self._server and self._server.poll() is None:
            return
        if not self._data.exists():
            self._create()
        options = [f"--{name}={value}" for name, value in self._settings.items()]
        self._server = self._run(self._data, "postgres", "-k", *options)
        deadline = time.monotonic() + _START_SECONDS
        while not self._is_ready(self._server.pid):
            if self._server.poll() is not None or time.monotonic() > deadline:
                self.stop(abruptly=True)
                raise self._failure("start")
            time.sleep(0.01)

    def stop(self, *, abruptly: bool = False) -> None:
        """`abruptly` is as a crash: the next start recovers from the write-ahead log."""
        if server := self._server:
            server.send_signal(signal.SIGQUIT if abruptly else signal.SIGINT)
            try:
                server.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                server.send_signal(signal.SIGQUIT)
                server.wait()
        self._server = None

    def restart(self, *, abruptly: bool = False) -> None:
        self.stop(abruptly=abruptly)
        self.start()

    def close(self) -> None:
        with self._held:
            self.stop()

    def _create(self) -> None:
        shutil.rmtree(draft := self._folder / "data.new", ignore_errors=True)
        draft.mkdir(0o700)
        if self._user:
            os.chown(draft, self._user.pw_uid, self._user.pw_gid)
        options = [f"--username={_ROLE}", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        options += ["--no-sync"] * (self._settings.get("fsync") == "off")
        if self._run(draft, "initdb", *options).wait():
            raise self._failure("make its files")
        draft.rename(self._data)

    def _run(self, data: Path, program: str, *options: str) -> subprocess.Popen[bytes]:
        """The folder goes by its descriptor, since `nobody` may not enter those above it."""
        command = ["setpriv", "--pdeathsig=QUIT"]
        if user := self._user:
            command += [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        env = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"}
        if self._unpacked:
            libraries = (*self._unpacked.glob("usr/lib/*-gnu*"), *self._unpacked.glob("lib/*-gnu*"))
            env["LD_LIBRARY_PATH"] = ":".join(map(str, libraries))
        with self.log.open("ab") as log, contextlib.ExitStack() as stack:
            stack.callback(os.close, handle := os.open(data, os.O_RDONLY))
            place = f"/proc/self/fd/{handle}/."
            command += [str(self._programs / program), "-D", place]
            command += [option + place * (option == "-k") for option in options]
            return self._parent.submit(
                lambda: subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/", env=env,
                    pass_fds=[handle], start_new_session=True,
                )
            ).result()  # fmt: skip

    def _is_ready(self, pid: int) -> bool:
        with contextlib.suppress(FileNotFoundError):
            lines = (self._data / "postmaster.pid").read_text().splitlines()
            return len(lines) >= 8 and (lines[0], lines[7].strip()) == (str(pid), "ready")
        return False

    def _failure(self, what: str) -> ErrandryError:
        said = " ".join(self.log.read_text(errors="replace").strip().splitlines()[-3:])
        return ErrandryError(f"PostgreSQL could not {what}: {said} There is more in {self.log}.")

    def _socket_folder(self) -> Path:
        # To libpq, a comma parts two hosts.
        socket = os.fsencode(self._data / _SOCKET)
        if len(socket) <= _LONGEST_SOCKET and b"," not in socket and socket.isascii():
            return self._data
        (link := self._scratch() / "data").symlink_to(self._data)
        return link

    def _within_reach(self) -> Path | None:
        """Where the unpacked programs are, if it runs those. Under /root, it needs a copy."""
        if not self._programs.is_relative_to(_UNPACKED):
            return None
        above = (self._programs, *self._programs.parents)
        if not self._user or all(folder.stat().st_mode & 0o001 for folder in above):
            return _UNPACKED
        shutil.copytree(_UNPACKED, copy := self._scratch(), symlinks=True, dirs_exist_ok=True)
        copy.chmod(0o755)
        self._programs = copy / self._programs.relative_to(_UNPACKED)
        return copy

    def _scratch(self) -> Path:
        folder = tempfile.TemporaryDirectory(prefix="errandry-pg-", dir="/tmp")
        return Path(self._held.enter_context(folder))


def _programs(data: Path) -> Path:
    """The folder of initdb and postgres. Data opens only with the major version that made it."""
    found = [Path(path).resolve()] if (path := shutil.which("initdb")) else []
    for root in (Path("/"), _UNPACKED):
        found += sorted(root.glob(_PROGRAMS), key=lambda one: one.parts[-3].zfill(4), reverse=True)
    folders = [one.parent for one in found if one.with_name("postgres").exists()]
    if not folders:
        raise ErrandryError("PostgreSQL is not installed. Run: scripts/install --extra hosting")
    made_by = (data / "PG_VERSION").read_text().strip() if data.exists() else ""
    return next((folder for folder in folders if folder.parent.name == made_by), folders[0])
