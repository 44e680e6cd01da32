"""Taking back what a call wrote, and nothing that someone has done since."""

from datetime import datetime

from errandry.core.accounts import Link
from errandry.core.errors import Conflict, ErrandryError, InvalidInput, ToolError
from errandry.core.tool import Job, Result
from errandry.formats.dav import Item
from errandry.formats.event.details import details
from errandry.formats.event.edit import ask_again
from errandry.formats.event.lines import Component
from errandry.formats.event.merge import Version, revert
from errandry.formats.event.stored import StoredEvent
from errandry.tools.calendar.calendars import final
from errandry.tools.calendar.once import MAIN, REST, Draft, Write, Writer

_TRIES = 3


class _Needless(Exception):
    """It is already as it was. Carries the words for that."""


@final()
def undo(args: object, job: Job, link: Link) -> Result:
    writer = Writer(job, link)
    steps = [_Undoing(writer, n, w, job.local_now) for n in (MAIN, REST) if (w := writer.marked(n))]
    if not steps:
        raise ToolError("There is no record of what this call wrote.")
    if steps[1:] and not writer.marked(f"undo.{MAIN}"):
        steps[1].rehearse()
    done: list[str] = []
    for step in steps:
        try:
            done.append(step.run())
        except (ToolError, InvalidInput) as error:
            if not done:
                raise
            done.append(f"The series that was split off from it is still there. {error}")
    return writer.result("\n".join(done))


class _Undoing:
    def __init__(self, writer: Writer, name: str, write: Write, now: datetime) -> None:
        self._writer, self._name, self.write, self._now = writer, name, write, now
        self.event = StoredEvent((write.before or write.after).encode(), writer.zone)
        self._title = repr(details(self.event, self.event.first)["Title"][:100])

    def rehearse(self) -> None:
        try:
            self._make(self._writer.dav.get(self.write.url))
        except _Needless:
            return

    def run(self) -> str:
        """The host does not repeat an undo that fails, so a lost reply is made good here."""
        for _ in range(_TRIES - 1):
            try:
                return self._once()
            except (ToolError, InvalidInput):
                raise
            except ErrandryError:
                continue
        return self._once()

    def _once(self) -> str:
        write = self.write
        try:
            done = self._writer.write(f"undo.{self._name}", write.url, write.audience, self._make)
        except _Needless as needless:
            return str(needless)
        return f"{done} {write.audience.notice(self.event, undone=True)}".strip()

    def _make(self, item: Item | None) -> Draft:
        if not self.write.after:
            return self._put_back(item)
        if not item and not self.write.before:
            raise _Needless(f"{self._title} is no longer in that calendar.")
        if not item:
            raise ToolError(f"{self._title} has been deleted or moved to another calendar since.")
        current = self._writer.version(item.data)
        untouched = item.etag and item.etag == self._writer.etag_after(self._name)
        after = self._writer.version(item.data if untouched else self.write.after.encode())
        try:
            draft = (
                self._revert(after, current) if self.write.before else self._remove(after, current)
            )
        except Conflict as parts:
            raise ToolError(
                f"Someone has changed the {parts} of {self._title} since, so it was left as it is."
            ) from None
        self.write.audience.require_known(current.event)
        return draft

    def _remove(self, after: Version, current: Version) -> Draft:
        if changes := after.differences(current):
            raise Conflict(" and ".join(sorted({change.word for change in changes})))
        return Draft(None, f"Removed {self._title} from the calendar.")

    def _revert(self, after: Version, current: Version) -> Draft:
        event = revert(self.event, after.event, current.event)
        if not (reverted := Version(event)).differences(current):
            raise _Needless(f"{self._title} is already as it was.")
        self._stamp(event, reverted.blocks_unlike(current), 1)
        return Draft(event, f"Took back the change to {self._title}.")

    def _put_back(self, item: Item | None) -> Draft:
        if item:
            raise _Needless(f"{self._title} is already back in the calendar.")
        event, audience = self.event.copy(), self.write.audience
        if audience.schedules and not audience.is_guest_of(event):
            ask_again(event, audience.own)
        # The server's cancellation used up one revision.
        self._stamp(event, event.root.parts("VEVENT"), 2)
        return Draft(event, f"Put {self._title} back in the calendar.")

    def _stamp(self, event: StoredEvent, blocks: list[Component], step: int) -> None:
        guest = self.write.audience.is_guest_of(event)
        witness = "" if guest else self._writer.witness(f"undo.{self._name}")
        event.stamp(blocks, self._now, witness, step)
