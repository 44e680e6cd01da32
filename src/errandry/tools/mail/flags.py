"""Marking messages as read or starred, and taking that back."""

import msgspec
from msgspec.structs import replace

from errandry.core.accounts import Link
from errandry.core.errors import ToolError
from errandry.core.plurals import counted
from errandry.core.tool import Finding, Job, Result
from errandry.tools.mail.arguments import Flag
from errandry.tools.mail.ids import read_ids
from errandry.tools.mail.imap import connected, explained
from errandry.tools.mail.mailbox import Mailbox, Stamp, batches
from errandry.tools.mail.tracing import REPEAT, anywhere, named

_MARKS = {
    "read": ("\\Seen", True),
    "unread": ("\\Seen", False),
    "starred": ("\\Flagged", True),
    "unstarred": ("\\Flagged", False),
}
_Earlier = dict[str, tuple[str, list[Stamp]]]


def flag(args: Flag, job: Job, link: Link) -> Result:
    with connected(link) as box:
        if "earlier" in job.marks:
            earlier = msgspec.json.decode(job.marks["earlier"], type=_Earlier)
        else:
            earlier = named(box, args.ids)
            link.mark("earlier", msgspec.json.encode(earlier).decode())
        done, trouble = _store(box, earlier, *_MARKS[args.mark])
    if not done:
        raise ToolError(f"No mail was marked. {trouble}")
    left = len(read_ids(args.ids)) - done
    rest = f" {left:,} not marked. {trouble}" if left else ""
    return Result(f"Marked {counted(done, 'mail')} as {args.mark}.{rest}")


def lookup(args: Flag, job: Job, link: Link) -> Finding:
    if not job.last:
        return replace(REPEAT, regardless=True)  # A flag that is set twice is set once.
    name, on = _MARKS[args.mark]
    with connected(link) as box:
        stamps = [stamp for _, found in named(box, args.ids).values() for stamp in found]
    if done := sum((name in stamp.flags) == on for stamp in stamps):
        asked = counted(len(stamps), "mail")
        return Finding("happened", f"{done:,} of {asked} marked as {args.mark}.")
    return Finding("unsent", "No mail was marked.")


def undo(args: Flag, job: Job, link: Link) -> Result:
    """Only the one flag, and only where the call changed it."""
    name, on = _MARKS[args.mark]
    earlier = msgspec.json.decode(job.marks["earlier"], type=_Earlier)
    changed = {
        folder: (tag, [stamp for stamp in stamps if (name in stamp.flags) != on])
        for folder, (tag, stamps) in earlier.items()
    }
    with connected(link) as box:
        done, trouble = _store(box, changed, name, not on)
    left = sum(len(stamps) for _, stamps in changed.values()) - done
    if left and not done:
        raise ToolError(f"No mark was taken back. {trouble}")
    rest = f" {left:,} not changed. {trouble}" if left else ""
    return Result(f"Took back the mark on {counted(done, 'mail')}.{rest}")


def _store(box: Mailbox, folders: _Earlier, name: str, on: bool) -> tuple[int, str]:
    """How many have the flag as it should be, and why the others do not."""
    change = box.client.add_flags if on else box.client.remove_flags
    done, trouble = 0, "They were moved or deleted."
    for folder, (tag, stamps) in folders.items():
        try:
            with explained():
                same = box.open(folder, writable=True).tag == tag
                here = {stamp.uid for stamp in box.stamps(s.uid for s in stamps if same)}
                again = anywhere(box, [stamp for stamp in stamps if stamp.uid not in here])
                for batch in batches(sorted(here | {stamp.uid for stamp in again.values()})):
                    change(batch, [name], silent=True)
                    done += len(batch)
        except ToolError as refusal:
            trouble = str(refusal)
    return done, trouble
