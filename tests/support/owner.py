"""An owner with a home of their own, who uses the real command line and the real daemon."""

import contextlib
import http.client
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ERRANDRY = str(Path(sys.executable).with_name("errandry"))


class ApiError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


def eventually(check, seconds=60):
    """The first true value of `check`. The limit only keeps a broken test from hanging."""
    began = time.monotonic()
    while not (value := check()):
        waited = time.monotonic() - began
        assert waited < seconds, "it never came true"
        time.sleep(min(0.02 + waited / 6, 0.25))  # Asking takes time from the work it waits for.
    return value


def descendants(pid):
    found = []
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        try:
            for child in map(int, children.read_text().split()):
                found += [child, *descendants(child)]
        except OSError:
            continue
    return found


def command_of(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes().decode().rstrip("\0").split("\0")
    except OSError:
        return [""]


class Owner:
    """With `forks`, commands start from there. Without, each starts afresh."""

    def __init__(self, folder, model_url, forks=None):
        self.forks = forks
        self.home, self.daemon, self.port = folder / "home", None, None
        self.output = folder / "daemon.txt"
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "ERRANDRY_HOME": str(self.home),
            "ERRANDRY_MODEL": "openai:scripted",
            "ERRANDRY_MODEL_URL": model_url,
            "COLUMNS": "160",
        }

    def cli(self, *arguments, stdin="", code=0):
        with contextlib.ExitStack() as stack:
            files = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(3)]
            files[0].write(stdin)
            files[0].seek(0)
            returned = self._start(arguments, *files).wait()
            printed = (file.read() for file in files[1:] if file.seek(0) == 0)
            done = subprocess.CompletedProcess(arguments, returned, *printed)
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--json", **options).stdout)

    def up(self, port=0):
        with open(os.devnull) as nothing, self.output.open("w") as output:
            self.daemon = self._start(["up", "--port", port], nothing, output, output)

        def announced():
            assert self.daemon.poll() is None, self.output.read_text()
            return re.search(r"up at http://127.0.0.1:(\d+)", self.output.read_text())

        self.port = int(eventually(announced)[1])
        return self

    def _start(self, arguments, stdin, stdout, stderr):
        argv = [ERRANDRY, *map(str, arguments)]
        if self.forks and not any(name.startswith("PYTHON") for name in self.env):
            return self.forks.start(argv, self.env, stdin, stdout, stderr)
        return subprocess.Popen(argv, env=self.env, stdin=stdin, stdout=stdout, stderr=stderr)

    def down(self, how=signal.SIGTERM):
        if self.daemon:
            self.daemon.send_signal(how)
            code, self.daemon = self.daemon.wait(), None
            assert code == (0 if how == signal.SIGTERM else -how), self.output.read_text()

    def crash_and_restart(self):
        self.down(signal.SIGKILL)
        self.up()

    def processes(self, word):
        """The daemon's descendants, other than bubblewrap, with this word as an argument."""
        commands = {pid: command_of(pid) for pid in descendants(self.daemon.pid)}
        return [pid for pid, argv in commands.items() if word in argv and "bwrap" not in argv[0]]

    def request(self, method, path, body=None, headers=None):
        token = {"authorization": f"Bearer {(self.home / 'token').read_text().strip()}"}
        link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        link.request(method, path, content, {"connection": "close", **token, **(headers or {})})
        return link.getresponse()

    def api(self, method, path, body=None):
        with self.request(method, f"/api{path}", body) as response:
            value = json.loads(response.read())
        if response.status != 200:
            raise ApiError(response.status, value["error"])
        return value

    def set(self, **settings):
        for key, value in settings.items():
            self.api("PUT", f"/settings/{key}", {"value": str(value)})

    def allow(self, site):
        self.api("POST", "/network", {"address": site.endpoint})
        return site

    def start(self, text="Do it.", files=None, **fields):
        uploads = [
            self.api("POST", f"/uploads?name={n}", b)["id"] for n, b in (files or {}).items()
        ]
        return self.api("POST", "/tasks", {"text": text, "files": uploads, **fields})["id"]

    def task(self, task):
        return self.api("GET", f"/tasks/{task}")

    def rest(self, task):
        """The task once it has ended or needs its owner."""
        busy = ("running", "waiting")
        return eventually(lambda: (view := self.task(task))["state"] not in busy and view)

    def run(self, text="Do it.", **fields):
        return self.rest(self.start(text, **fields))

    def approve(self, view, **answer):
        self.api("POST", f"/approvals/{view['cards'][0]['id']}/approve", answer)
        return self.rest(view["id"])

    def log(self, task, kind):
        return [
            (h["status"], h["text"])
            for h in self.api("GET", f"/tasks/{task}/log")
            if h["kind"] == kind
        ]

    def stored_bytes(self):
        files = [path for path in self.home.rglob("*") if path.is_file()]
        return b"".join(path.read_bytes() for path in [*files, self.output] if path.exists())
