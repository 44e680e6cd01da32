"""A goal: its events, and their fold."""

from typing import Literal, Self, assert_never

from msgspec import Struct
from msgspec.structs import replace

from errandry.core.errors import Conflict
from errandry.core.events import Event


class Set(Event, frozen=True, tag="goal_set"):
    id: str
    chat: str


class Ended(Event, frozen=True, tag="goal_ended"):
    id: str


GoalEvent = Set | Ended


class Goal(Struct, frozen=True, omit_defaults=True):
    id: str
    chat: str
    made_at: float
    status: Literal["active", "ended"] = "active"

    @classmethod
    def begin(cls, at: float, event: GoalEvent) -> Self:
        if not isinstance(event, Set):
            raise Conflict(f"There is no goal {event.id}.")
        return cls(event.id, event.chat, at)

    @property
    def due_at(self) -> None:
        return None

    def after(self, at: float, event: GoalEvent) -> Self:
        match event:
            case Set():
                raise Conflict(f"Goal {self.id} exists already.")
            case Ended():
                return replace(self, status="ended")
            case _:
                assert_never(event)
