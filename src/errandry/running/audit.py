"""The audit log: who decided, approved and did what. It follows the ledger's envelopes.

No body is read, so there is nothing here to forget. Each line has its position in the ledger, and
what a crash or a full disk kept out is written later.
"""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator

import msgspec

from errandry.ledger.chain import Row
from errandry.ledger.database import StorageError
from errandry.ledger.ledger import Ledger
from errandry.loops import keep_going
from errandry.running.logfile import Line, LogFile, stamp

_GATHER_SECONDS, _RETRY_SECONDS = 1, 5
_LONGEST_GAP, _PAGES_AT_ONCE = 200, 10
# Each kind of event that is logged, and which of its fields.
_SHOWN = {
    "opened": "routine parent channel",
    "ended": "state",
    "stop_requested": "",
    "proposed": "op tool effect by amount",
    "edited": "op effect amount",
    "decided": "op verdict rule grants",
    "card_opened": "card ops",
    "approved": "op",
    "declined": "op",
    "started": "op",
    "done": "op",
    "failed": "op",
    "unknown": "op",
    "looked_up": "op repeat unsent",
    "granted": "grant",
    "grant_ended": "grant why",
    "address_set": "endpoint allowed",
    "shared": "name writable",
    "unshared": "name",
    "secret_stored": "name endpoint",
    "secret_removed": "name",
    "setting_changed": "key",
    "connected": "account",
    "disconnected": "account",
    "read_only_set": "account read_only",
    "login_kept": "origin",
    "login_dropped": "origin",
    "source_kept": "name",
    "source_dropped": "name",
    "virtual_card_ordered": "id source amount",
    "virtual_card_ended": "id how",
    "device_signed_in": "id",
    "device_signed_out": "id",
    "channel_added": "id",
    "channel_paired": "id",
    "channel_removed": "id",
    "extension_added": "id on",
    "extension_classed": "id to",
    "extension_switched": "id to",
    "skill_approved": "id",
    "hook_set": "id",
    "hook_switched": "id status",
    "routine_made": "id",
    "routine_ended": "id",
    "redacted": "",
}
_decode = msgspec.json.Decoder(dict[str, object]).decode

log = logging.getLogger(__name__)


class Audit:
    def __init__(self, ledger: Ledger, file: LogFile) -> None:
        self._ledger, self._file = ledger, file
        self._changed = asyncio.Event()
        self._notes: list[Line] = []
        end = ledger.store.position()
        positions = (line.get("position") for line in file.newest_first())
        last = next((one for one in positions if isinstance(one, int)), None)
        self._read = self._written = end if last is None else min(last, end)
        if last is None or last > end:  # The log is new, or the ledger is an older copy.
            self.note("audit_began")

    @contextlib.asynccontextmanager
    async def following(self) -> AsyncIterator[None]:
        self._changed.set()
        work = keep_going("the audit log", self._follow)
        try:
            with self._ledger.signalling(self._changed):
                yield
        finally:
            work.cancel()
            await asyncio.wait([work])
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_RETRY_SECONDS):
                    await self._catch_up()

    def note(self, event: str, **facts: str | int) -> None:
        """Log something that is no event of the ledger's, such as a start."""
        self._notes.append({"at": stamp(self._ledger.now()), "event": event, **facts})
        with contextlib.suppress(StorageError):
            for _ in range(_PAGES_AT_ONCE):
                if not self._take_page():
                    break
        self._changed.set()

    async def _follow(self) -> None:
        while True:
            await self._changed.wait()
            await asyncio.sleep(_GATHER_SECONDS)
            self._changed.clear()
            if not await self._catch_up():
                self._changed.set()
                await asyncio.sleep(_RETRY_SECONDS)

    async def _catch_up(self) -> bool:
        with contextlib.suppress(StorageError):
            while self._take_page():  # noqa: ASYNC110 (it makes way, and waits for nothing)
                await asyncio.sleep(0)
            return not self._notes and self._read >= self._ledger.store.position()
        return False

    def _take_page(self) -> bool:
        """Whether it got any further. Notes come after all events before them."""
        page = self._ledger.store.since(self._read)
        reached = page[-1][0] if page else self._read
        lines = [line for position, row in page if (line := _line(position, row))]
        if not page:
            lines = [{**note, "position": reached} for note in self._notes]
        elif not lines and reached - self._written > _LONGEST_GAP:  # Or each start reads it anew.
            lines = [{"at": stamp(page[-1][1].at), "event": "read_up_to", "position": reached}]
        if lines:
            if not self._file.add(lines):
                return False
            self._written = int(str(lines[-1]["position"]))
        if not page:
            self._notes.clear()
        self._read = reached
        return bool(page)


def _line(position: int, row: Row) -> Line | None:
    envelope = _decode(row.envelope)
    kind = str(envelope["kind"])
    log.debug("Recorded %s at %d", kind, position)
    if kind not in _SHOWN:
        return None
    if kind == "proposed" and "effect" not in envelope:
        del envelope["tool"]  # There is no such tool, so its name is only the model's text.
    book, _, key = row.stream.partition("/")
    facts = {name: envelope[name] for name in _SHOWN[kind].split() if name in envelope}
    task = {"task": key} if book == "task" else {}
    return {"at": stamp(row.at), "event": kind, **task, **facts, "position": position}
