"""A card as plain text for a phone, in which no content can pass for one of Errandry's own rows.

Each line begins with Errandry's own words or mark. Lines are short enough for a long card to be
split between them.
"""

import hashlib
import re
from collections.abc import Iterator

from errandry.api import shapes as s
from errandry.core.quoting import BAR, HIDDEN, one_line
from errandry.engine.routines.telling import local

_PIECE_CHARS = 500
_BLANK = re.compile(f"{HIDDEN.pattern}|\u2800")  # Some count as printable, and yet draw nothing.


def seal_of(card: s.CardView) -> str:
    return hashlib.sha256(f"{card.id} {card.digest}".encode()).hexdigest()[:32]


def card_text(card: s.CardView, zone: str) -> str:
    lines = [f"Needs your approval · {card.id}"]
    for item in card.items:
        lines += ["", *_row("Action", item.summary)]
        lines += (line for warning in item.warnings for line in _row("⚠ Warning", warning))
        for to in item.destinations:
            lines += [*_row("Goes to", to.address), *_row("Origin", to.origin)]
        for field in item.content:
            mark = "▶" if item.pays and field.label == "Total" else "•"
            lines += _row(f"{mark} {_spelled_out(field.label)[:40]}", field.text)
        if item.picture:
            lines.append("Picture: see the page in the app, under Needs you.")
        if item.private_sources:
            lines += _row("Has read", ", ".join(item.private_sources))
        lines += _row("Why ask", item.why)
        if len(card.items) > 1:
            lines.append(f"Item: {item.op}")
    lines += ["", *_row("You asked", one_line(card.request, 500))]
    if card.expires_at:
        lines.append(f"Expires: {local(card.expires_at.timestamp(), zone)}")
    if any(item.site for item in card.items):
        lines.append("Approving allows the site for the whole errand.")
    return "\n".join(lines)


def _spelled_out(text: str) -> str:
    """With no line break, and nothing that cannot be seen."""
    text = "".join(c if c.isprintable() else _escaped(c) for c in text)
    text = _BLANK.sub(lambda found: _escaped(found[0]), text)
    # Padding could push words to the start of a line, where the screen wraps it.
    return re.sub(" {9,}", lambda found: f"[{len(found[0])} spaces]", text)


def _row(label: str, text: str) -> list[str]:
    pieces = [piece for line in text.split("\n") for piece in _pieces(_spelled_out(line))]
    return (
        [f"{label}: {pieces[0].removeprefix(BAR)}"] if len(pieces) == 1 else [f"{label}:", *pieces]
    )


def _pieces(line: str) -> Iterator[str]:
    yield BAR + line[:_PIECE_CHARS]
    for start in range(_PIECE_CHARS, len(line), _PIECE_CHARS):
        yield f"┆ {line[start : start + _PIECE_CHARS]}"


def _escaped(character: str) -> str:
    return character.encode("unicode_escape").decode()
