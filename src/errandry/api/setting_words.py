"""A setting's value as the owner types it, and as it is stored."""

import re
from typing import Literal, get_args, get_origin, get_type_hints

from errandry.core.errors import InvalidInput
from errandry.core.http import Url
from errandry.core.notices.hours import typed_clock, typed_hours
from errandry.core.routines.conditions import read_dollars
from errandry.core.settings import SUGGESTION_SOURCES, Settings

_DOLLARS = ("input_price", "output_price", "max_spend", "daily_spend")
_OFF = ("", "off", "none", "never")


def stored_form(key: str, typed: str) -> str:
    """Raises InvalidInput, with advice that can follow "KEY cannot be VALUE."."""
    if key in _DOLLARS:
        return str(read_dollars(typed))
    if key == "quiet_hours":
        return "" if typed.lower() in _OFF else typed_hours(typed)
    if key == "keep_days" and typed.lower() in _OFF:
        return "0"
    if key == "app_url":
        return typed and _origin(typed)
    if key == "digest_at":
        return typed_clock(typed)
    if key == "suggestions":
        return "" if typed.lower() in _OFF else _sources(typed)
    kind = get_type_hints(Settings)[key]
    if get_origin(kind) is Literal and typed not in get_args(kind):
        raise InvalidInput(f"Give one of: {', '.join(get_args(kind))}.")
    return typed


def _origin(typed: str) -> str:
    url = Url.typed(typed)
    if url.scheme != "https" or url.target != "/":
        raise InvalidInput("Give an https address with no path, such as https://home.example.org.")
    return url.origin


def _sources(typed: str) -> str:
    named = dict.fromkeys(re.findall(r"[^\s,]+", typed.lower()))
    if not named.keys() <= set(SUGGESTION_SOURCES):
        raise InvalidInput(f"Give off, or some of these: {', '.join(SUGGESTION_SOURCES)}.")
    return ",".join(named)
