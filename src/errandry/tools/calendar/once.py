"""Writes that happen once, and never over another's edit, wherever they are interrupted.

Each write is marked first, and is conditional on the ETag that it was made from. A repeat and a
request that is still on its way can therefore not both succeed. What is left to find out after an
interruption is whether a marked write arrived.
"""

import contextlib
from collections.abc import Callable
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct

from errandry.core.accounts import Link
from errandry.core.errors import ErrandryError, InvalidInput, ToolError
from errandry.core.http import Url
from errandry.core.tool import Finding, Job, Result
from errandry.formats.dav import Dav, Item, parent
from errandry.formats.event.merge import Version
from errandry.formats.event.stored import StoredEvent
from errandry.tools.calendar.calendars import digest, event_key
from errandry.tools.calendar.guests import Audience
from errandry.tools.calendar.journal import Journal, times_of

MAX_EVENT_BYTES = 450_000  # so that two versions fit in one mark
MAIN, REST = "event", "rest"  # a call that splits a series writes the rest first
_TRIES = 3


class Draft(Struct, frozen=True):
    """What a resource is to become, where None is nothing, and what to report once it has."""

    event: StoredEvent | None
    receipt: str


class Write(Struct, frozen=True):
    """A mark. An empty version means no resource. `token` is the calendar's state before it."""

    url: Url
    before: str
    after: str
    etag: str
    token: str
    witness: str
    receipt: str
    audience: Audience


class Writer:
    def __init__(self, job: Job, link: Link) -> None:
        self._link, self._key, self._marks = link, job.key, dict(job.marks)
        self.dav, self.zone = Dav(link.http), ZoneInfo(job.zone)
        self._journal = Journal.read(job.cursor)

    def result(self, text: str) -> Result:
        """With this call's writes added to the account's journal."""
        writes = filter(None, map(self.marked, (MAIN, REST, f"undo.{MAIN}", f"undo.{REST}")))
        times = {event_key(one.url): times_of(one.after.encode(), self.zone) for one in writes}
        return Result(text, cursor=self._journal.after(times))

    def witness(self, name: str) -> str:
        return digest(self._key + name, 12)

    def marked(self, name: str) -> Write | None:
        text = self._marks.get(name)
        return msgspec.json.decode(text, type=Write) if text else None

    def etag_after(self, name: str) -> str | None:
        """None unless the server's yes was recorded, and empty if it gave no ETag."""
        return self._marks.get(f"{name}.done")

    def may_invite_again(self, name: str) -> bool:
        """An old ETag never fits again, but a late creation does once its twin is deleted."""
        write = self.marked(name) if self.etag_after(name) is None else None
        return bool(write and not write.before and write.audience.destinations)

    def write(
        self, name: str, url: Url, audience: Audience, make: Callable[[Item | None], Draft]
    ) -> str:
        """Gives the receipt. `make` is asked anew whenever the resource has changed."""
        earlier, refusal, refused = self.marked(name), None, None
        if earlier and self.etag_after(name) is not None:
            return earlier.receipt
        for _ in range(_TRIES):
            item, arrived = self._look(url, earlier)
            if earlier and arrived:
                self._note(f"{name}.done", "")
                return earlier.receipt
            if refusal and refused == item:
                raise refusal
            if earlier and item and not self._surely_lost(earlier, item):
                raise ToolError(
                    "The call was interrupted, and someone has edited the event since. It does not "
                    "have the change now, and was left as it is. Read it before trying again."
                )
            write = self._mark(name, url, item, make(item), audience, earlier)
            try:
                etag = self.dav.write(url, write.after.encode() or None, item)
            except ToolError as error:
                refusal, refused = error, item
                continue
            if etag is not None:
                self._note(f"{name}.done", etag)
                if not etag and not write.before:
                    with contextlib.suppress(ErrandryError):
                        self._read_back(name, write)
                return write.receipt
            refusal, refused = ToolError(f"{url.host} refused the event (HTTP 412)."), item
        raise ErrandryError("The event keeps changing on the server.")

    def forget(self, name: str) -> None:
        """For a write that was refused, so that there is nothing of it to undo."""
        self._note(name, "")

    def _look(self, url: Url, earlier: Write | None) -> tuple[Item | None, bool]:
        try:
            item = self.dav.get(url)
            return item, bool(earlier and self.arrived(earlier, item))
        except (ToolError, InvalidInput) as error:
            if earlier:  # which may have arrived, so it is not known that nothing changed
                raise ErrandryError(str(error)) from None
            raise

    def _mark(
        self,
        name: str,
        url: Url,
        item: Item | None,
        draft: Draft,
        audience: Audience,
        earlier: Write | None,
    ) -> Write:
        before = StoredEvent(item.data, self.zone).written() if item else b""
        after = draft.event.written() if draft.event else b""
        require_small(before, after)
        token = earlier.token if earlier else "" if item else self.dav.sync_token(parent(url))
        etag, witness = item.etag if item else "", self.witness(name)
        write = Write(
            url, before.decode(), after.decode(), etag, token, witness, draft.receipt, audience
        )
        self._note(name, msgspec.json.encode(write).decode())
        return write

    def _read_back(self, name: str, write: Write) -> None:
        """A server may give a new event the calendar's usual reminders, which no owner added."""
        if item := self.dav.get(write.url):
            sent, kept = self.version(write.after.encode()), self.version(item.data)
            added = {"ORGANIZER", "VALARM"} - sent.facts.get("", {}).keys()
            same = sent.event.sequence() == kept.event.sequence()
            if same and {each.subject for each in sent.differences(kept)} <= added:
                self._note(f"{name}.done", item.etag)

    def _note(self, name: str, text: str) -> None:
        self._link.mark(name, text)
        self._marks[name] = text

    def version(self, data: bytes) -> Version:
        return Version(StoredEvent(data, self.zone))

    def arrived(self, write: Write, item: Item | None) -> bool:
        if not write.before:
            return bool(item or (write.token and self.dav.touched(write.url, write.token)))
        if not write.after or not item:
            if not item:  # A proxy in front of a stopped server finds nothing either.
                self.dav.about(parent(write.url), "D:resourcetype")
            return not write.after and not item
        if item.etag == write.etag:
            return False
        old, new = (self.version(each.encode()) for each in (write.before, write.after))
        now = self.version(item.data)
        return write.witness in now.event.witnessed() or all(
            now.has(change, old, new) for change in old.differences(new)
        )

    def _surely_lost(self, write: Write, item: Item) -> bool:
        """Where no witness survives, a write that arrived and was taken back looks like none."""
        if item.etag == write.etag or not write.after:
            return True
        now, sent = (StoredEvent(each, self.zone) for each in (item.data, write.after.encode()))
        return bool(now.witnessed()) or now.sequence() < sent.sequence()


def require_small(*versions: bytes) -> None:
    if max(map(len, versions)) > MAX_EVENT_BYTES:
        raise ToolError(f"An event of over {MAX_EVENT_BYTES:,} bytes needs a calendar app.")


def lookup(args: object, job: Job, link: Link) -> Finding:
    writer = Writer(job, link)
    write, safe = writer.marked(MAIN), not any(map(writer.may_invite_again, (MAIN, REST)))
    if not write:
        half = "A new series may have been added, and the old one not yet ended."
        return Finding("repeat", half, regardless=safe)
    try:
        if writer.etag_after(MAIN) is not None or writer.arrived(write, writer.dav.get(write.url)):
            return Finding("happened", write.receipt)
    except (ToolError, InvalidInput) as error:
        return Finding("unsure", f"The calendar cannot be asked whether it has the change. {error}")
    absent = "The calendar does not show the change, and would not take it twice."
    return Finding("repeat", absent, regardless=safe)
