"""Moving messages to a folder or to the trash, and putting them back."""

from contextlib import suppress

import msgspec
from msgspec.structs import replace

from errandry.core.accounts import Link
from errandry.core.errors import ToolError
from errandry.core.plurals import counted
from errandry.core.tool import Action, Finding, Job, Preview, Result
from errandry.tools.mail.arguments import Move, Trash
from errandry.tools.mail.folders import INBOX
from errandry.tools.mail.ids import read_ids
from errandry.tools.mail.imap import connected, explained
from errandry.tools.mail.legs import Leg, marked, moves, progress, travel, way_back
from errandry.tools.mail.listing import messages
from errandry.tools.mail.mailbox import Mailbox, Stamp
from errandry.tools.mail.tracing import REPEAT, named

LARGE_ABOVE = 25


class _Plan(msgspec.Struct, frozen=True):
    """`sources` are as `tracing.named` gives them. Each is one leg, with a mark of its own."""

    target: str
    makes_target: bool
    sources: dict[str, tuple[str, list[Stamp]]]


def preview(args: Move | Trash, job: Job, link: Link) -> Preview:
    with connected(link) as box:
        plan, lines = _plan(box, args), []
        for name, (_tag, stamps) in plan.sources.items():
            box.open(name)
            lines += [
                f"{box.folders.shown(name)}: {one.mail.sender or '(no sender)'}: {one.mail.subject}"
                for one in messages(box, [stamp.uid for stamp in stamps], job)
            ]
        target = box.folders.shown(plan.target)
    new = "the new folder " * plan.makes_target
    action = Action(f"Move {counted(len(lines), 'mail')} to {new}{target}")
    return Preview("\n".join(lines), plan.target, large=len(lines) > LARGE_ABOVE, action=action)


def move(args: Move | Trash, job: Job, link: Link) -> Result:
    moved, trouble = 0, ""
    with connected(link) as box:
        plan = _marked_plan(job) if "plan" in job.marks else _plan(box, args)
        if job.fingerprint != plan.target:
            raise ToolError("Nothing was moved: the folders have changed meanwhile. Try again.")
        link.mark("plan", msgspec.json.encode(plan).decode())
        for number, (source, (tag, stamps)) in enumerate(plan.sources.items()):
            leg = Leg(source, tag, stamps, plan.target)
            count, refusal = travel(box, link, job, f"leg-{number}", leg)
            moved, trouble = moved + count, refusal or trouble
        if plan.makes_target and not moved:
            _remove_if_empty(box, plan.target)
        target = box.folders.shown(plan.target)
    if not moved:
        raise ToolError(f"Nothing was moved. {trouble or 'The mails are no longer there.'}")
    text = f"Moved {counted(moved, 'mail')} to {target}, where the ids are new."
    if left := len(read_ids(args.ids)) - moved:
        text += f" {left:,} not moved{'.' if trouble else ': already there, or gone.'}"
    return Result(f"{text} {trouble}".strip())


def lookup(args: Move | Trash, job: Job, link: Link) -> Finding:
    if not job.last:
        return replace(REPEAT, regardless=job.contested and _goes_once(job, link))
    with connected(link) as box:
        moved = sum(progress(box, leg) for leg in _marked_legs(job).values())
    if moved:
        asked = counted(len(read_ids(args.ids)), "mail")
        return Finding("happened", f"Moved {moved:,} of {asked}.")
    return Finding("unsent", "No mail was moved.")


def undo(args: Move | Trash, job: Job, link: Link) -> Result:
    plan, legs = _marked_plan(job), _marked_legs(job)
    back, trouble = 0, ""
    with connected(link) as box:
        for number, leg in reversed(legs.items()):
            home = marked(job, f"undo-{number}") or way_back(box, leg)
            if home.stamps:
                count, refusal = travel(box, link, job, f"undo-{number}", home)
                back, trouble = back + count, refusal or trouble
        trouble = trouble or f"They are not in {box.folders.shown(plan.target)}."
        if not back:
            raise ToolError(f"No mail was put back. {trouble}")
        if plan.makes_target:
            _remove_if_empty(box, plan.target)
    left = sum(len(leg.stamps) for leg in legs.values()) - back
    rest = f" {left:,} not put back. {trouble}" if left else ""
    return Result(f"Put {counted(back, 'mail')} back.{rest}")


def _plan(box: Mailbox, args: Move | Trash) -> _Plan:
    target = box.folders.target(args.folder.strip() if isinstance(args, Move) else "trash")
    sources = named(box, args.ids)
    if sources.pop(target, None) and not sources:
        raise ToolError(f"These mails are already in {box.folders.shown(target)}.")
    return _Plan(target, target not in box.folders.attributes, sources)


def _goes_once(job: Job, link: Link) -> bool:
    """A MOVE uses up the UIDs that it names, even if the mails are put back. A COPY does not."""
    with connected(link) as box:
        return all(moves(box, leg) for leg in _marked_legs(job).values())


def _marked_plan(job: Job) -> _Plan:
    return msgspec.json.decode(job.marks["plan"], type=_Plan)


def _marked_legs(job: Job) -> dict[int, Leg]:
    numbers = range(len(_marked_plan(job).sources))
    return {number: leg for number in numbers if (leg := marked(job, f"leg-{number}"))}


def _remove_if_empty(box: Mailbox, name: str) -> None:
    names = box.folders.attributes
    if name in names and not any(other.startswith(name + box.folders.delimiter) for other in names):
        with suppress(ToolError), explained():
            box.open(INBOX)
            if not box.client.folder_status(name, "MESSAGES")[b"MESSAGES"]:
                box.client.unsubscribe_folder(name)
                box.client.delete_folder(name)
