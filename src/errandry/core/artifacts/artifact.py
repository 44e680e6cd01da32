"""An artifact's events, and their fold. The fold holds only the latest version."""

from collections.abc import Iterable
from typing import Literal, Self, assert_never

from msgspec import Struct
from msgspec.structs import replace

from errandry.core.artifacts.drafts import KIND_WORDS, Item, Kind, Test
from errandry.core.errors import Conflict
from errandry.core.events import FORGOTTEN, Event
from errandry.core.labels import CLEAN, Labels
from errandry.core.quoting import named

Verification = Literal["verified", "failed", "unchecked"]


class Edition(Struct, frozen=True, omit_defaults=True):
    """`inputs` are the calls whose results the task had, and `receipts` what it had done outside.

    Both are (operation, summary). The rest is as in the Draft.
    """

    title: str
    file: str = ""
    size: int = 0
    sha256: str = ""
    summary: str = ""
    inputs: tuple[tuple[str, str], ...] = ()
    receipts: tuple[tuple[str, str], ...] = ()
    items: tuple[Item, ...] = ()
    data: tuple[str, ...] = ()
    feeds: tuple[str, ...] = ()


class Published(Event, frozen=True, tag="artifact_published"):
    """Version `number` was made by the operation `op`, a call of `tool`."""

    id: str
    number: int
    form: Kind
    chat: str
    op: str
    tool: str
    labels: Labels = CLEAN
    body: Edition | None = None


class Verified(Event, frozen=True, tag="artifact_verified"):
    """Only a checker's cell gives rise to this. It has drawn so many `pictures` of pages."""

    id: str
    number: int
    verification: Verification
    pictures: int = 0
    body: tuple[Test, ...] | None = None


class Ticked(Event, frozen=True, tag="artifact_ticked"):
    """By the `task`, or else by the owner. Ticks can spell a message, so they have `labels`."""

    id: str
    item: str
    done: bool
    task: str = ""
    labels: Labels = CLEAN


class Removed(Event, frozen=True, tag="artifact_removed"):
    id: str


ArtifactEvent = Published | Verified | Ticked | Removed


def verification_of(tests: Iterable[Test]) -> Verification:
    outcomes = {test.passed for test in tests}
    return "failed" if False in outcomes else "verified" if outcomes == {True} else "unchecked"


class Version(Struct, frozen=True, omit_defaults=True):
    number: int
    kind: Kind
    at: float
    op: str
    tool: str
    edition: Edition
    verification: Verification = "unchecked"
    tests: tuple[Test, ...] = ()
    pictures: int = 0

    @classmethod
    def of(cls, at: float, event: Published) -> Self:
        edition = event.body or Edition(FORGOTTEN)
        return cls(event.number, event.form, at, event.op, event.tool, edition)

    def checked(self, event: Verified) -> Self:
        tests, pictures = event.body or (), event.pictures
        return replace(self, verification=event.verification, tests=tests, pictures=pictures)


class Artifact(Struct, frozen=True, omit_defaults=True):
    """Its labels are those of all its versions and ticks. `ticked` has the keys of items done."""

    id: str
    chat: str
    latest: Version
    labels: Labels = CLEAN
    ticked: frozenset[str] = frozenset()
    status: Literal["kept", "removed"] = "kept"

    @classmethod
    def begin(cls, at: float, event: ArtifactEvent) -> Self:
        if not isinstance(event, Published) or event.number != 1:
            raise Conflict(f"There is no artifact {event.id}.")
        first = Version.of(at, event)
        return cls(event.id, event.chat, first, event.labels, _done_in(first))

    @property
    def made_at(self) -> float:
        """That of its latest version, which is what lists are ordered by."""
        return self.latest.at

    @property
    def due_at(self) -> None:
        return None

    @property
    def name(self) -> str:
        """Such as: the checklist “Groceries”."""
        return f"the {KIND_WORDS[self.latest.kind]} {named(self.latest.edition.title, 80)}"

    @property
    def items(self) -> tuple[Item, ...]:
        items = self.latest.edition.items
        return tuple(replace(item, done=item.key in self.ticked) for item in items)

    def after(self, at: float, event: ArtifactEvent) -> Self:
        if self.status == "removed":
            raise Conflict(f"Artifact {self.id} was removed.")
        match event:
            case Published():
                return self._published(at, event)
            case Verified():
                if event.number != self.latest.number:
                    raise Conflict(f"Artifact {self.id} has a newer version by now.")
                return replace(self, latest=self.latest.checked(event))
            case Ticked():
                ticked = self.ticked | {event.item} if event.done else self.ticked - {event.item}
                if ticked == self.ticked:
                    return self
                return replace(self, ticked=ticked, labels=self.labels | event.labels)
            case Removed():
                blank = replace(self.latest, edition=Edition(""), tests=())
                return replace(self, latest=blank, ticked=frozenset(), status="removed")
            case _:
                assert_never(event)

    def _published(self, at: float, event: Published) -> Self:
        if event.number != self.latest.number + 1:
            raise Conflict(f"Artifact {self.id} is at version {self.latest.number}.")
        latest = Version.of(at, event)
        # A version can tick an item but not untick it, since its maker may not have seen the tick.
        keys = {item.key for item in latest.edition.items}
        ticked = (self.ticked & keys) | (_done_in(latest) - _done_in(self.latest))
        return replace(self, latest=latest, labels=self.labels | event.labels, ticked=ticked)


def _done_in(version: Version) -> frozenset[str]:
    return frozenset(item.key for item in version.edition.items if item.done)
