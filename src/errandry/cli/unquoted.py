"""Noticing a reminder's time that, for want of quotes, has run on into its text."""

import re
import shlex
from collections.abc import Callable, Sequence

from errandry.core.errors import InvalidInput

_MISSES = 3  # "in the morning" is a time only with its third word.
_LEADS_ON = {"at", "on", "in", "of", "for", "by", "around", "during", "the", "a", "and", "в", "на"}
_UNCLEAR_CLOCK = re.compile(r"(?:\b(?:at|around|в) \d\d?|\d:\d\d|\d[ap]m)$", re.IGNORECASE)


def check_quoting(when: str, text: Sequence[str], is_time: Callable[[str], bool]) -> None:
    taken = 0
    for count in range(1, len(text)):
        if count > taken + _MISSES:
            break
        longer = " ".join([when, *text[:count]])
        if text[count - 1].lower() not in _LEADS_ON and (
            _UNCLEAR_CLOCK.search(longer) or is_time(longer)
        ):
            taken = count
    if taken:
        raise InvalidInput(
            f"{' '.join(text[:taken])!r} could be part of the time. Say which with quotes:\n"
            f"  {_quoted(' '.join([when, *text[:taken]]), text[taken:])}\n"
            f"  {_quoted(when, text)}"
        )


def _quoted(when: str, text: Sequence[str]) -> str:
    return shlex.join(["errandry", "remind", when, " ".join(text)])
