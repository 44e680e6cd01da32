"""A log record as a line that holds nothing of the owner's.

The template is Errandry's own text. What is put into it may not be: an exception quotes the value
that it choked on, and a cell or a server may say anything. So those are cut down or left out.
"""

import logging
import re
import traceback
from collections.abc import Sequence

from errandry.cell.peer import CellLost
from errandry.core.errors import ErrandryError, InvalidInput, ToolError
from errandry.running.logfile import Line, stamp

_MOST_CHARS, _MOST_FRAMES, _MOST_CAUSES = 400, 30, 4
_SPEAK_OF_CODE = (AttributeError, NameError, ImportError, IndexError, RecursionError)
_MAY_SAY_ANYTHING = (CellLost, ToolError, InvalidInput)
_CUTS = (
    (r"(?i)\b([a-z][a-z0-9+]*://)(?:[^\s/]*@)?([^\s/?#]*)\S*", r"\1\2"),
    (r"\?\S+", "?…"),
    (r"""(?<!\w)b?['"“].*""", "'…'"),  # To the end, since a quote may hold quotes.
    (r"[\w.+-]+@[\w.-]+", "…@…"),
    (r"(?<![\w-])(?=[\w-]*\d)[\w-]{24,}", "…"),
)


def line_of(record: logging.LogRecord, secrets: Sequence[str]) -> Line:
    given = record.args if isinstance(record.args, tuple) else ()
    try:
        message = str(record.msg) % tuple(_safe(one, secrets) for one in given)
    except (TypeError, ValueError):
        message = str(record.msg)
    if not record.name.startswith("errandry"):  # A library may have filled in its template itself.
        message = _cut(message, secrets)
    line = {
        "at": stamp(record.created),
        "level": record.levelname.lower(),
        "part": record.name.removeprefix("errandry."),
        "message": message,
    }
    if crashed := getattr(record, "crashed", ""):
        line["crashed"] = crashed
    if record.exc_info and record.exc_info[1]:
        line["traceback"] = _traceback(record.exc_info[1], secrets)
    return line


def _safe(value: object, secrets: Sequence[str]) -> object:
    if isinstance(value, int | float):
        return value
    if not isinstance(value, BaseException):
        return _cut(str(value), secrets)
    kind = type(value).__name__
    if isinstance(value, ErrandryError) and not isinstance(value, _MAY_SAY_ANYTHING):
        return _cut(str(value), secrets)
    if isinstance(value, OSError) and value.strerror:
        return f"{kind}: {_cut(value.strerror, secrets)}"
    return f"{kind}: {str(value)[:_MOST_CHARS]}" if isinstance(value, _SPEAK_OF_CODE) else kind


def _cut(text: str, secrets: Sequence[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, "…")
    text = text.strip().partition("\n")[0][:_MOST_CHARS].encode(errors="replace").decode()
    for pattern, rest in _CUTS:
        text = re.sub(pattern, rest, text)
    return text


def _traceback(error: BaseException, secrets: Sequence[str]) -> str:
    parts: list[str] = []
    cause: BaseException | None = error
    while cause and len(parts) < _MOST_CAUSES:
        frames = "".join(traceback.format_tb(cause.__traceback__, -_MOST_FRAMES))
        parts.append(f"Traceback (most recent call last):\n{frames}{_safe(cause, secrets)}")
        inner = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else None
        cause = inner or cause.__cause__ or cause.__context__
    return "\nwhich led to\n".join(reversed(parts)).encode(errors="replace").decode()
