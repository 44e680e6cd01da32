"""vCard 2.1, 3 and 4: who a person is and how to reach them, and nothing else that a card holds."""

import binascii
import codecs
import re
from collections.abc import Iterator

from msgspec import Struct

from errandry.core.errors import InvalidInput
from errandry.formats.text import decode, one_line

MAX_BYTES = 20_000_000
MAX_VALUES = 20
MAX_VALUE_CHARS = 200
_GROUP = ("KIND", "X-ADDRESSBOOKSERVER-KIND")
FIELDS = ("VERSION", "FN", "N", "NICKNAME", "EMAIL", "TEL", "ORG", "BDAY", *_GROUP)

_MAX_LINE_BYTES = 8000
_PROPERTY = re.compile(rb'(?:[\w-]+\.)?([\w-]+)((?>;(?>"[^"]*+"|[^":;])*+)*+):(.*)', re.DOTALL)
_ADDRESS = re.compile(r'[^\s@<>(),;:"|]{1,64}@[^\s@<>(),;:"|]{1,255}')
_DATE = re.compile(r"(\d{4}|-)-?(\d\d)-?(\d\d)(T.*)?")
_EAST_ASIAN = re.compile("[\\u3040-\\u30ff\\u4e00-\\u9fff\\uac00-\\ud7a3]+")
_KINDS = ("home", "work", "cell", "fax")


class Contact(Struct, frozen=True):
    """Each value is one line. `emails` and `phones` are (value, kind), the preferred one first.

    `aliases` are nicknames, and the name from its parts.
    """

    name: str
    aliases: tuple[str, ...] = ()
    emails: tuple[tuple[str, str], ...] = ()
    phones: tuple[tuple[str, str], ...] = ()
    organisation: str = ""
    birthday: str = ""


class _Property(Struct, frozen=True):
    parameters: str
    value: str

    def parts(self, separator: str) -> list[str]:
        found = re.finditer(rf"((?>\\.?|[^\\{separator}])*+)(?:{separator}|\Z)", self.value, re.S)
        return [_plain(part[1]) for part in found]

    @property
    def kind(self) -> str:
        return next((kind for kind in _KINDS[::-1] if kind in self.parameters), "")

    @property
    def rank(self) -> int:
        found = re.search(r"\bpref\b(?:=(\d{1,3}))?", self.parameters)
        return int(found[1] or 1) if found else 1000


_Card = dict[str, list[_Property]]


def read_contacts(data: bytes) -> list[Contact]:
    """Every card that names or reaches someone. Groups and senseless lines are passed over."""
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"A vCard file may have at most {MAX_BYTES // 10**6} MB.")
    if b"\0" in data[:100]:  # UTF-16
        data = (decode(data) or "").encode()
    return [contact for contact in map(_contact, filter(_is_person, _cards(data))) if contact.name]


def _cards(data: bytes) -> Iterator[_Card]:
    card: _Card = {}
    depth, previous = 0, ""
    for line in _lines(data):
        if not (found := _PROPERTY.fullmatch(line)):
            continue
        name, parameters = found[1].decode().upper(), found[2].decode("latin-1").lower()
        if name in ("BEGIN", "END") and found[3].strip().upper() == b"VCARD":
            # In 2.1, a card may hold that of the person's agent. Any other has lost its END.
            if (name == "BEGIN" and previous == "AGENT") or (name == "END" and depth > 1):
                depth += 1 if name == "BEGIN" else -1
            else:
                yield card
                card, depth = {}, int(name == "BEGIN")
        elif depth == 1 and name in FIELDS and len(card.setdefault(name, [])) < MAX_VALUES:
            card[name].append(_Property(parameters, _decoded(found[3], parameters)))
        previous = name if not found[3].strip() else ""
    yield card


def _is_person(card: _Card) -> bool:
    kinds = (found.value.strip().lower() for name in _GROUP for found in card.get(name, ()))
    return bool(card) and "group" not in kinds


def _lines(data: bytes) -> Iterator[bytes]:
    """Unfolded as bytes, since a fold may fall inside a character."""
    line, soft = b"", False
    for piece in data.replace(codecs.BOM_UTF8, b"").splitlines():
        if soft:
            line = line[:-1] + piece
        elif piece[:1] in (b" ", b"\t"):
            line += piece[1:]
        elif piece:
            yield line
            line = piece
        line = line[:_MAX_LINE_BYTES]
        soft = piece.endswith(b"=") and b"QUOTED-PRINTABLE" in line[:200].partition(b":")[0].upper()
    yield line


def _decoded(value: bytes, parameters: str) -> str:
    if "quoted-printable" in parameters:
        value = binascii.a2b_qp(value)
    try:
        return value.decode()
    except UnicodeDecodeError:
        charset = re.search(r'charset="?([\w-]+)', parameters)
        return decode(value, charset[1] if charset else "cp1252") or ""


def _plain(value: str) -> str:
    value = re.sub(r"\\(.)", lambda found: " " if found[1] in "nN" else found[1], value)
    return "".join(filter(str.isprintable, one_line(value)))[:MAX_VALUE_CHARS]


def _contact(card: _Card) -> Contact:
    def each(name: str) -> list[_Property]:
        return sorted(card.get(name, ()), key=lambda found: found.rank)

    def reachable(name: str, scheme: str) -> dict[str, str]:
        values = ((re.sub(f"(?i)^{scheme}", "", _plain(f.value)), f.kind) for f in each(name))
        return {value: kind for value, kind in values if value}

    names = [_plain(found.value) for found in each("FN")]
    for found in each("N"):
        family, given, middle, *_ = [*found.parts(";"), "", ""]
        if _EAST_ASIAN.fullmatch(family + given):
            names.append(family + given)
        else:
            names.append(" ".join(filter(None, (given, middle, family))))
    names += [nickname for found in each("NICKNAME") for nickname in found.parts(",")]
    names = list(dict.fromkeys(name[:MAX_VALUE_CHARS] for name in names if name))[:MAX_VALUES]
    emails = {a: kind for a, kind in reachable("EMAIL", "mailto:").items() if _ADDRESS.fullmatch(a)}
    phones = reachable("TEL", "tel:")
    units = [unit for found in each("ORG")[:1] for unit in found.parts(";") if unit]
    organisation = ", ".join(units)[:MAX_VALUE_CHARS]
    return Contact(
        name=next(filter(None, (*names, organisation, *emails, *phones)), ""),
        aliases=tuple(names[1:]),
        emails=tuple(emails.items()),
        phones=tuple(phones.items()),
        organisation=organisation,
        birthday=next((_birthday(found) for found in each("BDAY")), ""),
    )


def _birthday(found: _Property) -> str:
    """YYYY-MM-DD, or --MM-DD if the year is not known."""
    date = _DATE.fullmatch(_plain(found.value).replace("--", "-", 1))
    if date is None:
        return ""
    year = "-" if "x-apple-omit-year" in found.parameters or date[1] == "1604" else date[1]
    return f"{year}-{date[2]}-{date[3]}"
