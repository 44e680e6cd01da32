"""What previewing a schedule takes and gives."""

from msgspec import Struct

from errandry.core.routines.times import TimeWords

MAX_PREVIEW = 1000
USUAL_PREVIEW = 5


class PreviewRequest(Struct, forbid_unknown_fields=True):
    """`when` is cron or words, and `after` an ISO time. By default: the owner's zone, and now."""

    when: str
    tz: str = ""
    after: str = ""
    count: int = USUAL_PREVIEW


class SchedulePreview(Struct):
    """How the words were understood, and the next slots as ISO times with offsets."""

    meaning: str
    slots: list[str]


class TimingOrder(Struct, frozen=True):
    """What the host hands to the cell that reads the words."""

    words: TimeWords
    zone: str
    now: float
