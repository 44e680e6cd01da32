"""Trying a new account, and naming the calendars of each."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from errandry.core.accounts import Checked, Link
from errandry.core.errors import ToolError
from errandry.core.http import Url
from errandry.core.tool import Job, Result
from errandry.formats.calendar.agenda import read_calendar
from errandry.formats.dav import CALENDARS, Dav
from errandry.tools.calendar.calendars import Calendars, final
from errandry.tools.calendar.spec import Listing


@final()
def check(job: Job, link: Link) -> Checked:
    if link.account.feed:
        now = job.local_now
        agenda = read_calendar(link.feed(), now, now + timedelta(days=30), ZoneInfo(job.zone))
        named = f" {agenda.name!r}" if agenda.name else ""
        return Checked(link.account, f"Feed{named}. Events in 30 days: {len(agenda.events):,}")
    home = Dav(link.http).discover(Url.parse(link.account.dav), CALENDARS)
    names = ", ".join(each.name for each in Calendars(link, home).all)
    account = replace(link.account, dav=str(home))
    return Checked(account, f"Calendars: {names}" if names else "No calendars yet")


def work(args: Listing, job: Job, link: Link) -> Result:
    account = link.account
    if account.feed:
        return Result(f"- {account.name!r} (a feed, read-only)")
    lines = [
        f"- {each.name!r} (account {account.name}"
        f"{'' if each.writable and not account.read_only else ', read-only'})"
        for each in Calendars(link).all
    ]
    return Result("\n".join(lines) or f"The account {account.name} has no calendars.")


def gather(args: Listing, job: Job) -> Result:
    text = "\n".join(
        f"Could not read {part.account}: {' '.join(part.text.split())}"
        if part.failed
        else part.text
        for part in job.parts
    )
    if all(part.failed for part in job.parts):
        raise ToolError(text)
    return Result(text)
