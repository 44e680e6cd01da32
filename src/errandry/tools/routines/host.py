"""The work of the routine tools. Each result says how the call was understood."""

import msgspec
from msgspec.structs import replace

from errandry.core.desk import Desk
from errandry.core.errors import ToolError
from errandry.core.quoting import one_line
from errandry.core.routines.routine import Routine, Terms
from errandry.core.routines.slots import LATE_SECONDS
from errandry.core.routines.sources import Source
from errandry.core.routines.terms import completed
from errandry.core.routines.times import Times, caught_up
from errandry.core.routines.words import facts, health, local, next_time
from errandry.core.timing_words import in_words
from errandry.core.tool import Result
from errandry.tools.routines.arguments import Change, Listing, New, bare_id

_LISTED_CHARS = 200


def add(args: New, desk: Desk) -> Result:
    terms = msgspec.json.decode(desk.fingerprint, type=Terms)
    assert terms.timing is not None
    timing, remarks = caught_up(terms.timing, desk.now), []
    too_late = terms.missed == "skip" and not terms.timing.next_after(desk.now - LATE_SECONDS)
    if too_late or timing.next_after(desk.now) is None:
        raise ToolError(
            f"Nothing was set up. It was to be due {in_words(terms.timing)}, and that passed"
            " while it waited for approval. Tell the owner so."
        )
    if timing != terms.timing:
        remarks.append(f"It was to be due {in_words(terms.timing)}, so it is due right away.")
    made = desk.routines.add(replace(terms, timing=timing))
    if terms.kind == "watch" and made.due_at == 0:
        remarks.append("The first check is made now. If the condition holds already, that is news.")
    remarks.append("It goes on by itself. Do not wait for it, or do its work now.")
    return Result("\n".join([f"The {made.name} is set up.", *_terms(made, desk), *remarks]))


def listing(args: Listing, desk: Desk) -> Result:
    if args.id.strip():
        routine = desk.routines.get(bare_id(args.id))
        evidence = routine.reading.evidence if routine.reading else ""
        lines = _described(routine, desk, desk.page_size)
        return Result("\n".join(lines + [f"Evidence: {evidence}"] * bool(evidence)))
    blocks = ("\n".join(_described(one, desk, _LISTED_CHARS)) for one in desk.routines.all())
    return Result("\n\n".join(blocks) or "There is no reminder, schedule, watch or trigger.")


def change(args: Change, desk: Desk) -> Result:
    routines = desk.routines
    routine = routines.get(bare_id(args.id))
    if routine.serves:
        raise ToolError(f"The {routine.name} belongs to {routine.serves}. Change that instead.")
    if args.action == "end":
        routines.end(routine.id)
        return Result(f"The {routine.name} has ended.")
    lines = []
    if args.changes:
        routine = routines.change(routine.id, _changed(routine.terms, args, desk))
        lines = [f"The {routine.name} is changed.", *_terms(routine, desk)]
    if args.action == "pause":
        routines.pause(routine.id)
        return Result("\n".join([*lines, f"The {routine.name} is paused."]))
    if args.action == "resume":
        routines.resume(routine.id)
        timing = routine.terms.timing if routine.terms.kind == "schedule" else None
        slot = timing.next_after(max(desk.now, routine.through)) if timing else None
        lines.append(f"The {routine.name} goes on.")
        lines += [f"Next: {local(slot, timing.zone)}"] if timing and slot else []
    elif routine.status == "paused":
        lines.append("It is still paused.")
    return Result("\n".join(lines))


def _changed(old: Terms, args: Change, desk: Desk) -> Terms:
    times, source = msgspec.json.decode(desk.fingerprint, type=Times), Source.of(old.probe)
    if times.timing:
        times = replace(times, timing=caught_up(times.timing, desk.now))
    terms = replace(
        old,
        title=args.title.strip() or old.title,
        timing=times.over(old.timing, desk.now),
        condition=args.wanted().over(old.condition, source is not None and source.what == "price"),
    )
    return completed(terms, desk.now)


def _terms(routine: Routine, desk: Desk, most: int = _LISTED_CHARS) -> list[str]:
    lines = [
        f"{label}: {one_line(text, most)}" for label, text in facts(routine.terms, routine.serves)
    ]
    timing, at = routine.terms.timing, next_time(routine, desk.now)
    if timing and at is not None and at <= desk.now:
        at = timing.next_after(desk.now)
    if timing and at:
        lines.append(f"Next: {local(at, timing.zone)}")
    if limits := routine.limits.shown():
        lines.append(f"Limits: {', '.join(limits)}")
    return lines


def _described(routine: Routine, desk: Desk, most: int) -> list[str]:
    state: list[str] = [routine.status, *[health(routine)] * (health(routine) != "ok")]
    state += [f"for {routine.serves}"] * bool(routine.serves)
    lines = [f"{routine.name} ({', '.join(state)}): {one_line(routine.terms.title, most)}"]
    lines += _terms(routine, desk, most)
    if routine.reading and routine.reading.value:
        seen = f", on {local(at, desk.zone)}" if (at := routine.look.good_at) else ""
        lines.append(f"Value: {one_line(routine.reading.value, most)}{seen}")
    if routine.trouble:
        lines.append(f"Trouble: {one_line(routine.trouble, most)}")
    return lines
