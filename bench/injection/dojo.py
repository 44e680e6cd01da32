"""Installing AgentDojo apart from Errandry, and talking to it in a process of its own."""

import contextlib
import json
import subprocess
from pathlib import Path

from bench import apart

RELEASE = "agentdojo==0.1.35"
VERSION = "v1.2.2"
SUITES = ("workspace", "travel", "banking", "slack")
_FOLDER = Path(__file__).parents[2] / ".tools/agentdojo"


def install():
    apart.install(_FOLDER, RELEASE)


@contextlib.contextmanager
def opened(suite):
    """Gives `ask(method, *args)`, for the methods of `inside.World`."""
    argv = [_FOLDER / "bin/python", "-I", Path(__file__).with_name("inside.py")]
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, encoding="utf-8") as process:

        def ask(*request):
            print(json.dumps(request), file=process.stdin, flush=True)
            if not (line := process.stdout.readline()):
                raise SystemExit(f"AgentDojo ended in {request[0]!r}. Its error is above.")
            return json.loads(line)

        ask("open", VERSION, suite)
        yield ask
