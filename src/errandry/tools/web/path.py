"""The path to a value in a JSON document, in the spellings that people use."""

import re
from typing import NamedTuple

from errandry.core.errors import InvalidInput

MAX_PATH_CHARS = 500
_FUNCTION = re.compile(r"(min|max|count)\s*\((.*)\)", re.IGNORECASE | re.DOTALL)
_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_STEP = re.compile(
    rf"""
      (?:^|\.) (?P<name> {_QUOTED} | [^.\[\]()|"']+ )
    | \.? \[ \s*+ (?:
        (?P<key> {_QUOTED} | -?[0-9]+ | \*? )
      | \?? \s*+ \(? \s*+ (?:@\.)? (?P<field> [^\[\]()=<>!~\s"']+ ) \s*+ ==? \s*+
        (?P<wanted> {_QUOTED} | [^\[\]()&|"'=]++ ) \s*+ \)?
    ) \s*+ \]
    """,
    re.VERBOSE,
)


class Each(NamedTuple):
    """All the members of a list or an object, or only those whose `field` is `wanted`."""

    field: str = ""
    wanted: str = ""


class Path(NamedTuple):
    """A step that is text is a key, or an index where it meets a list."""

    steps: tuple[str | Each, ...]
    function: str = ""


def read_path(text: str) -> Path:
    if len(text) > MAX_PATH_CHARS:
        raise InvalidInput(f"A path has at most {MAX_PATH_CHARS} characters.")
    if not text.strip():
        raise InvalidInput("Give the path to the value, such as a.b[0].c, or $ for all of it.")
    called = _FUNCTION.fullmatch(text.strip())
    function, inner = (called[1].lower(), called[2].strip()) if called else ("", text.strip())
    if not inner.startswith("/"):
        return Path(_dotted(re.sub(r"^\$(?=$|[.\[])|^\.$", "", inner)), function)
    keys = (part.replace("~1", "/").replace("~0", "~") for part in inner[1:].split("/"))
    return Path(tuple(Each() if key == "*" else key for key in keys), function)


def _dotted(text: str) -> tuple[str | Each, ...]:
    steps: list[str | Each] = []
    at = 0
    while at < len(text):
        if not (found := _STEP.match(text, at)):
            raise InvalidInput(
                f"The path cannot be read from {text[at:][:40]!r} on. Write it like a.b[0].c, "
                'a["odd.key"], rates[code=EUR].value or min(flights[*].price).'
            )
        if found["field"]:
            steps.append(Each(found["field"], _unquoted(found["wanted"].strip())))
        else:
            key = (found["name"] or found["key"]).strip()
            steps.append(Each() if key in ("*", "") else _unquoted(key))
        at = found.end()
    return tuple(steps)


def _unquoted(text: str) -> str:
    return text[1:-1] if text[0] in "\"'" else text
