"""A typed client of the HTTP API, blocking or async. Only the names in `__all__` are public."""

from errandry.api.shapes import (
    CardItemView,
    CardView,
    DestinationView,
    DraftField,
    Field,
    Happening,
    MadeView,
    Receipt,
    Spent,
    SubtaskView,
    TaskSummary,
    TaskView,
)
from errandry.client._awaited import AsyncClient
from errandry.client._blocking import Client
from errandry.client._errors import TimedOut, Unauthorized, Unreachable
from errandry.core.errors import Conflict, ErrandryError, InvalidInput, NotFound
from errandry.core.grants import Lasts
from errandry.core.limits import Limits, Money
from errandry.core.task import State

__all__ = [
    "AsyncClient",
    "CardItemView",
    "CardView",
    "Client",
    "Conflict",
    "DestinationView",
    "DraftField",
    "ErrandryError",
    "Field",
    "Happening",
    "InvalidInput",
    "Lasts",
    "Limits",
    "MadeView",
    "Money",
    "NotFound",
    "Receipt",
    "Spent",
    "State",
    "SubtaskView",
    "TaskSummary",
    "TaskView",
    "TimedOut",
    "Unauthorized",
    "Unreachable",
]
