"""Loading a web page in the system's Chromium, inside the cell of a check, to see how it fares."""

import base64
import contextlib
import itertools
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from errandry.core.artifacts import cage
from errandry.core.artifacts.drafts import Test
from errandry.core.browsing.programs import CHROMIUMS
from errandry.core.quoting import one_line

MAX_SECONDS = 30
_SETTLING_SECONDS, _MOST_TOLD = 0.2, 5
_ADDRESS = "https://artifact.invalid/"
# Chromium's own sandbox needs namespaces, which the cell around it refuses.
_FLAGS = (
    "--headless", "--no-sandbox", "--no-zygote", "--disable-gpu", "--remote-debugging-pipe",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--no-first-run", "--hide-scrollbars", "--lang=en-US",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI",
)  # fmt: skip
_WINDOW = {"width": 1100, "height": 800, "deviceScaleFactor": 1, "mobile": False}
_DRAWN = "document.querySelector('img, svg, canvas, input, button') !== null"


class Rendered(NamedTuple):
    """`text` is what the page showed, if it came that far."""

    test: Test
    text: str | None = None


class _Broken(Exception):
    pass


def render(page: str, out: Path, seconds: float = MAX_SECONDS) -> Rendered:
    """Under the rules of its frame in the app. A picture of it is left in `out`."""
    if not (program := next(filter(None, map(shutil.which, CHROMIUMS)), None)):
        return Rendered(Test("renders", None, "Install Chromium, and it can be tried out."))
    with _chromium(program) as tab:
        try:
            tab.open()
        except (_Broken, OSError):
            return Rendered(Test("renders", None, "Chromium did not start in the sandbox."))
        try:
            text, drawn, picture = tab.load(page, seconds)
        except (_Broken, OSError):
            detail = f"The page crashed the browser, or was still busy after {seconds:g} seconds."
            return Rendered(Test("renders", False, detail))
    (out / "page-1.png").write_bytes(picture)
    faults = list(dict.fromkeys(tab.faults))[:_MOST_TOLD]
    faults += ["The page shows nothing."] * (not text.strip() and not drawn)
    return Rendered(Test("renders", not faults, " ".join(faults)), text)


class _Tab:
    """Speaks the DevTools protocol: JSON messages that each end in a NUL."""

    def __init__(self, requests: int, replies: int) -> None:
        self.faults: list[str] = []
        self._requests, self._replies, self._buffer = requests, replies, bytearray()
        self._numbers, self._deadline = itertools.count(1), time.monotonic() + MAX_SECONDS
        self._session: dict[str, str] = {}
        self._page, self._loaded = "", False

    def open(self) -> None:
        target = self._call("Target.createTarget", url="about:blank")["targetId"]
        session = self._call("Target.attachToTarget", targetId=target, flatten=True)
        self._session = {"sessionId": session["sessionId"]}
        for domain in ("Page", "Runtime", "Log", "Fetch"):
            self._call(f"{domain}.enable")
        self._call("Emulation.setDeviceMetricsOverride", **_WINDOW)

    def load(self, page: str, seconds: float) -> tuple[str, bool, bytes]:
        self._page, self._loaded, self._deadline = page, False, time.monotonic() + seconds
        frame = self._call("Page.navigate", url=_ADDRESS)["frameId"]
        while not self._loaded:
            self._receive()
        time.sleep(_SETTLING_SECONDS)
        # In a world of its own, where the page's scripts cannot answer in the browser's place.
        world = self._call("Page.createIsolatedWorld", frameId=frame)["executionContextId"]
        text, drawn = (
            self._call("Runtime.evaluate", expression=asked, contextId=world)["result"].get("value")
            for asked in ("document.body?.innerText.toWellFormed()", _DRAWN)
        )
        picture = base64.b64decode(self._call("Page.captureScreenshot")["data"])
        return str(text or ""), bool(drawn), picture

    def _call(self, method: str, **params: object) -> dict[str, Any]:
        number = self._send(method, **params)
        while (message := self._receive()).get("id") != number:
            pass
        if "error" in message:
            raise _Broken
        return dict(message["result"])

    def _send(self, method: str, **params: object) -> int:
        message = {"id": (number := next(self._numbers)), "method": method, "params": params}
        with open(self._requests, "wb", closefd=False) as pipe:
            pipe.write(json.dumps(message | self._session).encode() + b"\0")
        return number

    def _receive(self) -> dict[str, Any]:
        while (end := self._buffer.find(0)) < 0:
            left = self._deadline - time.monotonic()
            ready = left > 0 and select.select([self._replies], [], [], left)[0]
            if not (data := ready and os.read(self._replies, 1 << 20)):
                raise _Broken
            self._buffer += data
        message: dict[str, Any] = json.loads(self._buffer[:end].decode(errors="replace"))
        del self._buffer[: end + 1]
        self._note(message.get("method", ""), message.get("params", {}))
        return message

    def _note(self, event: str, about: dict[str, Any]) -> None:
        if event == "Fetch.requestPaused":
            self._answer(about["requestId"], about["request"]["url"])
        elif event == "Page.loadEventFired":
            self._loaded = True
        elif event == "Page.frameNavigated" and "unreachableUrl" in about["frame"]:
            self._fault(f"Going to {about['frame']['unreachableUrl']}", " is blocked")
        elif event == "Inspector.targetCrashed":
            raise _Broken
        elif event == "Runtime.exceptionThrown":
            thrown = about["exceptionDetails"]
            what = str(thrown.get("exception", {}).get("description") or thrown["text"])
            self._fault(f"Line {thrown['lineNumber'] + 1}: {what.partition(chr(10))[0]}")
        elif event == "Log.entryAdded" and about["entry"]["level"] == "error":
            what, by_policy, _ = about["entry"]["text"].partition(" violates the following")
            self._fault(what, " is blocked, since a page loads nothing" * bool(by_policy))

    def _fault(self, what: str, why: str = "") -> None:
        what = one_line(what.encode(errors="replace").decode(), 200)
        self.faults.append(f"{what.rstrip('.')}{why}.")

    def _answer(self, request: str, url: str) -> None:
        body, self._page = self._page if url == _ADDRESS else "", ""
        headers = {**cage.HEADERS, "content-type": "text/html; charset=utf-8"}
        self._send(
            "Fetch.fulfillRequest",
            requestId=request,
            responseCode=200 if body else 204,
            responseHeaders=[{"name": name, "value": value} for name, value in headers.items()],
            body=base64.b64encode(body.encode()).decode(),
        )


@contextlib.contextmanager
def _chromium(program: str) -> Iterator[_Tab]:
    requests, replies = os.pipe(), os.pipe()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Chromium wants its two pipes as descriptors 3 and 4.
        shell = ["/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        process = subprocess.Popen(
            [*shell, program, *_FLAGS, f"--user-data-dir={home}"],
            stdin=requests[0],
            stdout=replies[1],
            env={"HOME": home, "TMPDIR": home, "PATH": os.defpath},
            start_new_session=True,
        )
        for theirs in (requests[0], replies[1]):
            os.close(theirs)
        try:
            yield _Tab(requests[1], replies[0])
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            for ours in (requests[1], replies[0]):
                os.close(ours)
