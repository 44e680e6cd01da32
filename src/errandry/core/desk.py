"""What a tool's host function is handed: `def work(args, desk)`."""

from collections.abc import Sequence
from typing import Any, Protocol

from errandry.core.limits import Limits
from errandry.core.routine import Routine, Terms
from errandry.core.tool import Tool


class RoutineDesk(Protocol):
    """A task takes on the labels of the routines that it sees, and they take on its labels."""

    def all(self) -> Sequence[Routine]:
        """Those that have not ended."""

    def get(self, routine: str) -> Routine: ...

    def add(self, terms: Terms, serves: str = "") -> Routine:
        """It gets the task's chat, limits and the owner's words, and the needs of this call.

        Its probe may name no URL but those of this call. A run may add only a reminder for once.
        """

    def change(self, routine: str, terms: Terms) -> Routine:
        """The errand and the probe must stay, since grants were given for those."""

    def pause(self, routine: str) -> None: ...

    def resume(self, routine: str) -> None: ...

    def end(self, routine: str) -> None: ...


class Desk(Protocol):
    """Changes commit with the function's result, and not at all if it raises."""

    @property
    def now(self) -> float: ...

    @property
    def zone(self) -> str: ...

    @property
    def fingerprint(self) -> str:
        """That of this call's preview."""

    @property
    def routines(self) -> RoutineDesk: ...

    @property
    def tools(self) -> Sequence[Tool[Any]]: ...

    @property
    def page_size(self) -> int:
        """How many characters of a result the model is shown at once."""

    def folders(self) -> Sequence[str]:
        """The names of the lasting folders. The task takes on their labels."""

    def load(self, names: Sequence[str]) -> None:
        """Show these tools to the model from now on."""

    def ask(self, question: str) -> None:
        """Put a question to the owner, and wait for the answer."""

    def narrow(self, limits: Limits) -> Limits:
        """Add limits to the task, and return those now in force."""

    def result(self, handle: str) -> str:
        """The whole text of an earlier result of this task."""

    def stop(self, handle: str) -> None:
        """End a background command of this task."""
