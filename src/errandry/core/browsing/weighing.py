"""Telling what the agent has made a page send from what the page sends by itself.

A page can always talk to its own servers, and gains nothing by hiding a request here. What is
guarded against is a model that makes an honest site do something in the owner's name.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import IntEnum

from errandry.core.browsing.sights import Control
from errandry.core.browsing.sites import site_of
from errandry.core.browsing.steps import Step
from errandry.core.browsing.writes import Write, is_card
from errandry.core.http import Url, header

# How long after its call a press may still cause a request. Sites put off what can be undone.
STEP_SECONDS, FINAL_SECONDS = 10, 60
_MOST_REMEMBERED = 2000


class Weight(IntEnum):
    BACKGROUND = 0
    STEP = 1
    SUBMIT = 2
    PAYMENT = 3
    UNWANTED = 4


@dataclass(eq=False)
class Press:
    """A step of the agent's on a control. `ended` is when its call returned."""

    step: Step
    control: Control
    ended: float | None = None
    left: bool = False  # another page has been loaded since
    refused: bool = False

    @property
    def sites(self) -> set[str]:
        control = self.control
        return set(map(site_of, (control.url, control.frame, control.target))) - {""}

    @property
    def commits(self) -> bool:
        return self.control.intent in ("final", "pay")

    def is_recent(self, now: float) -> bool:
        lasts = FINAL_SECONDS if self.commits else STEP_SECONDS
        return self.ended is None or now < self.ended + lasts

    def sends_by_get(self, write: Write) -> bool:
        target = Url.linked(self.control.target, self.control.url)
        if not (self.control.submits and write.navigates and target) or self.left:
            return False
        there = (target.origin, target.path) == (write.request.url.origin, write.request.url.path)
        return there and (self.commits or bool(self.control.risk))


@dataclass
class Scales:
    """What one browser has pressed, typed and sent. A press is dropped once it has been let go."""

    typed: Collection[str] = ()
    signed_in: Collection[str] = ()
    _presses: list[Press] = field(default_factory=list)
    _touched: bool = False
    _shapes: set[int] = field(default_factory=set)  # of what untouched pages have sent
    _habits: set[int] = field(default_factory=set)  # the same, with their data
    _sent: set[int] = field(default_factory=set)
    _refused: set[int] = field(default_factory=set)

    def press(self, step: Step, control: Control, now: float) -> Press:
        for one in self._presses:
            one.ended = now if one.ended is None else one.ended
        others = (x for x in self._presses if x.is_recent(now) and x.control.place != control.place)
        self._presses, self._touched = [*others, Press(step, control)], True
        return self._presses[-1]

    def drop(self, *presses: Press | None) -> None:
        self._presses = [one for one in self._presses if one not in presses]

    def go_elsewhere(self) -> None:
        self._touched = False
        self._presses = [one for one in self._presses if one.commits]
        for one in self._presses:
            one.left = True

    def weigh(self, write: Write, now: float) -> tuple[Weight, Press | None]:
        """Its weight, and the press that it is put down to."""
        causes = [one for one in reversed(self._presses) if self._may_cause(one, write, now)]
        if write.request.method == "GET":
            if press := next((one for one in causes if one.sends_by_get(write)), None):
                return Weight.UNWANTED if press.refused else _by_intent(press, write), press
            if write.navigates == "page":
                self.go_elsewhere()
            return Weight.BACKGROUND, None
        forged = write.site in self.signed_in and write.from_elsewhere
        if forged and not any(write.site in one.sites for one in causes):
            return Weight.SUBMIT if write.navigates == "page" else Weight.UNWANTED, None
        if write.only_asks:
            return Weight.BACKGROUND, None

        weights = [(self._caused(one, write), one) for one in causes]
        wanted = [(weight, one) for weight, one in weights if weight and not one.refused]
        if wanted:
            return max(wanted, key=lambda pair: pair[0])
        # What follows a no, a reload, or a page's own second try
        if any(weight for weight, _ in weights):
            return Weight.UNWANTED, None
        if write.shape in self._refused or _whole(write) in self._sent:
            return Weight.UNWANTED, None
        if not (self._touched or causes) and len(self._habits) < _MOST_REMEMBERED:
            self._shapes.add(write.shape)
            self._habits.add(_whole(write))
        return Weight.BACKGROUND, None

    def note(self, write: Write, press: Press | None, sent: bool) -> None:
        """It was no background request, and its like is not to pass for one."""
        usual = write.shape in self._shapes and not write.carries(self.typed)
        if not sent:
            self._sent.add(_whole(write))
            self._refused |= set() if usual else {write.shape}
            if press:
                press.refused = True
        elif write.navigates or (press and press.commits):
            self._sent.add(_whole(write))

    def _may_cause(self, press: Press, write: Write, now: float) -> bool:
        """A final press that has sent nothing may do so for as long as it is the latest."""
        if press.left and header(write.request.headers, "referer") != press.control.frame:
            return False
        waiting = press.commits and press is self._presses[-1] and not (press.left or press.refused)
        return waiting or press.is_recent(now)

    def _caused(self, press: Press, write: Write) -> Weight:
        typed, own = write.carries(self.typed), write.site in press.sites
        if any(map(is_card, typed)):
            return Weight.PAYMENT
        if write.navigates == "page" or (write.navigates and (own or typed)):
            return _by_intent(press, write)
        if typed and write.risk:
            return _by_intent(press, write)
        # One address often serves all of a site's calls, so a final press gets less leeway.
        strict = press.commits and own and press.ended is None and not press.left
        usual = _whole(write) in self._habits if strict else write.shape in self._shapes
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


def _whole(write: Write) -> int:
    return hash((write.request.method, write.request.url, write.request.body))
