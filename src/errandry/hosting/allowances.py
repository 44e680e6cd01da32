"""How many requests one worker takes for each owner, in a minute and at a time.

Strangers at an owner's door share a smaller allowance of their own, so they use up none of the
owner's.
"""

import contextlib
import math
from collections import Counter
from collections.abc import Callable, Iterator

from errandry.api.faults import Refused

MAX_OPEN, MAX_OPEN_FOR_STRANGERS, STRANGERS_PER_MINUTE = 64, 16, 300


class Allowances:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._whole_at: dict[tuple[str, bool], float] = {}  # When all that was used has grown back.
        self._open = Counter[tuple[str, bool]]()

    @contextlib.contextmanager
    def taking(self, owner: str, per_minute: int, stranger: bool) -> Iterator[None]:
        """Raises Refused, which costs nothing."""
        key, now = (owner, stranger), self._clock()
        most = MAX_OPEN_FOR_STRANGERS if stranger else MAX_OPEN
        rate = min(per_minute, STRANGERS_PER_MINUTE) if stranger else per_minute
        if self._open[key] >= most:
            raise Refused(429, f"{most} requests are open already. Let some of them end.", 1)
        whole_at = max(self._whole_at.get(key, now), now) + 60 / rate
        if (wait := math.ceil(whole_at - now - 60 - 1e-6)) > 0:
            limit = "Too many requests" if stranger else f"The quota is {rate:,} requests a minute"
            raise Refused(429, f"{limit}. Try again in {wait} s.", wait)
        self._whole_at[key] = whole_at
        self._open[key] += 1
        try:
            yield
        finally:
            self._open[key] -= 1
            if not self._open[key]:
                del self._open[key]

    def tidy(self) -> None:
        now = self._clock()
        self._whole_at = {key: at for key, at in self._whole_at.items() if at > now}
