"""Finding personal data in what a call would send, and whether the owner's words call for it."""

import base64
import binascii
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from errandry.core.browsing.hiding import passes_luhn
from errandry.core.hits import QUOTE_CHARS, Hit, Personal
from errandry.core.quoting import one_line

MAX_CHARS, MAX_HITS = 1 << 18, 5
_MOST_TRIED, _KEPT_OF_A_KIND = 2000, 10
_ENCODED = r"(?<![\w+-])[A-Za-z0-9+_-]{12,}+(?>/[A-Za-z0-9+_-]++)*+"
_ESCAPED = r"\\[nrt]"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = (
    r"\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-]\d\d(?:\d\d)?"
    rf"|\d\d?(?:st|nd|rd|th|\.)? {_MONTH},? \d{{4}}|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}"
)
_WAYS = "Street|St|Avenue|Ave|Road|Rd|Lane|Ln|Boulevard|Blvd|Drive|Terrace|Crescent|Court|Place|Way"
_ERRANDS = (
    r"\b(?:buy|(?<!in )order|book|reserve|deliver|ship|register|sign (?:me )?up|apply"
    r"|check ?out|fill|kauf|bestell|achet|commande[rz]?\b|compr[ae]r?\b)"
    r"|купи|закажи|забронируй|购买|预订"
)
_CONTACT = (
    r"contact (?:details|info)|my details|signature|vcard|(?<!look )(?<!ing )\bforward|weiterleit"
)
_MAIL_ADDRESS = r"(?<![\w.+-])[\w.+-]++@[\w-]++(?>\.[\w-]++)*+"


def _is_card(found: str) -> bool:
    digits = re.sub(r"\D", "", found)
    issued = r"(?:4\d|5[1-5]|2[2-7]|6[025]|35)\d{14}|3[47]\d{13}|3[068]\d{12}"
    return bool(re.fullmatch(issued, digits)) and passes_luhn(digits)


def _is_iban(found: str) -> bool:
    """Words in capitals may follow it, so it can end at any of its spaces."""
    groups = found.upper().split(" ")
    for code in ("".join(groups[:count]) for count in range(1, len(groups) + 1)):
        number = "".join(str(int(sign, 36)) for sign in code[4:] + code[:4])
        if 15 <= len(code) <= 34 and int(number) % 97 == 1:
            return True
    return False


def _is_id(found: str) -> bool:
    """A Spanish or a Chinese one has a check character. The others are known by their shape."""
    if re.fullmatch(r"\d{8}[A-Z]", found):
        return "TRWAGMYFPDXBNJZSQVHLCKE"[int(found[:8]) % 23] == found[8]
    if re.fullmatch(r"\d{17}[\dX]", found):
        values = (10 if sign == "X" else int(sign) for sign in reversed(found))
        return sum(value << place for place, value in enumerate(values)) % 11 == 1
    return True


def _is_phone(found: str) -> bool:
    return 9 <= sum(map(str.isdigit, found)) <= 15


class _Kind(NamedTuple):
    """The last group of `pattern` that took part is the data. `named` is in a request for it."""

    kind: Personal
    pattern: str
    named: str
    holds: Callable[[str], bool] = lambda _: True


_KINDS = (
    _Kind(
        "card",
        r"(?<![\w.])(\d{4}([ -]?)(?:\d{4}\2\d{4}\2\d{4}|\d{6}\2\d{4,5}))(?!\w)",
        r"card (?:number|details)|(?:credit|debit) card|kartennummer|номер карты|卡号",
        _is_card,
    ),
    _Kind(
        "iban",
        r"(?<![A-Za-z0-9])([A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?"
        r"|[a-z]{2}\d\d[a-z]{0,4}\d{10,26})(?![A-Za-z0-9])",
        r"\biban\b|bank (?:details|account)|account number|kontonummer|bankverbindung|реквизиты",
        _is_iban,
    ),
    _Kind(
        "national_id",
        r"(?<![\w-])((?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}|\d{3}\.\d{3}\.\d{3}-\d\d"
        r"|[A-CEGHJ-PR-TW-Z]{2}(?: \d\d){3} [A-D]|\d{8}[A-Z]|\d{6}(?:19|20)\d{9}[\dX])(?![\w-])"
        r"|\b(?i:ssn|passport|national insurance|nino|tax id|steuer-?id)(?i:[ _](?:number|no))?"
        r"(?: is)?\W{1,4}([A-Z]{0,2}\d{6,11}[A-Z]?)\b",
        r"\bssn\b|social security|passport|national (?:id|insurance)"
        r"|\b(?:tax id|id number|dni|cpf)\b|ausweis|паспорт|身份证",
        _is_id,
    ),
    _Kind(
        "phone",
        r"(?<![\w+./-])(\+[1-9](?:[ .()-]{0,2}\d){8,14}"
        r"|(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])[2-9]\d\d[.-]\d{4}"
        r"|(?<!\d )0[1-9]\d{1,3}[ /]\d{3,4} ?\d{3,4}|0[1-9](?: \d\d){4})(?![\w-])"
        r"|\b(?i:(?:tele)?phone|tel|mobile)(?i:[ _]?(?:number|no))?(?: is)?"
        r"\W{1,4}(\d(?:[ .-]?\d){8,14})",
        rf"phone|\bmobile\b|\b(?:my|his|her|their|'s) number|call me|telefon|téléphone|teléfono"
        rf"|телефон|电话|{_CONTACT}|{_ERRANDS}",
        _is_phone,
    ),
    _Kind(
        "mail_address",
        r"(?<![\w.+-])([\w.+-]{1,64}+@(?>[A-Za-z0-9-]{1,63}\.){1,6}(?!png|jpe?g|webp|gif|svg)"
        r"[A-Za-z]{2,24})\b",
        rf"mail address|addresses|(?:'s|my|his|her|their) e-?mail\b|introduc|mail-?adresse"
        rf"|邮箱|{_CONTACT}",
    ),
    _Kind(
        "birth_date",
        r"(?i)\b(?:born|dob|birth[ _-]?(?:date|day)|date[ _-]of[ _-]birth|geboren|geburtsdatum"
        rf"|naissance|nacimiento|рождения)\b[^\d\n]{{0,12}}?({_DATE})",
        r"birth|\bborn\b|\bdob\b|geburt|naissance|nacimiento|рождени|生日",
    ),
    _Kind(
        "address",
        rf"(?<![\w.,$£€-])(\d{{1,5}}[A-Za-z]?,? (?:[A-Z][\w'.]{{1,20}} ){{1,3}}(?:{_WAYS})\b"
        r"|\d{1,5} (?:[a-z]{3,20} ){1,2}(?:street|avenue|boulevard)\b"
        r"|[A-ZÄÖÜ][\w-]{2,30}(?:straße|strasse|str\.|gasse|allee|straat| Straße) \d{1,4}[a-z]?\b"
        r"|\d{1,4},? (?:rue|avenue|boulevard) (?:de la |de |du |des )?[A-ZÉ][\w'-]{1,30}"
        r"|(?:Calle|Avenida|Rua|ул\.|улица) (?:[^\W\d]{2,20},? ){1,3}\d{1,4}\b)",
        rf"(?<!mail )address|where (?:I|we) live|direction|route|\bnear\b|invit|meeting|appointment"
        rf"|adresse|anschrift|dirección|адрес|地址|{_CONTACT}|{_ERRANDS}",
    ),
)
_MAY_HOLD = r"@|\d"


def personal_in(text: str, request: str = "", known: Sequence[str] = ()) -> Iterator[Hit]:
    """Not what stands in the `request` or in anything `known`, nor a kind that the request names.

    Only the first MAX_CHARS are read.
    """
    readings = [one for one in _readings(text[:MAX_CHARS]) if re.search(_MAY_HOLD, one)]
    told, given = _Told(" ".join((request, *known))), set[str]()
    for kind in _KINDS if readings else ():
        found = (data for reading in readings for data in _data(kind, reading))
        for data in found:
            if (bare := _bare(data)) in given or told.holds(kind.kind, data):
                continue
            if re.search(kind.named, request, re.IGNORECASE):
                break
            given.add(bare)
            yield Hit(
                kind.kind, f"…{bare[-4:]}" if kind.kind == "card" else one_line(data, QUOTE_CHARS)
            )


def personal_in_file(name: str, text: str) -> Iterator[Hit]:
    """The first of each kind, for a cell that does not know the request. See `uncalled_for`."""
    counts = Counter[str]()
    for hit in personal_in(text):
        counts[hit.kind] += 1
        if counts[hit.kind] <= _KEPT_OF_A_KIND:
            yield Hit(hit.kind, hit.quote, name)


def uncalled_for(hits: Iterable[Hit], request: str, known: Sequence[str]) -> Iterator[Hit]:
    """Those of `personal_in_file` with no reason. A file that the request names has one."""
    told, kinds = _Told(" ".join((request, *known))), {str(one.kind): one for one in _KINDS}
    for hit in hits:
        kind, file = kinds[hit.kind], rf"(?<![\w.-]){re.escape(hit.source)}(?![\w-])"
        # A card's quote is only four digits, which may stand anywhere.
        is_told = kind.kind != "card" and told.holds(kind.kind, hit.quote)
        if not (is_told or any(re.search(one, request, re.I) for one in (kind.named, file))):
            yield hit


class _Told:
    """What needs no reason. It is read once, and only if there is something to look for."""

    def __init__(self, text: str) -> None:
        self._text = text

    def holds(self, kind: Personal, data: str) -> bool:
        if kind == "mail_address":  # Not as a part of a longer one.
            return data.lower() in self._addresses
        # A phone number may have gained or lost its country's code.
        return _bare(data)[-9 if kind == "phone" else 0 :] in self._letters

    @cached_property
    def _addresses(self) -> set[str]:
        return set(re.findall(_MAIL_ADDRESS, self._text.lower()))

    @cached_property
    def _letters(self) -> str:
        return _bare(self._text)


def _data(kind: _Kind, text: str) -> Iterator[str]:
    for found in islice(re.finditer(kind.pattern, text), _MOST_TRIED):
        if kind.holds(data := next(filter(None, found.groups()))):
            yield data


def _bare(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).lower()


def _readings(text: str) -> list[str]:
    """As it stands, without the escapes of URLs and of JSON, and what its base64 says."""
    text = re.sub(_ESCAPED, "\n", text)
    plain = unquote(unquote(text))
    decoded = "\n".join(filter(None, map(_decoded, _runs(plain))))
    return list(dict.fromkeys((plain, unquote_plus(text), unquote(decoded))))


def _runs(text: str) -> Iterator[str]:
    """A slash may belong to the code, or part the steps of a path."""
    for run in re.finditer(_ENCODED, text):
        yield run[0]
        yield from (step for step in run[0].split("/") if 12 <= len(step) < len(run[0]))


def _decoded(run: str) -> str:
    try:
        return base64.urlsafe_b64decode(run + "==").decode()
    except (binascii.Error, UnicodeError):
        return ""
