"""What a routine looks at, as the owner and the model name it, and the probe that this comes to."""

from typing import Literal, NamedTuple, Self

import msgspec
from msgspec import Struct

from errandry.core.errors import InvalidInput
from errandry.core.http import Url
from errandry.core.routines.events import Probe

Web = Literal["price", "stock", "text", "json", "feed"]
Arrival = Literal["mail", "event", "calendar", "file"]
What = Literal[Web, "command", Arrival]


class Way(NamedTuple):
    """A probe, the arguments that it `needs` and `takes` besides, and its usual pace."""

    probe: str
    needs: tuple[str, ...]
    takes: tuple[str, ...]
    usually: str
    words: str


WAYS: dict[What, Way] = {
    "price": Way("page_price", ("url",), ("browser",), "every hour", "the price at {url}"),
    "stock": Way("page_stock", ("url",), ("browser",), "every hour", "the stock at {url}"),
    "text": Way("page_text", ("url",), ("near", "browser"), "every hour", "the text at {url}"),
    "json": Way("json_value", ("url", "path"), (), "every hour", "the value {path} at {url}"),
    "feed": Way("feed_entries", ("url",), (), "every hour", "new entries at {url}"),
    "command": Way("command_output", ("command",), (), "every hour", "the output of `{command}`"),
    "mail": Way(
        "mail_arrivals", (), ("sender", "subject", "account"), "every 15 minutes", "new mail"
    ),
    "event": Way(
        "coming_events", (), ("words", "minutes", "account"), "every 15 minutes", "coming events"
    ),
    "calendar": Way(
        "calendar_changes", (), ("days", "account"), "every 15 minutes", "changes in the calendar"
    ),
    "file": Way("new_files", ("folder",), ("pattern",), "every 2 minutes", "new files in {folder}"),
}
_ANY_NAME = ("pattern", "*")
_DETAILS = {
    "near": 'near "{}"',
    "browser": "in a browser",
    "sender": "from {}",
    "subject": 'with "{}" in the subject',
    "words": 'with "{}"',
    "minutes": "{} minutes ahead",
    "days": "within {} days",
    "pattern": "named {}",
    "account": "in the account {}",
}


class Source(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Each `what` takes some of the other fields. In an edit, the rest stay, and "" clears."""

    what: What | None = None
    url: str | None = None
    near: str | None = None
    path: str | None = None
    command: str | None = None
    account: str | None = None
    sender: str | None = None
    subject: str | None = None
    words: str | None = None
    minutes: int | None = None
    days: int | None = None
    folder: str | None = None
    pattern: str | None = None
    browser: bool | None = None

    @classmethod
    def of(cls, probe: Probe | None) -> Self | None:
        """None too for a probe that the owner has no name for."""
        what = next((key for key, way in WAYS.items() if probe and way.probe == probe.name), None)
        if probe is None or what is None:
            return None
        stored, way = msgspec.json.decode(probe.arguments), WAYS[what]
        given = {key: stored[key] for key in way.needs + way.takes if stored.get(key, "") != ""}
        return cls(what, **given)

    @property
    def way(self) -> Way:
        if self.what is None:
            raise InvalidInput(f"Say what to look at: one of {', '.join(WAYS)}.")
        return WAYS[self.what]

    def over(self, old: "Source | None") -> "Source":
        """The old one with these changes. Another `what` keeps only the fields that it takes."""
        if old is None:
            return self
        way = WAYS[self.what] if self.what else old.way
        kept = {key: getattr(old, key) for key in way.needs + way.takes}
        return Source(**{"what": old.what, **kept, **msgspec.to_builtins(self)})

    def probe(self) -> Probe:
        way, given = self.way, self._given()
        if stray := [key for key in given if key not in way.needs + way.takes]:
            takes = ", ".join(f"`{key}`" for key in way.needs + way.takes)
            raise InvalidInput(f"`{stray[0]}` is no use for {self.what}, which takes: {takes}.")
        if missing := [key for key in way.needs if key not in given]:
            raise InvalidInput(f"To look at {self.what}, give its `{missing[0]}`.")
        if self.url:
            given["url"] = str(Url.typed(self.url.strip()))
        if self.folder and not self.folder.startswith("/"):
            given["folder"] = f"/shared/{self.folder}"
        return Probe(way.probe, msgspec.json.encode(given).decode())

    def __str__(self) -> str:
        """Such as "new mail, from ann@school.example"."""
        given = {key: value for key, value in self._given().items() if (key, value) != _ANY_NAME}
        details = [words.format(given[key]) for key, words in _DETAILS.items() if key in given]
        return ", ".join([self.way.words.format_map(given), *details])

    def _given(self) -> dict[str, str | int]:
        fields = (pair for pair in msgspec.to_builtins(self).items() if pair[1] is not False)
        return {key: value for key, value in fields if key != "what" and str(value).strip()}
