"""The JSON of suggestions. Fields are added over time, never renamed or removed."""

from typing import Literal

from msgspec import Struct

from errandry.api.shapes import Moment

Source = Literal["mail", "calendar", "goals"]


class Sources(Struct, forbid_unknown_fields=True):
    """With none, it is all of them."""

    sources: list[Source] = []


class Lookout(Struct):
    """A source that is on, but has no account to look at, has no `routine`."""

    source: Source
    routine: str | None
    title: str
    trouble: str


class Suggestion(Struct):
    """One that was `answered` got a reply in a chat. `task` is the one that accepting started."""

    id: str
    source: Source
    text: str
    reason: str
    status: Literal["open", "accepted", "dismissed", "answered"]
    made_at: Moment
    task: str | None
