"""Keeping passwords, codes and card numbers out of what the host shows and stores."""

import base64
import re
from collections.abc import Iterable

from errandry.core.spellings import escaped, in_base64

HIDDEN = "(hidden)"
_TELLING_CHARS = 8  # A code's few digits stand in any long table by chance.


def without(secrets: Iterable[str], text: str) -> str:
    for spelling in sorted(_spellings(secrets), key=len, reverse=True):
        text = text.replace(spelling, HIDDEN)
    return text


def reveals(secrets: Iterable[str], data: bytes) -> bool:
    long_enough = (secret for secret in secrets if len(secret) >= _TELLING_CHARS)
    return any(spelling.encode() in data for spelling in _spellings(long_enough))


def is_card(text: str) -> bool:
    return bool(re.fullmatch(r"[2-6](?:[ -]?[0-9]){12,18}", text)) and passes_luhn(digits_of(text))


def passes_luhn(number: str) -> bool:
    digits = map(int, reversed(number))
    return sum(sum(divmod(digit << (n % 2), 10)) for n, digit in enumerate(digits)) % 10 == 0


def digits_of(card: str) -> str:
    return re.sub(r"[ -]", "", card)


def _spellings(secrets: Iterable[str]) -> set[str]:
    found = set[str]()
    for secret in filter(None, secrets):
        found |= escaped(secret) | (in_base64(secret) if len(secret) >= _TELLING_CHARS else set())
        found.add(base64.b64encode(secret.encode()).decode().rstrip("="))
    return found
