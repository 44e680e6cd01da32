"""Reading a call's words about time, in a cell, before it is judged."""

import msgspec
from msgspec.structs import replace

from errandry.core.routines.terms import completed
from errandry.core.routines.words import facts
from errandry.core.tool import Action, Job, Preview
from errandry.formats.when.times import read_times
from errandry.tools.routines.arguments import Change, New
from errandry.tools.routines.spec import summary


def preview_new(args: New, job: Job) -> Preview:
    """The fingerprint is the whole terms, so that what is set up is what the card showed."""
    timing = read_times(args.times(), job.local_now).over(None, job.now)
    terms = completed(replace(args.terms(), timing=timing), job.now)
    action = Action(summary(terms), content=facts(terms))
    return Preview("", msgspec.json.encode(terms).decode(), action=action)


def preview_change(args: Change, job: Job) -> Preview:
    return Preview("", msgspec.json.encode(read_times(args.times(), job.local_now)).decode())
