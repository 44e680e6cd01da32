"""Reading a call's words about time, in a cell, before it is judged."""

from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from errandry.core.routines.terms import completed
from errandry.core.routines.times import Times
from errandry.core.routines.words import facts
from errandry.core.tool import Action, Job, Preview
from errandry.formats.when.times import read_times
from errandry.tools.routines.arguments import Change, New
from errandry.tools.routines.spec import summary


def preview_new(args: New, job: Job) -> Preview:
    """The fingerprint is the whole terms, so that what is set up is what the card showed."""
    timing = _times(args, job).over(None, job.now)
    terms = completed(replace(args.terms(), timing=timing), job.now)
    action = Action(summary(terms), content=facts(terms))
    return Preview("", msgspec.json.encode(terms).decode(), action=action)


def preview_change(args: Change, job: Job) -> Preview:
    return Preview("", msgspec.json.encode(_times(args, job)).decode())


def _times(args: New | Change, job: Job) -> Times:
    return read_times(args.times(), datetime.fromtimestamp(int(job.now), ZoneInfo(job.zone)))
