"""Making routines in a host that runs in the test's process, and reading what came of them."""

import json

from errandry.core.routines.events import Probe
from errandry.core.routines.routine import Terms
from errandry.core.timing import Every, Timing

HOUR, DAY = 3600, 86400


def every(host, seconds, first_in=60, **more):
    return Timing(Every(seconds, int(host.ledger.now()) + first_in), "UTC", **more)


def probe(name, **arguments):
    return Probe(name, json.dumps(arguments))


def make(host, kind, timing, title="Stretch", given=None, **terms):
    """`given` holds the routine's needs, labels and limits."""
    made, events = host.routines.making(Terms(kind, title, timing, **terms), "main", **given or {})
    host.ledger.arrange(*events)
    return made.id


def told(host):
    """The notices so far, oldest first."""
    notices = sorted(host.ledger.notices.all(), key=lambda notice: notice.made_at)
    return [(notice.topic, notice.words.quote) for notice in notices]


def history(host, routine, kind):
    return [event for _, event in host.ledger.routines.history(routine) if isinstance(event, kind)]
