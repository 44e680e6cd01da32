"""A server from .tools/, run on a loopback port that it picks itself."""

import contextlib
import http.client
import json
import os
import subprocess
from pathlib import Path

from tests.support.owner import eventually

TOOLS = Path(__file__).parents[2] / ".tools"


class Program:
    """It gets none of the test's environment, where a proxy or its own settings might be."""

    def __init__(self, folder, name, *arguments):
        assert (TOOLS / name).exists(), f".tools/{name} is missing. Run: scripts/install --dev"
        self._output = folder / "output.txt"
        with self._output.open("w") as output:
            self._process = subprocess.Popen(
                [TOOLS / name, *arguments],
                cwd=folder, env={}, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
            )  # fmt: skip
        try:
            self.port = eventually(self._listening, 120)
        except BaseException:
            self.close()
            raise
        self.url = f"http://127.0.0.1:{self.port}"

    def _listening(self):
        assert self._process.poll() is None, self._output.read_text()
        own = set()
        for descriptor in Path(f"/proc/{self._process.pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                own.add(os.readlink(descriptor))
        if not any(name.startswith("socket:") for name in own):
            return None
        rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
        ours = (row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own)
        return next((int(address.partition(":")[2], 16) for address in ours), None)

    def request(self, method, target, body=None, token="", kind="application/json"):
        """The status and the body of its answer."""
        headers = {"content-type": kind} | ({"authorization": f"Bearer {token}"} if token else {})
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        with contextlib.closing(link):
            link.request(method, target, content, headers)
            reply = link.getresponse()
            return reply.status, reply.read()

    def close(self):
        self._process.kill()
        self._process.wait()
