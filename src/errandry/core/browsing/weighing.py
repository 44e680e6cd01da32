"""Telling what the agent has made a page send from what the page sends by itself.

A page can always talk to its own servers, and gains nothing by hiding a request here. What is
guarded against is a model that makes an honest site do something in the owner's name.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import IntEnum

from msgspec.structs import replace

from errandry.core.browsing.hiding import is_card
from errandry.core.browsing.sights import Control
from errandry.core.browsing.sites import site_of
from errandry.core.browsing.steps import Step
from errandry.core.browsing.writes import Write
from errandry.core.http import Url, header

# How long after its call a press may still cause a request. Sites put off what can be undone.
STEP_SECONDS, FINAL_SECONDS = 10, 60
_MOST_REMEMBERED, _MOST_LATER = 2000, 50


class Weight(IntEnum):
    BACKGROUND = 0
    STEP = 1
    SUBMIT = 2
    PAYMENT = 3
    UNWANTED = 4


@dataclass(eq=False)
class Press:
    """A step of the agent's on a control.

    `ended` is when its call returned, and `later` has the URLs of the pages loaded since.
    It answers for nothing that it is `past`: what has been sent or refused since it was made.
    """

    step: Step
    control: Control
    ended: float | None = None
    later: list[str] = field(default_factory=list)
    past: set[int] = field(default_factory=set)
    refused: bool = False

    @property
    def sites(self) -> set[str]:
        control = self.control
        return set(map(site_of, (control.url, control.frame, control.target))) - {""}

    @property
    def commits(self) -> bool:
        return self.control.commits

    def is_recent(self, now: float) -> bool:
        lasts = FINAL_SECONDS if self.commits else STEP_SECONDS
        return self.ended is None or now < self.ended + lasts

    def is_source_of(self, write: Write) -> bool:
        """Its page may live on in another tab, or send as it is left, under whatever URL."""
        headers = write.request.headers
        source = header(headers, "referer") or header(headers, "origin")
        if not self.later or source == self.control.frame.partition("#")[0]:
            return True
        return site_of(source) in self.sites and not any(x.startswith(source) for x in self.later)

    def sends_by_get(self, write: Write) -> bool:
        target = Url.linked(self.control.target, self.control.url)
        if not (self.control.submits and write.navigates and target) or self.later:
            return False
        there = (target.origin, target.path) == (write.request.url.origin, write.request.url.path)
        return there and (self.commits or bool(self.control.risk))


@dataclass
class Scales:
    """What one browser has pressed, typed and sent. A press is dropped once it has been let go."""

    typed: Collection[str] = ()
    signed_in: Collection[str] = ()
    _presses: list[Press] = field(default_factory=list)
    _latest: Press | None = None
    _shapes: set[int] = field(default_factory=set)  # of what pages have sent by themselves
    _habits: set[int] = field(default_factory=set)  # the same, with their data
    _known: dict[int, Weight] = field(default_factory=dict)  # what is not to go again unweighed

    def press(self, step: Step, control: Control, now: float) -> Press:
        for one in self._presses:
            one.ended = now if one.ended is None else one.ended
        others = (x for x in self._presses if x.is_recent(now) and x.control.place != control.place)
        self._latest = Press(replace(step, ref="", place=control.place), control)
        self._presses = [*others, self._latest]
        return self._latest

    def drop(self, *presses: Press | None) -> None:
        self._presses = [one for one in self._presses if one not in presses]

    def drop_all(self) -> None:
        self._presses = []

    def go_elsewhere(self) -> None:
        self._presses = [one for one in self._presses if one.commits]

    def rivals(self, press: Press | None, now: float) -> bool:
        """Whether what is put down to this press may be the work of another final one."""
        return any(x is not press and x.commits and x.is_recent(now) for x in self._presses)

    def weigh(self, write: Write, now: float) -> tuple[Weight, Press | None]:
        """Its weight, and the press that it is put down to."""
        causes = [one for one in reversed(self._presses) if self._may_cause(one, write, now)]
        if write.request.method == "GET":
            if press := next((one for one in causes if one.sends_by_get(write)), None):
                return Weight.UNWANTED if press.refused else _by_intent(press, write), press
            self._load(write)
            return Weight.BACKGROUND, None
        forged = write.site in self.signed_in and write.from_elsewhere
        if forged and not any(write.site in one.sites for one in causes):
            return Weight.SUBMIT if write.navigates == "page" else Weight.UNWANTED, None
        if write.only_asks(self.typed):
            return Weight.BACKGROUND, None

        keys = write.shape, write.whole
        known = max(self._known.get(key, Weight.BACKGROUND) for key in keys)
        weights = {one: weight for one in causes if (weight := self._caused(one, write))}
        if wanted := [one for one in weights if not one.refused and one.past.isdisjoint(keys)]:
            press = max(wanted, key=weights.__getitem__)
            return max(weights[press], known), press
        if weights or known:  # what follows a no, a reload, or a page's own second try
            return Weight.UNWANTED, None
        if not (causes or write.carries(self.typed)) and len(self._habits) < _MOST_REMEMBERED:
            self._shapes.add(write.shape)
            self._habits.add(write.timeless)
        return Weight.BACKGROUND, None

    def sent(self, write: Write, weight: Weight) -> None:
        if write.navigates or weight > Weight.STEP:
            self._know(write.whole, weight)

    def bar(self, write: Write, weight: Weight, press: Press | None = None) -> None:
        """It was refused or has failed, so a second try needs a press and a permit of its own."""
        self._know(write.whole if self.is_usual(write) else write.shape, weight)
        if press:
            press.refused = True

    def is_usual(self, write: Write) -> bool:
        return write.shape in self._shapes and not write.carries(self.typed)

    def _know(self, key: int, weight: Weight) -> None:
        self._known[key] = weight
        for one in self._presses:
            one.past.add(key)

    def _load(self, write: Write) -> None:
        if write.navigates == "page":
            self.go_elsewhere()
        for one in self._presses:
            if write.navigates == "page" or (write.navigates and one.later):
                one.later = [*one.later[-_MOST_LATER:], str(write.request.url)]

    def _may_cause(self, press: Press, write: Write, now: float) -> bool:
        """A final press that has sent nothing may do so for as long as it is the latest."""
        waiting = press.commits and press is self._latest and not (press.later or press.refused)
        return (waiting or press.is_recent(now)) and press.is_source_of(write)

    def _caused(self, press: Press, write: Write) -> Weight:
        typed, own = write.carries(self.typed), write.site in press.sites
        if any(map(is_card, typed)):
            return Weight.PAYMENT
        if write.navigates == "page" or (write.navigates and (own or typed)):
            return _by_intent(press, write)
        if typed and write.risk:
            return _by_intent(press, write)
        # One address often serves all of a site's calls, so a final press gets less leeway.
        strict = press.commits and own and press.ended is None and not press.later
        usual = write.timeless in self._habits if strict else write.shape in self._shapes
        if not typed and (usual or write.beacon or write.navigates):
            return Weight.BACKGROUND
        looks = press.control.intent == "look" and press.sites.isdisjoint(self.signed_in)
        if looks or not (press.commits or own or (typed and not write.beacon)):
            return Weight.BACKGROUND
        return _by_intent(press, write)


def _by_intent(press: Press, write: Write) -> Weight:
    control = press.control
    if control.intent == "pay":
        return Weight.PAYMENT
    risky = write.risk or (control.risk and control.submits)
    final = press.commits or risky or write.request.method == "DELETE"
    return Weight.SUBMIT if final else Weight.STEP
