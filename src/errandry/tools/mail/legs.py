"""Taking messages from one folder to another, so that no interruption loses or doubles one."""

from itertools import chain

import msgspec
from msgspec.structs import replace

from errandry.core.accounts import Link
from errandry.core.errors import ToolError
from errandry.core.tool import Job
from errandry.tools.mail.imap import explained
from errandry.tools.mail.mailbox import DELETED, Mailbox, Stamp, batches
from errandry.tools.mail.tracing import anywhere, from_uid, paired


class Leg(msgspec.Struct, frozen=True):
    """In the target, the messages get UIDs from `floor` on.

    On a way back, `originals` are the UIDs there that they had. A server without MOVE may still
    hold those, and they are then revived instead of copied.
    """

    source: str
    source_tag: str
    stamps: list[Stamp]
    target: str
    target_tag: str = ""
    floor: int = 0
    originals: list[int] = []


def marked(job: Job, name: str) -> Leg | None:
    return msgspec.json.decode(job.marks[name], type=Leg) if name in job.marks else None


def way_back(box: Mailbox, leg: Leg) -> Leg:
    found = _arrived(box, leg)
    return Leg(
        source=leg.target,
        source_tag=box.folder.tag if found else "",
        stamps=sorted(found.values(), key=lambda stamp: stamp.uid),
        target=leg.source,
        target_tag=leg.source_tag,
        originals=[] if box.folders.gmail else sorted(found),
    )


def travel(box: Mailbox, link: Link, job: Job, name: str, leg: Leg) -> tuple[int, str]:
    """Do a leg, or finish the one marked under `name`. Gives how many arrived, and any refusal."""
    begun = marked(job, name)
    try:
        with explained():
            begun = begun or _begun(box, link, name, leg)
            return _transfer(box, begun, resumed=name in job.marks), ""
    except ToolError as refusal:
        return progress(box, begun) if begun else 0, str(refusal)


def progress(box: Mailbox, leg: Leg) -> int:
    arrived = _arrived(box, leg).keys()
    if leg.target == box.folders.all_mail:
        return len(arrived - _waiting(box, leg).keys())
    return len(arrived)


def moves(box: Mailbox, leg: Leg) -> bool:
    """Whether it goes by MOVE, and not by COPY."""
    return box.can("MOVE") and leg.source != box.folders.all_mail


def _begun(box: Mailbox, link: Link, name: str, leg: Leg) -> Leg:
    box.make(leg.target)
    target = box.open(leg.target)
    originals = leg.originals if target.tag == leg.target_tag else []
    leg = replace(leg, target_tag=target.tag, floor=target.next_uid, originals=originals)
    link.mark(name, msgspec.json.encode(leg).decode())
    return leg


def _transfer(box: Mailbox, leg: Leg, *, resumed: bool) -> int:
    if leg.originals and box.open(leg.target, writable=True).tag == leg.target_tag:
        for batch in batches(leg.originals):
            box.client.remove_flags(batch, [DELETED], silent=True)
    there = _arrived(box, leg) if resumed or leg.originals else {}
    here = _waiting(box, leg, writable=True)
    going = [stamp.uid for old, stamp in here.items() if old not in there]
    # In Gmail's All Mail, a copy adds a label, and a removal could delete the message for good.
    stays, at_once = leg.source == box.folders.all_mail, moves(box, leg)
    for batch in batches(going):
        (box.client.move if at_once else box.client.copy)(batch, leg.target)
    if not stays:
        box.remove([stamp.uid for old, stamp in here.items() if old in there or not at_once])
    return len(there) + len(going)


def _waiting(box: Mailbox, leg: Leg, *, writable: bool = False) -> dict[int, Stamp]:
    """Those that are still in the source, which is left open."""
    if leg.source not in box.folders.attributes:
        return {}
    if box.open(leg.source, writable=writable).tag != leg.source_tag:
        return anywhere(box, leg.stamps)
    return {stamp.uid: stamp for stamp in box.stamps(stamp.uid for stamp in leg.stamps)}


def _arrived(box: Mailbox, leg: Leg) -> dict[int, Stamp]:
    """Those that are in the target, which is left open."""
    if leg.target not in box.folders.attributes:
        return {}
    if box.open(leg.target).tag != leg.target_tag:
        return anywhere(box, leg.stamps)
    found = paired(box, leg.stamps, chain(leg.originals, from_uid(box, leg.floor)))
    # Gmail gives no new UID to a message that already has the label, as all have in All Mail.
    if box.folders.gmail:
        found |= anywhere(box, [stamp for stamp in leg.stamps if stamp.uid not in found])
    return found
