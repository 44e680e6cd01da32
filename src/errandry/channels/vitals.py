"""How each channel is doing. The owner is told once when one stops working, and when it is back."""

from msgspec.structs import replace

from errandry.channels.line import Gone, Rejected, Unauthorised, Unreachable
from errandry.core.backoff import backoff
from errandry.core.channel import Broke, Channel, Pulse, Recovered, Removed, Side, Streak
from errandry.core.errors import ErrandryError
from errandry.core.notices.notice import Queued, Words, notice_id
from errandry.ledger.ledger import Ledger, SideEvent

# It takes both, so that a failure before the machine sleeps and one after it are no outage.
OUTAGE_SECONDS, OUTAGE_FAILURES = 1800, 5
TURN_ON_AGAIN = "To be notified there again, open Settings, then Devices, on that device."
_JOT_SECONDS = 600
_ERROR_CHARS = 500
LONGEST_PAUSE: dict[Side, int] = {"listening": 60, "sending": 900}
LONGEST_ASKED: dict[Side, int] = {"listening": 3600, "sending": 86400}
_REFUSED_PAUSE = 900


def ending_of(channel_id: str) -> str:
    """The id of the notice that a channel is gone."""
    return notice_id(channel_id, "gone")


class Vitals:
    """A `brief` host is open only while it has work, so it leaves its counts to the next."""

    def __init__(self, ledger: Ledger, brief: bool) -> None:
        self._ledger, self._brief = ledger, brief
        self._pulses: dict[str, Pulse] = {}
        self._streaks: dict[str, dict[Side, Streak]] = {}

    def pulse(self, channel: Channel) -> Pulse:
        return self._pulses.get(channel.id, channel.pulse)

    def note(self, channel_id: str, side: Side, error: ErrandryError | None) -> None:
        channel, now = self._ledger.channels.get(channel_id), self._ledger.now()
        pulse, kept = self.pulse(channel), channel.pulse
        if error:
            pulse = replace(pulse, error_at=now, error=str(error)[:_ERROR_CHARS])
            kept_at = kept.error_at if kept.error == pulse.error else None
        elif side == "listening":
            pulse, kept_at = replace(pulse, polled_at=now), kept.polled_at
        else:
            pulse, kept_at = replace(pulse, delivered_at=now), None
        self._pulses[channel_id] = pulse
        if kept_at is None or now - kept_at > _JOT_SECONDS:  # Not every poll is worth a write.
            self._ledger.channels.jot(replace(channel, pulse=pulse))

        if error is None:
            self.recover(channel_id, side)
        elif isinstance(error, Gone):
            self._end(channel)
        elif not isinstance(error, Rejected):
            streaks = self._streaks_of(channel)
            streak = streaks[side] = _longer(streaks.get(side), side, error, now)
            self._hand_down(channel_id)
            outage = streak.count >= OUTAGE_FAILURES and now - streak.since >= OUTAGE_SECONDS
            if outage or isinstance(error, Unauthorised):
                self._break(channel, side, pulse.error)

    def recover(self, channel_id: str, side: Side) -> None:
        channel = self._ledger.channels.get(channel_id)
        if self._streaks_of(channel).pop(side, None):
            self._hand_down(channel_id)
        if side in channel.failing:
            events: list[SideEvent] = [Recovered(channel_id, side)]
            if channel.failing == (side,):
                key = notice_id(channel_id, "recovery", self._ledger.now())
                words = Words(f"The {channel.name} works again.")
                events.append(Queued(key, "main", "recovery", body=words))
            self._ledger.arrange(*events)

    def _streaks_of(self, channel: Channel) -> dict[Side, Streak]:
        return self._streaks.setdefault(channel.id, dict(channel.streaks))

    def _hand_down(self, channel_id: str) -> None:
        if self._brief:
            channel = self._ledger.channels.get(channel_id)
            self._ledger.channels.jot(replace(channel, streaks=self._streaks[channel_id]))

    def _end(self, channel: Channel) -> None:
        if channel.status == "active":
            words = Words(f"The {channel.name} has ended. {TURN_ON_AGAIN}")
            told = Queued(ending_of(channel.id), "main", "trouble", body=words)
            self._ledger.arrange(Removed(channel.id), told)

    def _break(self, channel: Channel, side: Side, why: str) -> None:
        if channel.status == "active" and side not in channel.failing:
            events: list[SideEvent] = [Broke(channel.id, side)]
            if not channel.failing:
                key = notice_id(channel.id, "trouble", self._ledger.now())
                words = Words(f"The {channel.name} has stopped working.", why)
                events.append(Queued(key, "main", "trouble", body=words))
            self._ledger.arrange(*events)


def _longer(streak: Streak | None, side: Side, error: ErrandryError, now: float) -> Streak:
    since, count = (streak.since, streak.count + 1) if streak else (now, 1)
    pause = backoff(count, 1, LONGEST_PAUSE[side])
    if isinstance(error, Unauthorised):
        pause = _REFUSED_PAUSE
    elif isinstance(error, Unreachable):
        pause = max(pause, min(error.retry_after, LONGEST_ASKED[side]))
    return Streak(since, count, now + pause)
