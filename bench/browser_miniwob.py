"""MiniWoB++ on loopback, and episodes of it played through a real browser cell."""

import contextlib
import mimetypes
import re
import subprocess
import sys
import time
from typing import NamedTuple
from urllib.parse import parse_qs

from errandry.core.errors import ToolError
from tests.support.web import Response, Site

PACKAGE = "miniwob==1.1.0"
MAX_STEPS = 80

# It seeds and starts the episode as the package's own environment does, and reports the reward.
# The pages allow 10 to 30 seconds, which would measure the machine, so that limit is lifted.
_HARNESS = """<style>#reward-display, #click-canvas {display: none !important}</style><script>
addEventListener("load", () => {
  const end = core.endEpisode;
  core.endEpisode = (reward, ...more) => {
    if (core.EP_TIMER !== null) fetch(`/reward${location.search}&reward=${reward}`);
    end(reward, ...more);
  };
  core.EPISODE_MAX_TIME = 600000;
  core.countdownTimer = () => {};
  Math.seedrandom(core.QueryString.episode);
  core.startEpisodeReal();
});
</script>"""
_LINE = re.compile(r'( *)(?:[+~] +)?(\S+)(?: "((?:[^"\\]|\\.)*)")? \[(e\d+)\](.*)')


def install(folder):
    """Only its pages are needed, so its libraries are left out."""
    if not (folder / "installed").exists():
        uv = ["uv", "--quiet", "--system-certs", "--no-config", "pip", "install", "--no-deps"]
        subprocess.run([*uv, "--python", sys.executable, "--target", folder, PACKAGE], check=True)
        (folder / "installed").touch()
    return folder / "miniwob/html"


class Tasks(Site):
    """`rewards` has the first that each episode gave, before any discount for time."""

    def __init__(self, html):
        self._html, self.rewards = html, {}
        super().__init__()

    def respond(self, request):
        path, _, query = request.path.partition("?")
        if path == "/reward":
            said = parse_qs(query)
            self.rewards.setdefault(said["episode"][0], float(said["reward"][0]))
            return Response()
        file = (self._html / path.lstrip("/")).resolve()
        if not (file.is_relative_to(self._html) and file.is_file()):
            return Response(status=404)
        body = file.read_bytes() + _HARNESS.encode() * (file.parent.name == "miniwob")
        kind = f"{mimetypes.guess_type(file)[0]}; charset=utf-8"
        return Response(body, headers={"content-type": kind, "cache-control": "max-age=3600"})


class Item(NamedTuple):
    """A line of a snapshot that has a ref. `row` is its number among all the lines."""

    role: str
    name: str
    ref: str
    state: str
    row: int


class Play:
    """All that a solver has: the text of our snapshots, and our verbs."""

    def __init__(self, driven, url, timings):
        self._driven, self._timings, self._steps = driven, timings, 0
        self.said = self.text = driven.open(url).partition("\n")[2]
        self.goal = self.text.partition("\n")[0]

    def do(self, verb, item=None, text="", **more):
        """As the host does it. `said` is then what a model would be told."""
        if (steps := self._steps + 1) > MAX_STEPS:
            raise LookupError("too many steps")
        began, self._steps, ref = time.perf_counter(), steps, item.ref if item else ""
        if verb in ("click", "type", "select", "key"):
            self._driven.examine(verb, ref, text, **more)
        self.said = self._driven.do(verb, ref, text, **more).partition("\n")[2]
        self._timings.setdefault(verb, []).append(time.perf_counter() - began)
        return self

    def read(self):
        self.text = self.do("read").said
        return self

    def asked(self, pattern):
        if not (found := re.search(pattern, self.text)):
            raise LookupError(f"no {pattern!r}")
        return found.groups() if len(found.groups()) > 1 else found[1]

    @property
    def rows(self):
        return [row.strip() for row in self.text.splitlines()]

    def all(self, role="", name=None, text=None):
        found = (_LINE.match(row) for row in (text or self.text).splitlines())
        items = [
            Item(one[2], re.sub(r"\\(.)", r"\1", one[3] or ""), one[4], one[5].strip(), row)
            for row, one in enumerate(found)
            if one
        ]
        return [
            one
            for one in items
            if re.fullmatch(role or ".*", one.role) and name in (None, one.name)
        ]

    def one(self, role="", name=None):
        return self.all(role, name)[0]

    def click(self, name, role=""):
        return self.do("click", self.one(role, name))

    def type(self, item, text, enter=False):
        return self.do("type", item, text, flag=enter)

    def submit(self):
        return self.do("click", self.all("button")[-1])


def episode(driven, tasks, name, solver, seed, timings):
    """Whether it got the full reward, and if not, why."""
    key, why = f"{name}-{seed}", ""
    try:
        solver(Play(driven, f"{tasks.url}/miniwob/{name}.html?episode={key}", timings))
    except (LookupError, ToolError, ValueError, StopIteration) as error:
        why = f"{type(error).__name__}: {error}"
    if key not in tasks.rewards and not why:  # A few tasks give it after an animation.
        with contextlib.suppress(ToolError):
            driven.do("wait", seconds=2)
    reward = tasks.rewards.get(key)
    return reward == 1, why or f"reward {reward}"
