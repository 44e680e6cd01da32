"""The header fields of a message or a part, read leniently and in linear time.

The standard library's address and encoded-word parsers recurse or go quadratic on hostile
input, so those two are done here. Dates and parameters are left to it, on values cut short.
"""

import binascii
import re
from datetime import UTC, datetime
from email.message import Message
from email.utils import parsedate_to_datetime
from itertools import groupby, islice

from msgspec import Struct

from errandry.formats.mail.charsets import Charsets
from errandry.formats.text import visible

MAX_FIELD_BYTES = 64 * 1024
MAX_LINE_CHARS = 1_000
MAX_LISTED = 1_000
_MAX_PARAMETER_BYTES = 4_096
_NOT_BASE64 = re.sub(rb"[A-Za-z0-9+/=]", b"", bytes(range(256)))
_WORD = re.compile(r"=\?([\w.:-]{1,40})(?:\*[\w-]{1,20})?\?([bq])\?([^?]*+)\?=", re.IGNORECASE)
_ADDRESS_TOKEN = re.compile(
    r'(?P<quoted>(?<!\\)"(?>[^"\\]|\\.)*+"(?!@))|(?P<comment>\((?>[^()]|\([^()]*+\))*+\))'
    r"|(?P<angled><[^<>]*+>)|(?P<mark>[,;:])"
    r'|(?P<word>=\?[\w.-]++\?[bBqQ]\?[^?\s]*+\?=|(?:"[^"]*+"(?=@))?[^\s"(<,;:]++)'
)
_ADDRESS = re.compile(r'(?:"[^"\\<>]++"|[^\s"@<>(),;:\\]++)@[^\s"@<>(),;:\\]++')
_ID = re.compile(r"<[!-;=?-~]{1,900}>")
_HALF_DAY = re.compile(r"(?<=:\d\d) ?([ap])m\b", re.IGNORECASE)
_ZONE_HOURS = {"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9}
_ZONE = re.compile(
    r" (?:(?:GMT|UTC)? ?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?"
    rf"|(?P<name>{'|'.join(_ZONE_HOURS)}))(?= *(?:\(|$))"
)


class Address(Struct, frozen=True):
    name: str
    address: str

    def __str__(self) -> str:
        """As in a header. A name is quoted if it could pass for an address, or for several."""
        name = self.name
        if re.search(r'[<>@,;:"()\[\]\\]', name):
            name = '"' + re.sub(r'["\\]', r"\\\g<0>", name) + '"'
        return f"{name} <{self.address}>" if name and self.address else name or self.address


class Headers:
    def __init__(self, block: bytes, charset: str = "", charsets: Charsets | None = None) -> None:
        """`charset` is the likeliest one for fields that hold raw 8-bit text."""
        self.block = block
        self._charset = charset
        self._charsets = charsets or Charsets()

    def __contains__(self, name: str) -> bool:
        return bool(self._fields(name))

    def text(self, name: str) -> str:
        return mail_line(_decode_words(self._value(name), self._charsets))

    def keyword(self, name: str) -> str:
        """The field's first word in lower case, such as a media type without its parameters."""
        found = re.search(rb"[\w/.+-]{1,200}", self._first(name))
        return found[0].decode().lower() if found else ""

    def parameter(self, name: str, key: str) -> bytes:
        return self._parameter(name, key)[0]

    def file_name(self, name: str, key: str) -> str:
        value, charset = self._parameter(name, key)
        text = self._charsets.text(value, charset or self._charset)
        return mail_line(_decode_words(text, self._charsets))

    def addresses(self, name: str) -> tuple[Address, ...]:
        """An entry that has only a name, such as MAILER-DAEMON, has an empty address."""
        joined = b",".join(self._fields(name))[:MAX_FIELD_BYTES]
        text = visible(self._charsets.text(joined, self._charset))
        return tuple(_addresses(text, self._charsets)[:MAX_LISTED])

    def ids(self, name: str) -> list[str]:
        """Message ids, in their angle brackets."""
        value = self._value(name)
        return (_ID.findall(value) or _ID.findall(f"<{value}>"))[-MAX_LISTED:]

    def date(self) -> datetime | None:
        """A date without a zone is taken as UTC, as RFC 5322 says of an unknown one."""
        value = _ZONE.sub(_numeric_zone, self._value("date")[:100])
        half = _HALF_DAY.search(value)
        for parse in (parsedate_to_datetime, datetime.fromisoformat):
            try:
                moment = parse(_HALF_DAY.sub("", value))
                moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
            except (ValueError, IndexError, OverflowError):
                continue
            if half and moment.hour <= 12:
                moment = moment.replace(hour=moment.hour % 12 + 12 * (half[1] in "pP"))
            return moment if 1900 < moment.year < 9999 else None
        return None

    def _fields(self, name: str) -> list[bytes]:
        pattern = rb"(?im)^%b[ \t]*+:(.*+(?>\n[ \t].*+)*+)" % name.encode()
        found = islice(re.finditer(pattern, self.block), MAX_LISTED)
        return [field[1][:MAX_FIELD_BYTES].translate(None, b"\r\n").strip() for field in found]

    def _first(self, name: str) -> bytes:
        return next(iter(self._fields(name)), b"")

    def _value(self, name: str) -> str:
        return self._charsets.text(self._first(name), self._charset)

    def _parameter(self, name: str, key: str) -> tuple[bytes, str]:
        """A parameter's bytes, and their charset if it names one in the way of RFC 2231."""
        field = self._first(name)[:_MAX_PARAMETER_BYTES]
        if key.encode() not in field.lower() or field.count(b";") > 100:
            return b"", ""
        holder = Message()
        holder[name] = field.decode("latin-1")
        try:
            values = [v for k, v in holder.get_params([], name) if k.lower() == key]
        except (TypeError, ValueError):  # continuations that are numbered wrongly
            return b"", ""
        for value in values:
            if isinstance(value, tuple):
                return value[2].encode("latin-1", "replace"), value[0] or ""
        return (values[0].encode("latin-1") if values else b""), ""


def _numeric_zone(zone: re.Match[str]) -> str:
    """GMT+1, +01:00 and CET as +0100. The standard library would take them all for UTC."""
    if zone["name"]:
        return f" {_ZONE_HOURS[zone['name']]:+03}00"
    return f" {zone['sign']}{zone['hours']:0>2}{zone['minutes'] or '00'}"


def mail_line(text: str) -> str:
    return " ".join(filter(None, re.split(r"[^\S\u3000]+", visible(text))))[:MAX_LINE_CHARS]


def from_base64(data: bytes | memoryview) -> bytes:
    """All up to the padding, of data that may be cut off or have junk in it.

    Whether `binascii` stops at the padding depends on Python's release, so it is not asked to.
    """
    letters, strays = bytes(data).translate(None, _NOT_BASE64), 0
    for signs in re.finditer(b"==*", letters):
        held = (signs.start() - strays) % 4
        if held >= 2 and held + len(signs[0]) >= 4:
            letters = letters[: signs.start()]
            break
        strays += len(signs[0])
    letters = letters.replace(b"=", b"")
    letters = letters[: len(letters) - (len(letters) % 4 == 1)]
    return binascii.a2b_base64(letters + b"=" * (-len(letters) % 4))


def _decode_words(text: str, charsets: Charsets) -> str:
    """RFC 2047. Neighbouring words are joined first, since senders split characters over them."""
    pieces: list[tuple[str, bytes]] = []
    at = 0
    for word in _WORD.finditer(text[: 16 * MAX_LINE_CHARS]):
        if (between := text[at : word.start()]).strip():
            pieces.append(("", between.encode(errors="replace")))
        data = word[3].encode(errors="replace")
        data = from_base64(data) if word[2] in "bB" else binascii.a2b_qp(data, header=True)
        pieces.append((word[1].lower(), data))
        at = word.end()
    runs = groupby(pieces, key=lambda piece: piece[0])
    decoded = (charsets.text(b"".join(data for _, data in run), charset) for charset, run in runs)
    return "".join(decoded) + text[at:]


def _addresses(text: str, charsets: Charsets) -> list[Address]:
    found: list[Address] = []
    entry: list[tuple[str, str]] = []
    for token in _ADDRESS_TOKEN.finditer(f"{text},"):
        if token.lastgroup != "mark":
            entry.append((token.lastgroup or "", token[0]))
            continue
        if token[0] != ":":  # what stands before a colon is the name of a group
            for mailbox in _mailboxes(entry, charsets):
                if found and not found[-1].address and mailbox.name:  # Doe, Jane <jd@example.com>
                    name = mail_line(f"{found.pop().name}, {mailbox.name}")
                    mailbox = Address(name, mailbox.address)
                found.append(mailbox)
        entry = []
    return found


def _mailboxes(entry: list[tuple[str, str]], charsets: Charsets) -> list[Address]:
    """What stands between two commas: one mailbox, or several whose commas were left out."""
    angled = [text[1:-1].rpartition(":")[2].strip() for kind, text in entry if kind == "angled"]
    bare = [] if angled else [text for kind, text in entry if kind == "word" and "@" in text]
    left_out = set(bare)
    words = [
        re.sub(r"\\(.)", r"\1", text[1:-1]) if kind == "quoted" else text
        for kind, text in entry
        if kind in ("quoted", "word") and text not in left_out
    ]
    comments = [text[1:-1] for kind, text in entry if kind == "comment"]
    name = mail_line(_decode_words(" ".join(words or comments), charsets))
    sound = [
        a for a in angled or bare if len(a) < 320 and a.isprintable() and _ADDRESS.fullmatch(a)
    ]
    if not sound:
        name = name or mail_line(" ".join(angled or bare))
        return [Address(name, "")] if name else []
    return [Address("" if at else name, address) for at, address in enumerate(sound)]
