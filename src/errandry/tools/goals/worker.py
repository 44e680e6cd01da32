"""Reading a goal's times from words, in a cell. The timing is the preview's fingerprint."""

import msgspec

from errandry.core.errors import InvalidInput
from errandry.core.timing import Once
from errandry.core.timing_words import in_words
from errandry.core.tool import Job, Preview
from errandry.formats.when.schedule import read_timing
from errandry.tools.goals.spec import Set, Step

_NOW = ("", "now", "right now", "at once", "immediately", "asap")


def reviews(args: Set, job: Job) -> Preview:
    timing = read_timing(args.when, job.local_now)
    if isinstance(timing.rule, Once):
        raise InvalidInput("`review` must repeat, as in 'every Sunday'. Put a deadline in `aim`.")
    return Preview(f"Reviewed now, and {in_words(timing)}.", msgspec.json.encode(timing).decode())


def step(args: Step, job: Job) -> Preview:
    timing = None if args.when.strip().lower() in _NOW else read_timing(args.when, job.local_now)
    return Preview("", msgspec.json.encode(timing).decode())
