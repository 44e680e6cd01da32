"""The fields of a request's body, whether that is a form, JSON or something else."""

import hashlib
import itertools
import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, unquote_plus

import msgspec

from errandry.core.http import HttpRequest, header

MAX_READ_FIELDS, MAX_READ_BYTES = 1000, 1 << 20
_DEEPEST = 16
_PART = re.compile(rb'; ?name="([^"]*)"(?:; ?filename="([^"]*)")?')

Fields = tuple[tuple[str, str], ...]


def fields_of(request: HttpRequest) -> Fields:
    """Any page can send one at any time, so what is past the limits stays in one piece."""
    body, kind = request.body, header(request.headers, "content-type")
    if boundary := re.match(r'multipart/form-data;.*boundary="?([^";]+)', kind):
        return tuple(_parts(body, boundary[1].encode("latin-1")))
    if len(body) > MAX_READ_BYTES:
        return (("Body", _sized(body)),)
    if (value := _json(body)) is not None:
        fields = tuple(itertools.islice(_flat("", value, _DEEPEST), MAX_READ_FIELDS + 1))
        return fields if len(fields) <= MAX_READ_FIELDS else (*fields[:-1], ("Body", _text(body)))
    if kind.startswith("application/x-www-form-urlencoded"):
        pairs = _text(body).split("&", MAX_READ_FIELDS)
        read = "&".join(pairs[:MAX_READ_FIELDS])
        rest = (("Body", unquote_plus(text)) for text in pairs[MAX_READ_FIELDS:])
        return (*parse_qsl(read, keep_blank_values=True, errors="backslashreplace"), *rest)
    return (("Body", _readable(body)),) if body else ()


def hashed(data: bytes) -> str:
    return f"SHA-256 {hashlib.sha256(data).hexdigest()[:16]}"


def _parts(body: bytes, boundary: bytes) -> Iterator[tuple[str, str]]:
    room = MAX_READ_BYTES
    for part in body.split(b"--" + boundary, MAX_READ_FIELDS):
        head, _, content = part.partition(b"\r\n\r\n")
        named, content = _PART.search(head[:2000]), content.removesuffix(b"\r\n")
        if named and named[2]:
            yield _text(named[1]), f"{_text(named[2])} ({_sized(content)})"
        elif named or part.strip(b"-\r\n"):
            name, data = (_text(named[1]), content) if named else ("Part", part)
            fits = len(data) <= room
            room -= len(data) * fits
            yield name, _readable(data) if fits else _sized(data)


def _json(body: bytes) -> object:
    """Socket.IO puts the digits of its packet type first."""
    try:
        value = msgspec.json.decode(body.lstrip(b"0123456789"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def _flat(name: str, value: object, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list) and value and depth:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flat(f"{name[:200]}.{key}" if name else str(key), inner, depth - 1)
    else:
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        yield name or "Body", text


def _readable(data: bytes) -> str:
    return _sized(data) if b"\0" in data else _text(data)


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _sized(data: bytes) -> str:
    return f"{len(data):,} bytes, {hashed(data)}"
