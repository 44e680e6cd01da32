"""What pruning is asked, and what it and an export answer."""

from typing import Annotated

from msgspec import Meta, Struct

from errandry.api.shapes import Moment

MAX_DAYS = 36_500


class Prune(Struct, forbid_unknown_fields=True):
    """Without `days`, the setting keep_days counts. To `compact` holds the host while it lasts."""

    days: Annotated[int, Meta(ge=1, le=MAX_DAYS)] | None = None
    dry_run: bool = False
    compact: bool = False


class Pruned(Struct):
    """`text_bytes` leaves out the files. `kept` counts the old tasks that stay, by the reason."""

    before: Moment
    tasks: int
    notices: int
    text_bytes: int
    kept: dict[str, int]
    dry_run: bool


class Exported(Struct):
    """`left_out` counts the links and the other things that left-out.jsonl names."""

    folder: str
    events: int = 0
    chats: int = 0
    memories: int = 0
    receipts: int = 0
    skills: int = 0
    artifacts: int = 0
    files: int = 0
    left_out: int = 0
