"""Putting the interruption budget into effect: each due notice is released, held or digested."""

from collections.abc import Iterator, Sequence
from functools import reduce

from errandry.core.channel import Channel
from errandry.core.notices import rationing
from errandry.core.notices.digest import digest_of
from errandry.core.notices.notice import Filed, Held, Notice, NoticeEvent, Released
from errandry.core.notices.rationing import Hold, Ration, Send, Tally
from errandry.engine.zone import zone_of
from errandry.ledger.ledger import Ledger

BATCH = 200
CROWD = 5  # More than so many notices at once are a backlog.
DECISIONS_WITH_A_DIGEST = 5
_TALLIED = 2000


class Sorting:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._book = ledger, ledger.notices
        self._day, self._tally, self._early = 0, Tally(), False

    def sort(
        self, notices: Sequence[Notice], channels: Sequence[Channel], among_many: bool
    ) -> None:
        """Release or hold new notices, in one commit."""
        now, ration = self._ledger.now(), self._ration()
        since = max(now - rationing.STALE_SECONDS, min(one.made_at for one in channels))
        crowd = among_many or sum(map(_interrupts, notices)) > CROWD
        tally, events = self._today(now, ration), list[NoticeEvent]()
        for notice in notices:
            late = notice.made_at < since
            verdict = self._decide(notice, ration, tally, late or (crowd and _interrupts(notice)))
            if isinstance(verdict, Hold):
                events.append(Held(notice.id, verdict.until))
                self._early |= verdict.until <= now
                continue
            origin = notice.handling.channel
            ways = (origin,) if notice.topic == "reply" else tuple(one.id for one in channels)
            events.append(Released(notice.id, ways, verdict.counted, verdict.silent))
            tally = tally.plus(notice) if verdict.counted else tally
        self._ledger.arrange(*events)
        self._tally = tally

    def digest(self, due: Sequence[Notice], channels: Sequence[Channel]) -> Iterator[None]:
        """Send all that is held, now that some of it is due. It yields between commits.

        A decision goes out by itself, since it is answered by itself. So does a lone notice.
        """
        now, ways = self._ledger.now(), tuple(one.id for one in channels)
        if (free := self._ration().first_free(now)) > now:
            self._ledger.arrange(*(Held(notice.id, free) for notice in due))
            return
        early, self._early = self._early, False
        apart = self._book.all("held", containing='"need":', limit=DECISIONS_WITH_A_DIGEST)[::-1]
        rest = [one for one in self._book.all("held", limit=BATCH)[::-1] if one not in apart]
        if len(rest) <= 1:
            each = enumerate(rest + apart)
            self._ledger.arrange(*(Released(one.id, ways, silent=n > 0) for n, one in each))
            return

        digest = digest_of(rest, self._book.count("held") - len(rest) - len(apart), now)
        self._ledger.arrange(
            digest,
            Released(digest.id, ways, counted=early),  # Or bursts of news would get past the cap.
            *(Filed(notice.id, digest.id) for notice in rest),
            *(Released(notice.id, ways, silent=True) for notice in apart),
        )
        self._tally = self._tally._replace(facts=self._tally.facts + early)
        while only_counted := self._book.all("held", limit=BATCH):
            self._ledger.arrange(*(Filed(notice.id, digest.id) for notice in only_counted))
            yield

    def reconsider(self) -> None:
        """The settings have changed, and with them how long the held notices wait."""
        now, ration = self._ledger.now(), self._ration()
        if held := self._book.all("held", limit=BATCH):
            verdicts = (self._decide(one, ration, self._today(now, ration), False) for one in held)
            times = (one.until if isinstance(one, Hold) else now for one in verdicts)
            self._ledger.arrange(*(Held(one.id, at) for one, at in zip(held, times, strict=True)))

    def _decide(self, notice: Notice, ration: Ration, tally: Tally, backlog: bool) -> Send | Hold:
        now, appointed = self._ledger.now(), False
        if notice.routine and notice.topic in ("reminder", "result"):
            routine = self._ledger.routines.find(notice.routine)
            appointed = routine is not None and rationing.is_appointment(routine.terms, now)
        return rationing.decide(notice, now, ration, tally, appointed=appointed, backlog=backlog)

    def _ration(self) -> Ration:
        settings = self._ledger.standing.settings
        return Ration.of(settings, zone_of(settings))

    def _today(self, now: float, ration: Ration) -> Tally:
        """It is read once a day, and then kept up."""
        if (began := ration.day_began(now)) != self._day:
            recent = self._book.all(changed_since=began, containing='"counted_at"', limit=_TALLIED)
            counted = (one for one in recent if (one.counted_at or 0) >= began)
            self._day, self._tally = began, reduce(Tally.plus, counted, Tally())
        return self._tally


def _interrupts(notice: Notice) -> bool:
    return not notice.handling.channel and notice.topic not in ("aside", "suggestion")
