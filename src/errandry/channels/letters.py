"""A notice as the text of a message. Each line is Errandry's own, or stands behind a bar."""

import re
from collections.abc import Sequence

from errandry.core.notices import digest
from errandry.core.notices.notice import Notice, Words
from errandry.core.notices.rationing import STALE_SECONDS
from errandry.core.quoting import one_line, quoted
from errandry.engine.routines.telling import local

MAX_QUOTE_CHARS = 20_000
_OWN_CHARS = 1500
_DIGEST_QUOTE_CHARS = 1500
_AS_TYPED_THERE = (
    (re.compile(r"Answer with `errandry reply \S+ TEXT`\.$"), "Reply to this message to answer."),
    (re.compile(r"`errandry (resume|resolve) "), r"`/\1 "),
)


def letter(notice: Notice, sent_at: float, zone: str, two_way: bool) -> str:
    own, quote = one_line(notice.words.text, _OWN_CHARS), notice.words.quote
    for pattern, typed in _AS_TYPED_THERE if two_way else ():
        own = pattern.sub(typed, own)
    if sent_at - notice.made_at > STALE_SECONDS:
        own = f"{local(notice.made_at, zone)}: {own}"
    body = quoted(quote[:MAX_QUOTE_CHARS])
    if more := len(quote[MAX_QUOTE_CHARS:]):
        body += f"\n{more:,} more characters are in `errandry inbox {notice.id}`."
    return f"{body}\n\n{own}".strip() if notice.topic == "reply" else f"{own}\n{body}".strip()


def card_letter(notice: Notice, card: str) -> str:
    """A card does not say by itself that a routine asks, or that it has come before."""
    plain = not notice.routine and notice.handling.need == notice.card
    return card if plain else f"{one_line(notice.words.text, _OWN_CHARS)}\n\n{card}"


def digest_letter(notice: Notice, listed: Sequence[Notice], zone: str) -> str:
    timed: list[tuple[str, Words]] = [(local(one.made_at, zone), one.words) for one in listed]
    more = f"And {notice.contents.more:,} more. " * bool(notice.contents.more)
    rows = digest.entries(timed, _DIGEST_QUOTE_CHARS)
    return "\n\n".join([notice.words.text, *rows, f"{more}`errandry inbox` shows them in full."])


def in_place_of(notice: Notice) -> str:
    return f"This channel has refused a notice. Read it with `errandry inbox {notice.id}`."
