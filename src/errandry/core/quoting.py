"""Setting others' words apart from Errandry's own, in plain text that has no other means."""

import re

BAR = "│ "
# Control characters, and those that turn the direction of text and could so move the bar.
CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069"
_UNSAFE = re.compile(f"[{CONTROLS}]")
_INVISIBLES = (  # Unicode's default ignorable code points, and its marks for annotations
    r"\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2060-\u206f\u3164"
    r"\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    r"\U000e0000-\U000e0fff"
)
HIDDEN = re.compile(f"[{CONTROLS}{_INVISIBLES}]")  # A card spells these out.


def quoted(text: str) -> str:
    """Each line behind a bar, whichever character has ended the one before."""
    return "\n".join((BAR + _UNSAFE.sub("", row)).rstrip() for row in text.strip().splitlines())


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def one_line(text: str, most: int) -> str:
    return clipped(_UNSAFE.sub("", " ".join(text.split(maxsplit=most)[:most])), most)


def named(text: str, most: int) -> str:
    """On one line, in quotation marks that it cannot close."""
    return f"“{one_line(text, most).replace('”', chr(34))}”"
