"""Changing or deleting an event.

The plan holds the edit, not its outcome, and work applies it to the event as it then is. Edits of
other parts, by the owner or by another call of the same step, are therefore kept.
"""

from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from errandry.core.accounts import Link
from errandry.core.errors import InvalidInput, ToolError
from errandry.core.http import Url
from errandry.core.tool import Action, Job, Preview, Result
from errandry.formats.dav import Item, member, parent
from errandry.formats.event.details import Details, listed
from errandry.formats.event.edit import Edit
from errandry.formats.event.merge import Version
from errandry.formats.event.stored import StoredEvent, address_of, after
from errandry.formats.event.wording import past_warning, read_edit, read_repeat
from errandry.tools.calendar.calendars import GONE, Calendars, digest, final
from errandry.tools.calendar.create import uid_of
from errandry.tools.calendar.guests import Audience, introduced, organiser, own_addresses
from errandry.tools.calendar.once import MAIN, REST, Draft, Writer, require_small
from errandry.tools.calendar.revision import Revision, occurrence, revise, scope_of
from errandry.tools.calendar.spec import Change, Delete, EventId, Scope, addresses


class Plan(Struct, frozen=True):
    """No `edit` means deletion. `seen` has digests of the details that may not change meanwhile."""

    url: Url
    calendar: str
    slot: str
    scope: Scope
    edit: Edit | None
    seen: dict[str, str]
    audience: Audience


@final()
def preview(args: Change | Delete, job: Job, link: Link) -> Preview:
    wanted = EventId.parse(args.id)
    calendar, item = Calendars(link).find(wanted, job.local_now)
    if not calendar.writable:
        raise ToolError(f"The calendar {calendar.name!r} is read-only.")
    require_small(item.data)
    event, slot = StoredEvent(item.data, ZoneInfo(job.zone)), wanted.slot
    scope = scope_of(args, event, slot)
    shared = event.people("ORGANIZER") or event.people("ATTENDEE")
    own = own_addresses(link) if shared or (isinstance(args, Change) and args.add_guests) else []
    edit = _edit(args, job, event, slot, scope, own) if isinstance(args, Change) else None
    revised = revise(event, slot, scope, edit, "")
    outcome = revised.rest or revised.kept or event
    audience = Audience.of(link, calendar.url, own, event, outcome)
    if audience.is_guest_of(event) and revised.rest:
        raise ToolError("Someone else organises this series, so it cannot be split. Ask them.")
    if edit and _is_same(event, revised, scope):
        raise ToolError("The event is already so. Give what should change.")
    seen = {label: digest(revised.before[label], 16) for label in _guarded(revised, scope, edit)}
    plan = Plan(item.url, calendar.name, slot, scope, edit, seen, audience)
    facts = (revised.after or revised.before) | {"Calendar": calendar.name}
    if edit and not audience.others:
        facts["Exceptions"] = ""
    facts |= {"Notice": audience.notice(outcome), "Warning": _warning(plan, event, job)}
    action = Action(
        f"{'Change' if edit else 'Delete'} {_subject(plan, event, revised)}",
        audience.destinations,
        tuple((label, text) for label, text in facts.items() if text),
    )
    return Preview(
        _changes(revised, edit),
        msgspec.json.encode(plan).decode(),
        action=action,
        outward=bool(audience.others),
        people=introduced(_present(event), revised.before["Title"]),
    )


@final()
def work(args: Change | Delete, job: Job, link: Link) -> Result:
    plan, writer = msgspec.json.decode(job.fingerprint, type=Plan), Writer(job, link)
    calendars, uid, now = Calendars(link), uid_of(job), job.local_now
    rest_url = member(parent(plan.url), f"{uid}.ics")
    splits = plan.scope == "following" and plan.edit

    def make_rest(_: Item | None) -> Draft:
        event, revised = _revised(plan, writer.dav.get(plan.url), writer.zone, uid)
        rest = revised.rest or event
        rest.stamp(rest.root.parts("VEVENT"), now, writer.witness(REST))
        return Draft(rest, f"The changed occurrences have the id {calendars.id_of(rest_url)}.")

    def make(item: Item | None) -> Draft:
        event, revised = _revised(plan, item, writer.zone, uid)
        if revised.kept:
            blocks = Version(revised.kept).blocks_unlike(Version(event))
            witness = "" if plan.audience.is_guest_of(event) else writer.witness(MAIN)
            revised.kept.stamp(blocks, now, witness)
        slot = plan.slot * (plan.scope == "one")
        found = calendars.id_of(rest_url if splits else plan.url, slot)
        notice = plan.audience.notice(revised.rest or revised.kept or event)
        lines = (
            f"{'Changed' if plan.edit else 'Deleted'} {_subject(plan, event, revised)}.",
            _changes(revised, plan.edit, most=300),
            listed({"Id": str(found) if plan.edit else "", "Notice": notice}),
            _warning(plan, event, job),
        )
        return Draft(revised.kept, "\n".join(filter(None, lines)))

    if not splits:
        return writer.result(writer.write(MAIN, plan.url, plan.audience, make))
    added = writer.write(REST, rest_url, plan.audience, make_rest)
    try:
        return writer.result(writer.write(MAIN, plan.url, plan.audience, make))
    except (ToolError, InvalidInput) as error:
        writer.forget(MAIN)
        return writer.result(
            "Only half was done: the changed occurrences were added as a new series, but the old "
            f"series could not be ended, so both are in the calendar. {error} {added}"
        )


def _edit(
    args: Change, job: Job, event: StoredEvent, slot: str, scope: Scope, own: list[str]
) -> Edit:
    was = event.span(occurrence(event, slot))
    if scope != "one" and slot and event.master:
        was = event.slot(slot), after(event.slot(slot), event.length(event.master))
    edit = read_edit(args, job.local_now, was)
    if invite := tuple(each for each in addresses(args.add_guests) if each not in own):
        edit = replace(edit, invite=invite, organiser=organiser(own))
    edit = replace(edit, uninvite=addresses(args.remove_guests))
    if strangers := [each for each in edit.uninvite if each not in _present(event)]:
        raise ToolError(f"Not among the guests: {', '.join(strangers)}. calendar_read lists them.")
    if not args.repeat.strip():
        return edit
    # The rule must fit the start that the series will have, which a trial with any rule shows.
    trial = revise(event, slot, scope, replace(edit, rule="FREQ=DAILY"), "")
    series = trial.rest or trial.kept or event
    try:
        rule = read_repeat(args.repeat, series.span(series.first)[0], job.local_now)
    except InvalidInput as error:
        hint = " For a new rule from this occurrence on, give `scope` as following."
        raise InvalidInput(f"{error}{hint * bool(slot and scope == 'all')}") from None
    return replace(edit, rule=rule)


def _revised(
    plan: Plan, item: Item | None, zone: ZoneInfo, uid: str
) -> tuple[StoredEvent, Revision]:
    if not item:
        raise ToolError(GONE)
    event = StoredEvent(item.data, zone)
    revised = revise(event, plan.slot, plan.scope, plan.edit, uid)
    if moved := [k for k, seen in plan.seen.items() if digest(revised.before[k], 16) != seen]:
        raise ToolError(
            f"The event was changed after this call was made ({', '.join(moved)}), by someone or "
            "by an earlier call, and was left as it is. Read it, and make the call again."
        )
    plan.audience.require_known(event)
    return event, revised


def _guarded(revised: Revision, scope: Scope, edit: Edit | None) -> list[str]:
    """Everything, if it would be lost, be copied or go to someone new. Else what is changed."""
    if not edit or edit.invite or edit.rule is not None or scope == "following":
        return list(revised.before)
    touched = {
        "Title": edit.title is not None,
        "When": bool(edit.start),
        "Repeats": bool(edit.start),
        "Location": edit.location is not None,
        "Notes": edit.notes is not None,
        "Shown as": edit.busy is not None,
        "Reminders": edit.reminders is not None,
    }
    return [label for label in touched if touched[label]]


def _is_same(event: StoredEvent, revised: Revision, scope: Scope) -> bool:
    if scope == "all" and revised.kept:
        return not Version(event).differences(Version(revised.kept))
    return revised.before == revised.after


def _warning(plan: Plan, event: StoredEvent, job: Job) -> str:
    """A series that began long ago may well be moved."""
    single = plan.scope == "one" or not event.recurs
    return past_warning(plan.edit, job.local_now) if plan.edit and single else ""


def _present(event: StoredEvent) -> list[str]:
    return [address_of(line) for name in ("ORGANIZER", "ATTENDEE") for line in event.people(name)]


def _subject(plan: Plan, event: StoredEvent, revised: Revision) -> str:
    title, when = repr(revised.before["Title"][:100]), revised.before["When"]
    if not event.recurs:
        return f"{title} in {plan.calendar!r}, {when}"
    which = {"one": "one occurrence", "following": "the occurrences", "all": "all occurrences"}
    since = "" if plan.scope == "one" else "from "
    return f"{which[plan.scope]} of {title} in {plan.calendar!r}, {since}{when}"


def _changes(revised: Revision, edit: Edit | None, most: int | None = None) -> str:
    changes: Details = {}
    for label, new in revised.after.items():
        # Exceptions follow their series, and only a new rule can drop one.
        if label == "Exceptions" and not (edit and edit.rule is not None):
            continue
        if (old := revised.before[label]) != new:
            changes[label] = f"{new[:most] or 'none'}\nwas: {old[:most] or 'none'}"
    return listed(changes)
