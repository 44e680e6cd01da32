"""What the routine tools take, and the terms that each call asks for."""

from abc import abstractmethod
from typing import Annotated, Literal

from msgspec import Meta, Struct

from errandry.core.errors import InvalidInput
from errandry.core.routines.allowances import Allowances
from errandry.core.routines.conditions import Wanted
from errandry.core.routines.events import Kind, Missed, Probe, Terms
from errandry.core.routines.reading import Condition
from errandry.core.routines.sources import Arrival, Source, Web
from errandry.core.routines.times import TimeWords
from errandry.core.tool import Need

When = Annotated[str, Meta(description="In the owner's words, such as Friday 3pm or weekdays at 9")]
OnlyIf = Annotated[
    str,
    Meta(
        description="A shell command: exit 0 goes on, 1 skips. Sees /folders, /shared, /artifacts"
    ),
]
Bound = Annotated[str | float, Meta(description="Such as 600 or 600 EUR")]
Until = Annotated[str, Meta(description="An end or a length, such as Friday or 7 days")]
OnNews = Annotated[str, Meta(description="What to do on news. Leave out to just tell the owner")]


class Remind(Struct, frozen=True, forbid_unknown_fields=True):
    text: Annotated[str, Meta(description="What the owner is to be told")]
    when: When
    only_if: OnlyIf = ""

    def terms(self) -> Terms:
        return Terms("schedule", self.text, probe=_if(self.only_if))

    def times(self) -> TimeWords:
        return TimeWords(_needed(self.when, "when"))

    def needs(self) -> tuple[Need, ...]:
        return ()


class _Running(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What may have an errand, and so may need leave for it."""

    title: str = ""
    sites: Annotated[tuple[str, ...], Meta(description="Sites that the errand will read")] = ()
    mail_to: Annotated[tuple[str, ...], Meta(description="Addresses that it will mail")] = ()
    edit_calendar: bool = False
    account: Annotated[str, Meta(description="Only if several fit: mail:NAME, calendar:NAME")] = ""

    @abstractmethod
    def terms(self) -> Terms: ...

    def needs(self) -> tuple[Need, ...]:
        accounts = self._account("mail"), self._account("calendar")
        return Allowances(self.sites, self.mail_to, self.edit_calendar, *accounts).needs(
            self.terms()
        )

    def _account(self, service: str) -> str:
        """A bare name is for the service that the call is mostly about."""
        names = [name.strip() for name in self.account.split(",")]
        bare = [name for name in names if not name.startswith(("mail:", "calendar:"))]
        fitting = [name for name in names if name.startswith(f"{service}:")]
        return next(iter(fitting + bare * (service == self._service())), "")

    def _service(self) -> str:
        return "mail" if self.mail_to else "calendar"


class Schedule(_Running, frozen=True):
    errand: Annotated[str, Meta(description="What to do each time, in full, without the when")]
    when: When
    only_if: OnlyIf = ""
    missed: Annotated[Missed, Meta(description="If the machine was off: run once, or skip")] = (
        "once"
    )

    def terms(self) -> Terms:
        errand, probe = _needed(self.errand, "errand"), _if(self.only_if)
        return Terms("schedule", self.title, errand=errand, probe=probe, missed=self.missed)

    def times(self) -> TimeWords:
        return TimeWords(_needed(self.when, "when"))


class _Looking(_Running, frozen=True, kw_only=True):
    how_often: Annotated[str, Meta(description="Only if the owner said, such as every day")] = ""
    until: Until = ""
    errand: OnNews = ""

    @abstractmethod
    def source(self) -> Source: ...

    def times(self) -> TimeWords:
        often = self.how_often.strip() or self.source().way.usually
        return TimeWords(often, end=self.until, repeats=True)

    def _terms(self, kind: Kind, condition: Condition) -> Terms:
        probe = self.source().probe()
        return Terms(kind, self.title, errand=self.errand.strip(), probe=probe, condition=condition)


class _Watching(_Looking, frozen=True, kw_only=True):
    below: Bound = ""
    above: Bound = ""
    contains: Annotated[str, Meta(description="Exact words, such as Size M: in stock")] = ""
    lacks: str = ""

    def terms(self) -> Terms:
        wanted = Wanted(self.below, self.above, contains=self.contains, lacks=self.lacks)
        return self._terms("watch", wanted.over(Condition(), self.source().what == "price"))


class WatchPage(_Watching, frozen=True):
    url: str
    what: Web
    near: Annotated[
        str, Meta(description="For text: watch only the 7 lines around these words")
    ] = ""
    path: Annotated[str, Meta(description="For json: such as items.0.price")] = ""
    browser: Annotated[bool, Meta(description="Only if the page needs its scripts run")] = False

    def source(self) -> Source:
        return Source(self.what, self.url, self.near, self.path, browser=self.browser)


class WatchCommand(_Watching, frozen=True):
    command: str

    def source(self) -> Source:
        return Source("command", command=self.command)


class Trigger(_Looking, frozen=True):
    on: Arrival
    sender: Annotated[str, Meta(description="For mail")] = ""
    words: Annotated[str, Meta(description="In the mail's subject, or in the event")] = ""
    minutes: Annotated[int, Meta(description="For event: how long before it")] = 0
    folder: Annotated[str, Meta(description="For file: /shared/NAME")] = ""
    pattern: Annotated[str, Meta(description="For file: such as *.pdf")] = ""

    def source(self) -> Source:
        mail = self.on == "mail"
        return Source(
            self.on,
            account=self._account(self._service()) * (self.on != "file"),
            sender=self.sender,
            subject=self.words * mail,
            words=self.words * (not mail),
            minutes=self.minutes or None,
            folder=self.folder,
            pattern=self.pattern,
        )

    def terms(self) -> Terms:
        return self._terms("trigger", Condition())

    def _service(self) -> str:
        if self.on == "file":
            return _Running._service(self)
        return "mail" if self.on == "mail" else "calendar"


New = Remind | Schedule | WatchPage | WatchCommand | Trigger


class Listing(Struct, frozen=True, forbid_unknown_fields=True):
    id: Annotated[str, Meta(description="To see only this one, with its evidence")] = ""


class Change(Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    action: Literal["change", "pause", "resume", "end"]
    when: Annotated[str, Meta(description="Its new time, or how often to check")] = ""
    until: Until = ""
    title: Annotated[str, Meta(description="A reminder's title is its text")] = ""
    below: Bound = ""
    above: Bound = ""
    contains: str = ""
    lacks: str = ""

    def times(self) -> TimeWords:
        return TimeWords(self.when, end=self.until)

    def wanted(self) -> Wanted:
        given = {name: getattr(self, name) for name in ("below", "above", "contains", "lacks")}
        return Wanted(**{k: "" if v == "none" else v for k, v in given.items() if v != ""})

    @property
    def changes(self) -> bool:
        return bool(self.when or self.until or self.title.strip()) or self.wanted() != Wanted()


def bare_id(text: str) -> str:
    """Models copy the word before it too."""
    return text.strip(" []`").rpartition(" ")[2]


def _if(command: str) -> Probe | None:
    return Source("command", command=command).probe() if command.strip() else None


def _needed(text: str, name: str) -> str:
    if not text.strip():
        raise InvalidInput(f"`{name}` is empty. Give it in the owner's words.")
    return text.strip()
