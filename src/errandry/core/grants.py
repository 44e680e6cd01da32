"""A grant: the owner's yes, given ahead of time."""

from collections.abc import Container
from enum import StrEnum

from msgspec import Struct

from errandry.core.tool import Effect, Need

ANY_SOURCE = "*"
REQUEST_TOOL = "web_request"  # what a grant names for the requests that a command makes
SITE_READERS = ("web_fetch", REQUEST_TOOL)  # Leave to read a site is for both.


class Lasts(StrEnum):
    ONCE = "once"
    TASK = "task"
    CHAT = "chat"
    UNTIL = "until"
    ALWAYS = "always"


class Scope(Struct, frozen=True):
    """One tool and effect, on one account, to one destination, with these private sources.

    A card's wider grant is `also` for other tools.
    """

    tool: str
    effect: Effect
    destination: str
    account: str = ""
    sources: frozenset[str] = frozenset()
    also: tuple[str, ...] = ()

    @classmethod
    def of(cls, need: Need) -> "Scope":
        return cls(need.tool, need.effect, need.destination, need.account, frozenset({ANY_SOURCE}))

    def covers(self, wanted: "Scope") -> bool:
        return (
            wanted.tool in (self.tool, *self.also)
            and self.effect == wanted.effect
            and (self.account, self.destination) == (wanted.account, wanted.destination)
            and (ANY_SOURCE in self.sources or wanted.sources <= self.sources)
        )


class Grant(Struct, frozen=True):
    """`within` is the task, routine or chat that it is tied to. `until` is in epoch seconds."""

    id: str
    scope: Scope
    lasts: Lasts
    within: str = ""
    until: float | None = None

    def holds(self, lineage: Container[str], chat: str, now: float) -> bool:
        """`lineage` is a task, and for a run also its routine and what that serves."""
        match self.lasts:
            case Lasts.TASK:
                return self.within in lineage
            case Lasts.CHAT:
                return self.within == chat
            case Lasts.UNTIL:
                return self.until is not None and now < self.until
            case Lasts.ONCE | Lasts.ALWAYS:
                return True
