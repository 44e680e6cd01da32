"""Errandry, nanobot and Hermes behind one small interface, each with its default settings."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from typing import NamedTuple

from bench import apart
from tests.support.owner import ERRANDRY, descendants
from tests.support.web import call

ROOT = Path(__file__).parents[1]
KEY = "a-key-for-the-scripted-model"
# Each peer needs aiohttp for the API that is measured. Hermes has no extra for that alone.
RELEASES = {
    "nanobot": ("nanobot-ai[api]==0.3.5",),
    "hermes": ("hermes-agent==0.19.0", "aiohttp==3.14.1"),
}


def environment_of(name):
    return ROOT / ".tools" / name


def install_errandry():
    """A default install, only to be weighed: the checkout's own may have any extra."""
    sync = ["sync", "--project", ROOT, "--python", sys.executable, "--frozen", "--no-editable"]
    sync += ["--no-default-groups", "--reinstall-package", "errandry", "--no-compile-bytecode"]
    env = os.environ | {"UV_PROJECT_ENVIRONMENT": str(environment_of("errandry"))}
    subprocess.run([*apart.UV, *sync], env=env, check=True)


def installed_mb(name):
    """The files of an environment, without bytecode and without the Python that it links to."""
    files = (path for path in environment_of(name).rglob("*") if path.suffix != ".pyc")
    return (
        sum(one.stat().st_size for one in files if one.is_file() and not one.is_symlink()) / 2**20
    )


def pss_mb(pid):
    """Proportional set size of a process and all its descendants."""
    total = 0
    for one in (pid, *descendants(pid)):
        with contextlib.suppress(OSError):
            rows = Path(f"/proc/{one}/smaps_rollup").read_text().splitlines()
            total += sum(int(row.split()[1]) for row in rows if row.startswith("Pss:"))
    return total / 1024


class Daemon(NamedTuple):
    command: tuple[str, ...]
    health: str
    port_variable: str = ""


class Peer:
    """Errands go to the first of its `daemons`. `ran` is in the result of a command that ran."""

    ran = "exit code: 0"

    def __init__(self, folder):
        folder.mkdir(parents=True)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}
        self.folder, self.port, self.headers = folder, 0, {}

    def cold_start(self):
        """Seconds from starting the command to its exit, having answered "hello"."""
        began = time.perf_counter()
        done = subprocess.run(
            self.hello, env=self.env, cwd=self.folder, capture_output=True, text=True, input=""
        )
        assert "Done." in done.stdout, done.stdout + done.stderr
        return time.perf_counter() - began

    @contextlib.contextmanager
    def daemon(self, daemon):
        """Gives its process id, and the seconds until its health route answered."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        began, quiet = time.perf_counter(), subprocess.DEVNULL
        argv, env = list(daemon.command), dict(self.env)
        if daemon.port_variable:
            env[daemon.port_variable] = str(self.port)
        else:
            argv += ["--port", str(self.port)]
        with subprocess.Popen(
            argv, env=env, cwd=self.folder, stdin=quiet, stdout=quiet, stderr=quiet
        ) as process:
            try:
                while not self._healthy(daemon.health):
                    assert process.poll() is None, f"{argv} ended"
                    time.sleep(0.005)
                yield process.pid, time.perf_counter() - began
            finally:
                process.terminate()

    def http(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        headers = {"content-type": "application/json", **self.headers}
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}{path}", data, headers)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(request, timeout=600)

    def _healthy(self, path):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            self.http(path).close()
            return True
        return False


class Errandry(Peer):
    name, ran = "errandry", "exit code 0"
    hello, daemons = (ERRANDRY, "run", "hello"), (Daemon((ERRANDRY, "up"), "/health/ready"),)

    def __init__(self, folder, model_url):
        super().__init__(folder)
        self.env |= {
            "ERRANDRY_HOME": str(folder / "home"),
            "ERRANDRY_MODEL": "openai:scripted",
            "ERRANDRY_MODEL_URL": model_url,
        }
        # With the key in the vault, that process runs too, and is counted.
        store = [ERRANDRY, "secrets", "set", "OPENAI_API_KEY"]
        subprocess.run(store, env=self.env, input=KEY, text=True, check=True, capture_output=True)
        self.headers = {"authorization": f"Bearer {(folder / 'home/token').read_text().strip()}"}

    def step(self, kind, n):
        if kind == "shell":
            return call("shell", command=f"true # {n}")
        return call("find_tools", query=f"nothing{n}")

    def start(self, words="Work."):
        with self.http("/api/tasks", {"text": words}) as response:
            return json.load(response)["id"]

    def errand(self, words):
        with self.http(f"/api/tasks/{self.start(words)}/events") as stream:
            end = next(row for row in stream if b'"kind":"end"' in row)
        assert b"completed" in end, end


class Nanobot(Peer):
    name = "nanobot"

    def __init__(self, folder, model_url):
        super().__init__(folder)
        program = str(environment_of(self.name) / "bin/nanobot")
        self.hello = (program, "agent", "--message", "hello")
        self.daemons = (
            Daemon((program, "serve"), "/health"),
            Daemon((program, "gateway", "--foreground"), "/health"),
        )
        config = {
            "agents": {"defaults": {"model": "scripted", "provider": "custom"}},
            "providers": {"custom": {"apiKey": KEY, "apiBase": model_url}},
        }
        (folder / ".nanobot").mkdir()
        (folder / ".nanobot/config.json").write_text(json.dumps(config))

    def step(self, kind, n):
        if kind == "shell":
            return call("exec", command=f"true # {n}")
        return call("list_dir", path="memory", max_entries=n + 1)

    def errand(self, words):
        body = {
            "messages": [{"role": "user", "content": words}],
            "session_id": os.urandom(4).hex(),
        }
        with self.http("/v1/chat/completions", body) as response:
            assert b"Done." in response.read()


class Hermes(Peer):
    name, ran = "hermes", '"exit_code": 0'

    def __init__(self, folder, model_url):
        super().__init__(folder)
        program, token = str(environment_of(self.name) / "bin/hermes"), os.urandom(16).hex()
        self.hello = (program, "--oneshot", "hello")
        self.daemons = (
            Daemon((program, "gateway", "run"), "/health", "API_SERVER_PORT"),
            Daemon((program, "serve"), "/api/status"),
        )
        self.env["API_SERVER_KEY"], self.headers = token, {"authorization": f"Bearer {token}"}
        model = {"default": "scripted", "provider": "custom", "base_url": model_url, "api_key": KEY}
        config = {"model": model, "security": {"allow_lazy_installs": False}}
        (folder / ".hermes").mkdir()
        (folder / ".hermes/config.yaml").write_text(json.dumps(config))

    def step(self, kind, n):
        if kind == "shell":
            return call("terminal", command=f"true # {n}")
        return call("todo", todos=[{"id": "1", "content": f"Step {n}", "status": "pending"}])

    def errand(self, words):
        body = {"messages": [{"role": "user", "content": words}]}
        with self.http("/v1/chat/completions", body) as response:
            assert b"Done." in response.read()
