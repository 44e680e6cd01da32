"""The text parts of a message, as a mail program shows them."""

import re

_DIFFERS = "[The plain-text version, which most mail programs do not show, says instead:]"
_URL = re.compile(r"https?://[^\s<>]+")


def from_flowed(text: str, *, delete_space: bool) -> str:
    """RFC 3676: a line that ends in a space goes on in the next, if that is quoted as deeply."""
    out: list[str] = []
    open_depth = None
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        line = line[depth:].removeprefix(" ")
        if depth != open_depth or line == "-- ":
            out.append("\n" + ">" * depth + " " * bool(depth))
        flows = line.endswith(" ") and line != "-- "
        out.append(line[:-1] if flows and delete_space else line)
        open_depth = depth if flows else None
    return "".join(out)[1:]


def from_enriched(text: str) -> str:
    """RFC 1896, without its formatting."""
    text = re.sub(r"(?i)<(<)|<param>[^<]*+</param>|</?[a-z-]{1,60}>", r"\1", text)
    return re.sub(r"\n(\n*)", lambda ends: ends[1] or " ", text)


def best_version(plain: str, rich: str) -> str:
    """The owner sees the HTML version, so the plain one stands in only if it says the same."""
    if not (plain.strip() and rich.strip()):
        return rich if rich.strip() else plain
    plain_words, rich_words = _words(plain), _words(rich)
    if plain_words == rich_words and all(url in plain for url in _URL.findall(rich)[:20]):
        return plain  # it keeps the sender's line breaks and quote marks
    if len(plain_words - rich_words) * 2 > len(plain_words):
        return f"{rich}\n\n{_DIFFERS}\n{plain}"
    return rich


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", _URL.sub(" ", text).casefold()))
