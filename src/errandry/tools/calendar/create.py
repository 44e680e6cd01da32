"""Adding an event."""

import uuid
from datetime import timedelta
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from errandry.core.accounts import Link
from errandry.core.errors import InvalidInput, ToolError
from errandry.core.http import Url
from errandry.core.tool import Action, Finding, Job, Preview, Result
from errandry.formats.calendar.agenda import read_calendar
from errandry.formats.dav import Dav, Item, member, place
from errandry.formats.event.details import details, listed, moment_words
from errandry.formats.event.edit import Edit, new_event
from errandry.formats.event.stored import instant, key_of
from errandry.formats.event.wording import past_warning, read_edit, read_repeat
from errandry.tools.calendar import once
from errandry.tools.calendar.calendars import Calendars, final, slot_of
from errandry.tools.calendar.guests import Audience, organiser, own_addresses
from errandry.tools.calendar.once import MAIN, Draft, Writer
from errandry.tools.calendar.spec import Create, addresses


class Plan(Struct, frozen=True):
    calendar: Url
    name: str
    edit: Edit
    audience: Audience


@final()
def preview(args: Create, job: Job, link: Link) -> Preview:
    edit, zone = read_edit(args, job.local_now), ZoneInfo(job.zone)
    if not edit.title:
        raise InvalidInput("An event needs a title.")
    edit = replace(edit, rule=read_repeat(args.repeat, edit.span[0], job.local_now))
    calendars = Calendars(link)
    calendar = calendars.to_write(args.calendar)
    own = own_addresses(link) if args.guests else []
    if guests := tuple(each for each in addresses(args.guests) if each not in own):
        edit = replace(edit, invite=guests, organiser=organiser(own))
    event = new_event("", edit, zone)
    plan = Plan(calendar.url, calendar.name, edit, Audience.of(link, calendar.url, own, event))
    _require_new(calendars, plan, zone, None)
    facts = details(event, event.first) | {"Calendar": calendar.name}
    facts |= {"Notice": plan.audience.notice(event), "Warning": past_warning(edit, job.local_now)}
    action = Action(
        f"Add {facts['Title'][:100]!r} to the calendar {calendar.name!r}: {facts['When']}",
        plan.audience.destinations,
        tuple((label, text) for label, text in facts.items() if text),
    )
    return Preview("", msgspec.json.encode(plan).decode(), action=action, outward=bool(guests))


@final()
def work(args: Create, job: Job, link: Link) -> Result:
    plan, writer = msgspec.json.decode(job.fingerprint, type=Plan), Writer(job, link)
    calendars, uid = Calendars(link), uid_of(job)
    url = member(plan.calendar, f"{uid}.ics")

    def make(item: Item | None) -> Draft:
        if item:
            raise ToolError(f"This event is already there, as id {calendars.id_of(url)}.")
        _require_new(calendars, plan, writer.zone, url)
        event = new_event(uid, plan.edit, writer.zone)
        event.stamp([event.first], job.local_now, writer.witness(MAIN), step=0)
        # Nothing of the account but a calendar's name may reach the model from here.
        facts = details(event, event.first) | {"Organiser": "", "Notes": ""}
        facts |= {"Id": str(calendars.id_of(url)), "Notice": plan.audience.notice(event)}
        facts["Warning"] = past_warning(plan.edit, job.local_now)
        return Draft(event, f"Added to the calendar {plan.name!r}.\n{listed(facts)}")

    return writer.result(writer.write(MAIN, url, plan.audience, make))


def lookup(args: Create, job: Job, link: Link) -> Finding:
    """After a restore there may be no mark of it. Its UID still tells."""
    if job.marks or not job.fingerprint:
        return once.lookup(args, job, link)
    plan = msgspec.json.decode(job.fingerprint, type=Plan)
    if Dav(link.http).get(member(plan.calendar, f"{uid_of(job)}.ics")):
        return Finding("happened", f"The event is in the calendar {plan.name!r}.")
    return Finding("unsent", "The event is not in the calendar.")


def uid_of(job: Job) -> str:
    return str(uuid.UUID(job.key))


def _require_new(calendars: Calendars, plan: Plan, zone: ZoneInfo, own: Url | None) -> None:
    title, start = (plan.edit.title or "").casefold(), plan.edit.span[0]
    moment, slack = instant(start, zone), timedelta(days=2)
    for item in calendars.dav.events(plan.calendar, moment - slack, moment + slack):
        if own and place(item.url) == place(own):
            continue
        try:
            found = read_calendar(item.data, moment, moment + timedelta(minutes=1), zone).events
        except InvalidInput:
            continue
        for event in found:
            same = event.summary.casefold() == title and key_of(event.start) == key_of(start)
            if same and event.status != "cancelled":
                raise ToolError(
                    f"The calendar {plan.name!r} already has {plan.edit.title!r} on "
                    f"{moment_words(start, zone)}, so it was not added again. To change that one, "
                    f"use the id {calendars.id_of(item.url, slot_of(event))}."
                )
