"""As much of CalDAV and CardDAV as the connectors need, over a function that sends requests."""

import contextlib
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from html import escape
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from msgspec import Struct

from errandry.core.errors import ErrandryError, ToolError
from errandry.core.http import Headers, HttpRequest, HttpResponse, Url, header
from errandry.formats.dav_reply import Entry, accepted, entries, resolve
from errandry.formats.dav_reply import Unavailable as Unavailable
from errandry.formats.text import one_line

MAX_REDIRECTS = 5
MAX_COLLECTIONS = 100
_NAMESPACES = (
    'xmlns:D="DAV:" xmlns:C="urn:ietf:params:xml:ns:caldav" '
    'xmlns:A="urn:ietf:params:xml:ns:carddav"'
)
_STRONG_ETAG = re.compile(r"(?!W/)[ -~]{1,500}")


class Kind(Struct, frozen=True):
    noun: str
    protocol: str
    type: str
    home_set: str


CALENDARS = Kind("calendar", "CalDAV", "calendar", "C:calendar-home-set")
ADDRESS_BOOKS = Kind("address book", "CardDAV", "addressbook", "A:addressbook-home-set")


class Collection(Struct, frozen=True):
    """No `components` means any."""

    url: Url
    name: str
    components: tuple[str, ...]
    writable: bool


class Item(Struct, frozen=True):
    url: Url
    etag: str = ""
    data: bytes = b""


def place(url: Url) -> str:
    """The same for each way in which a server spells the path of one resource."""
    return unquote(url.path).rstrip("/")


def parent(url: Url) -> Url:
    return resolve(url, "./")


def member(collection: Url, name: str) -> Url:
    return resolve(collection, f"{collection.path.rstrip('/')}/{name}")


class Dav:
    def __init__(self, send: Callable[[HttpRequest], HttpResponse]) -> None:
        self._send = send

    def discover(self, given: Url, kind: Kind) -> Url:
        """The collection that holds all of the kind, or `given` if it is itself one of them."""
        known = resolve(given, f"/.well-known/{kind.protocol.lower()}")
        failures: list[ErrandryError] = []
        for url in dict.fromkeys((given, known, resolve(given, "/"))):
            try:
                if home := self._home(url, kind):
                    return home
            except (ToolError, Unavailable) as error:
                failures.append(error)
        for failure in failures:
            if isinstance(failure, Unavailable):
                raise failure
        reasons = "".join(f" {reason}" for reason in dict.fromkeys(map(str, failures)))
        raise ToolError(
            f"Found no {kind.protocol} service at {given}.{reasons} "
            f"Give the {kind.protocol} address from the provider's settings."
        )

    def _home(self, url: Url, kind: Kind) -> Url | None:
        entry = self.about(url, "D:resourcetype", "D:current-user-principal", kind.home_set)
        if entry.all(f"resourcetype/{kind.type}"):
            return entry.url
        home, principal = entry.link(kind.home_set), entry.link("current-user-principal")
        if principal and not home:
            home = self.about(principal, kind.home_set).link(kind.home_set)
        return home or (entry.url if self.collections(entry.url, kind) else None)

    def collections(self, home: Url, kind: Kind) -> list[Collection]:
        wanted = ["D:resourcetype", "D:displayname", "D:current-user-privilege-set"]
        wanted += ["C:supported-calendar-component-set"] * (kind == CALENDARS)
        found = [
            _collection(entry)
            for entry in self._propfind(home, "1", wanted)
            if entry.all(f"resourcetype/{kind.type}")
        ]
        if len(found) > MAX_COLLECTIONS:
            raise ToolError(
                f"The account has over {MAX_COLLECTIONS} {kind.noun}s. Connect the URL of one."
            )
        return sorted(found, key=lambda each: (each.name.casefold(), each.url.path))

    def about(self, url: Url, *names: str) -> Entry:
        """Some properties of one resource. Names begin with D:, C: (CalDAV) or A: (CardDAV)."""
        return next(iter(self._propfind(url, "0", names)), Entry(url, Element("prop")))

    def members(self, collection: Url) -> list[Url]:
        return [
            entry.url
            for entry in self._propfind(collection, "1", ("D:resourcetype", "D:getetag"))
            if place(entry.url) != place(collection) and not entry.all("resourcetype/collection")
        ]

    def events(
        self, calendar: Url, start: datetime, end: datetime, data: bool = True
    ) -> list[Item]:
        """Each resource with an occurrence in the range, whole. Its data may be withheld."""
        first, last = (f"{time.astimezone(UTC):%Y%m%dT%H%M%SZ}" for time in (start, end))
        query = (
            f"<D:prop><D:getetag/>{'<C:calendar-data/>' * data}</D:prop><C:filter>"
            '<C:comp-filter name="VCALENDAR"><C:comp-filter name="VEVENT">'
            f'<C:time-range start="{first}" end="{last}"/>'
            "</C:comp-filter></C:comp-filter></C:filter>"
        )
        found = self._ask("REPORT", calendar, "1", "C:calendar-query", query)
        return [_item(entry, "calendar") for entry in found if place(entry.url) != place(calendar)]

    def schedules(self, calendar: Url) -> bool:
        """Whether the server itself tells guests of changes (RFC 6638)."""
        reply = accepted(self._follow(HttpRequest("OPTIONS", calendar)))
        return any(k == "dav" and "calendar-auto-schedule" in v for k, v in reply.headers)

    def own_addresses(self, home: Url) -> list[str]:
        """The URIs by which the server knows the owner as an organiser or a guest."""
        return self._principal(home, "C:calendar-user-address-set").hrefs(
            "calendar-user-address-set"
        )

    def default_calendar(self, home: Url) -> Url | None:
        """RFC 6638 puts this on the inbox. Servers built on sabre/dav put it on the principal."""
        name = "C:schedule-default-calendar-URL"
        entry = self._principal(home, name, "C:schedule-inbox-URL")
        if not entry.link(name) and (inbox := entry.link("schedule-inbox-URL")):
            with contextlib.suppress(ToolError):
                entry = self.about(inbox, name)
        return entry.link(name)

    def _principal(self, home: Url, *names: str) -> Entry:
        with contextlib.suppress(ToolError):
            if found := self.about(home, "D:current-user-principal").link("current-user-principal"):
                return self.about(found, *names)
        return Entry(home, Element("prop"))

    def sync_token(self, collection: Url) -> str:
        """A name for the collection's present state (RFC 6578), if the server keeps a history."""
        try:
            return self.about(collection, "D:sync-token").text("sync-token")
        except ErrandryError:
            return ""

    def touched(self, url: Url, token: str) -> bool:
        """Whether the history shows a write to the resource, even one that was deleted again."""
        query = (
            f"<D:sync-token>{escape(token)}</D:sync-token><D:sync-level>1</D:sync-level>"
            "<D:prop><D:getetag/></D:prop>"
        )
        try:
            found = self._ask("REPORT", parent(url), "0", "D:sync-collection", query)
        except ToolError:
            return False
        return any(place(entry.url) == place(url) for entry in found)

    def cards_with(self, book: Url, addresses: Sequence[str], fields: Sequence[str]) -> list[Item]:
        """The vCards in which the server finds any of the mail addresses."""
        tests = "".join(
            f'<A:prop-filter name="EMAIL"><A:text-match>{escape(address)}</A:text-match>'
            "</A:prop-filter>"
            for address in addresses
        )
        query = f'{_card_properties(fields)}<A:filter test="anyof">{tests}</A:filter>'
        return _cards(self._ask("REPORT", book, "1", "A:addressbook-query", query))

    def cards_at(self, book: Url, urls: Sequence[Url], fields: Sequence[str]) -> list[Item]:
        hrefs = "".join(f"<D:href>{escape(url.path)}</D:href>" for url in urls)
        query = _card_properties(fields) + hrefs
        return _cards(self._ask("REPORT", book, "0", "A:addressbook-multiget", query))

    def get(self, url: Url) -> Item | None:
        """None if there is no such resource. Its ETag is fit for If-Match, or else empty."""
        reply = self._follow(HttpRequest("GET", url))
        if reply.status in (404, 410):
            return None
        etag = header(accepted(reply).headers, "etag")
        if not _STRONG_ETAG.fullmatch(etag):
            # A proxy that compresses drops or weakens the header. The content is then read again,
            # since an ETag newer than its content would let a write pass over someone's edit.
            etag = self.about(url, "D:getetag").text("getetag")
            reply = accepted(self._follow(HttpRequest("GET", url)))
        if b"BEGIN:V" not in reply.body[:1000].upper():
            raise Unavailable(f"{url.host} sent something else in place of an event.")
        return Item(url, etag if _STRONG_ETAG.fullmatch(etag) else "", reply.body)

    def write(self, url: Url, data: bytes | None, over: Item | None) -> str | None:
        """Store a calendar object, or with None delete it, if the resource is still as `over`.

        Gives None if it is not, or else the new ETag, which is empty if the server names none.
        """
        headers: Headers = (("content-type", "text/calendar; charset=utf-8"),) if data else ()
        if over is None:
            headers += (("if-none-match", "*"),)
        elif over.etag:
            headers += (("if-match", over.etag),)
        else:
            raise ToolError(
                f"{url.host} gives no strong ETag, so a write could destroy someone else's edit."
            )
        reply = self._send(HttpRequest("PUT" if data else "DELETE", url, headers, data or b""))
        if reply.status == 412 or (over and reply.status in (404, 410)):
            return None
        page = accepted(reply).status == 200 and "html" in header(reply.headers, "content-type")
        if page or reply.status not in (200, 201, 204):
            raise Unavailable(f"{url.host} did not confirm the change (HTTP {reply.status}).")
        etag = header(reply.headers, "etag")
        return etag if _STRONG_ETAG.fullmatch(etag) else ""

    def _propfind(self, url: Url, depth: str, names: Sequence[str]) -> list[Entry]:
        wanted = "".join(f"<{name}/>" for name in names)
        return self._ask("PROPFIND", url, depth, "D:propfind", f"<D:prop>{wanted}</D:prop>")

    def _ask(self, method: str, url: Url, depth: str, root: str, inner: str) -> list[Entry]:
        body = f'<?xml version="1.0" encoding="utf-8"?><{root} {_NAMESPACES}>{inner}</{root}>'
        headers = (("content-type", "application/xml; charset=utf-8"), ("depth", depth))
        reply = accepted(self._follow(HttpRequest(method, url, headers, body.encode())))
        if reply.status != 207:
            raise ToolError(f"{reply.url.host} answered as a web page does, not as WebDAV.")
        return entries(reply)

    def _follow(self, request: HttpRequest) -> HttpResponse:
        url = request.url
        for _ in range(MAX_REDIRECTS + 1):
            reply = self._send(HttpRequest(request.method, url, request.headers, request.body))
            location = header(reply.headers, "location")
            if reply.status not in (301, 302, 303, 307, 308) or not location:
                return reply
            url = resolve(url, location)
        raise ToolError(f"{request.url.host} redirected more than {MAX_REDIRECTS} times.")


def _collection(entry: Entry) -> Collection:
    name = entry.text("displayname") or place(entry.url).rpartition("/")[2]
    name = "".join(filter(str.isprintable, one_line(name)))
    components = entry.all("supported-calendar-component-set/comp")
    privileges = entry.all("current-user-privilege-set/privilege")
    held = {each.tag.rpartition("}")[2] for privilege in privileges for each in privilege}
    # Google has no WebDAV access control, so silence cannot mean read-only.
    writable = not held or bool(held & {"all", "write", "write-content", "bind"})
    kinds = tuple(each.get("name", "").upper() for each in components)
    return Collection(entry.url, name[:100], kinds, writable)


def _card_properties(fields: Sequence[str]) -> str:
    wanted = "".join(f'<A:prop name="{field}"/>' for field in fields)
    return f"<D:prop><D:getetag/><A:address-data>{wanted}</A:address-data></D:prop>"


def _item(entry: Entry, kind: str) -> Item:
    data = entry.text(f"{kind}-data")
    return Item(entry.url, entry.text("getetag"), f"{data}\n".encode() if data else b"")


def _cards(found: Sequence[Entry]) -> list[Item]:
    return [item for entry in found if (item := _item(entry, "address")).data]
