"""Times, amounts and Errandry's own sentences, as the templates show them."""

import datetime as dt
import re
from collections.abc import Callable
from decimal import Decimal

import jinja2
from markupsafe import Markup, escape

from errandry.api.shapes import GrantView
from errandry.core.artifacts.drafts import KIND_WORDS, Kind
from errandry.core.notices.wording import without_commands
from errandry.core.plurals import counted
from errandry.core.quoting import HIDDEN
from errandry.core.tool import Effect
from errandry.web.navigation import section_of

_SPANS = (("day", 86400), ("hour", 3600), ("minute", 60))
_SOURCES = {
    "file": "the file {}",
    "share": "the folder {}",
    "secret": "what {} unlocks",
    "memory": "memories",
    "chats": "past chats",
    "site": "your account at {}",
    "mcp": "the MCP server {}",
    "connector": "the connector {}",
}
_PAGES = {
    "setup": "/settings/models",
    "secrets set": "/settings/secrets",
    "config set daily": "/settings/budgets",
    "network allow": "/settings/grants",
    "skills": "/settings/skills",
    "mcp": "/settings/extensions",
    "connectors": "/settings/extensions",
    "connect": "/settings/accounts",
    "channel": "/settings/channels",
    "logins": "/settings/logins",
    "wallet": "/settings/wallet",
    "memory accept": "/settings/memory",
}
# What each tool does, and the word that leads on to its destination.
_DEEDS = {
    "browser": ("Open pages, type, sign in and take steps", "on"),
    "browser_submit": ("Submit forms in the browser", "on"),
    "calendar_change": ("Change events", "with the guest"),
    "calendar_create": ("Add events", "and invite"),
    "calendar_delete": ("Delete events", "with the guest"),
    "mail_forward": ("Forward mail", "to"),
    "mail_move": ("Move mail", "to"),
    "mail_reply": ("Reply to mail", "to"),
    "mail_send": ("Send mail", "to"),
    "mail_trash": ("Put mail in the trash", "at"),
    "share_apply": ("Apply changes to your files", "in"),
    "web_fetch": ("Read pages", "on"),
    "web_request": ("Let commands send data", "to"),
    "web_send": ("Send data", "to"),
}
_VERBS = {"run": "open", "Run": "Open", "with": "in", "after": "after a change in"}


class Times:
    """`now` gives the time in the owner's zone."""

    def __init__(self, now: Callable[[], dt.datetime]) -> None:
        self._now = now

    def day(self, at: dt.datetime) -> str:
        now = self._now()
        at = at.astimezone(now.tzinfo)
        near = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((at.date() - now.date()).days)
        return near or f"{at:%a} {at.day} {at:%b}" + f" {at.year}" * (at.year != now.year)

    def from_now(self, hours: int) -> str:
        """As the API takes it."""
        at = self._now().astimezone(dt.UTC) + dt.timedelta(hours=hours)
        return at.replace(second=0, microsecond=0).isoformat()

    def clock(self, at: dt.datetime) -> str:
        return f"{at.astimezone(self._now().tzinfo):%H:%M}"

    def when(self, at: dt.datetime) -> Markup:
        """Such as "today at 14:05"."""
        return _time(at, f"{self.day(at)} at {self.clock(at)}")

    def ago(self, at: dt.datetime) -> Markup:
        """Such as "5 minutes ago" or "in 2 days"."""
        seconds = at.timestamp() - self._now().timestamp()
        for unit, length in _SPANS:
            if abs(seconds) >= length:
                span = counted(round(abs(seconds) / length), unit)
                return _time(at, f"in {span}" if seconds > 0 else f"{span} ago")
        return _time(at, "in a moment" if seconds > 1 else "just now")


def dollars(amount: Decimal) -> str:
    return "under $0.01" if 0 < amount < Decimal("0.005") else f"${amount:,.2f}"


def size(count: int) -> str:
    if count < 1000:
        return counted(count, "byte")
    return f"{count / 1e3:.0f} KB" if count < 999_500 else f"{count / 1e6:,.1f} MB"


def kind_name(kind: Kind) -> str:
    words = KIND_WORDS[kind]
    return words[0].upper() + words[1:]


def source(label: str) -> str:
    """A private source, such as mail:sam@example.org, in words."""
    kind, _, name = label.partition(":")
    return _SOURCES.get(kind, f"your {kind} ({{}})" if name else kind).replace("{}", name)


def deed(grant: GrantView) -> str:
    """What a grant allows."""
    if grant.wider:
        return grant.wider[0].upper() + grant.wider[1:]
    what, joint = _DEEDS.get(grant.tool, (f"Use {grant.tool.replace('_', ' ')}", "on"))
    if (grant.tool, grant.effect) == ("web_request", Effect.VISIT):
        what, joint = "Let commands read", "from"
    where = f" {joint} {grant.destination}" if grant.destination else ""
    return what + where + (f", using {source(grant.account)}" if grant.account else "")


def ticks(sentence: str) -> Markup:
    """One of Errandry's messages. A command in backticks becomes a link, if a page does its job."""

    def link(found: re.Match[str]) -> str:
        verb, command = found[1], found[2]
        path = next((_PAGES[start] for start in _PAGES if command.startswith(start)), "")
        if not path:
            return found[0]
        return f'{_VERBS.get(verb, verb)} <a href="{path}">Settings › {section_of(path).title}</a>'

    linked = re.sub(r"(\w+) `errandry ([^`\n]+)`", link, str(escape(sentence)))
    return Markup(re.sub("`([^`\n]+)`", r"<code>\1</code>", linked))


def exact(text: str) -> Markup:
    """Text on a card, with each character that would not show spelled out."""
    spelled = HIDDEN.sub(lambda found: f"<mark>U+{ord(found[0]):04X}</mark>", str(escape(text)))
    return Markup(spelled)


def _time(at: dt.datetime, words: str) -> Markup:
    return Markup('<time datetime="{}">{}</time>').format(at.isoformat(timespec="seconds"), words)


def filters(now: Callable[[], dt.datetime]) -> dict[str, Callable[..., str]]:
    times = Times(now)
    timed: list[Callable[..., str]] = [
        times.day,
        times.clock,
        times.when,
        times.ago,
        times.from_now,
    ]
    plain: list[Callable[..., str]] = [counted, dollars, source, ticks, exact, without_commands]
    plain += [size, kind_name, deed]
    afresh = {one.__name__: _at_each_drawing(one) for one in timed}
    return afresh | {one.__name__: one for one in plain}


def _at_each_drawing(function: Callable[..., str]) -> Callable[..., str]:
    """Jinja applies any other filter to a constant just once, when it compiles the template."""
    return jinja2.pass_context(lambda _, *args, **named: function(*args, **named))
