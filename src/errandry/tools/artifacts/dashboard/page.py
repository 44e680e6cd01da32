"""The page of a dashboard: Errandry's own script, and the facts as JSON for it to draw."""

import base64
import hashlib
import html
from collections.abc import Iterable
from importlib import resources

import msgspec
from msgspec import Struct

from errandry.core.errors import InvalidInput
from errandry.tools.artifacts.dashboard import words
from errandry.tools.artifacts.dashboard.facts import Facts, Measure
from errandry.tools.artifacts.dashboard.growth import Flag

_EXACT_UP_TO, _TEXT_CHARS = 10**15, 300
_OPENING, _CLOSING = '<script type="application/json" id="board">', "</script>"


class _Coded(Struct):
    """Each row has the number of its label."""

    name: str
    labels: list[str]
    codes: list[int]
    groups: bool = False


class _Numbers(Struct):
    """Whole numbers of the last decimal place, which a browser adds up exactly."""

    name: str
    unit: str
    places: int
    values: list[int | None]
    averaged: bool


class _Notice(Struct):
    measure: int
    column: int
    text: str
    month: str
    name: str
    rise: str
    words: str


class Board(Struct):
    title: str
    extent: str
    days: _Coded
    measures: list[_Numbers]
    columns: list[_Coded]
    flags: list[_Notice]
    doubts: list[str]
    notes: list[str]


def page_of(title: str, facts: Facts, flags: list[Flag]) -> str:
    board = Board(
        title,
        words.extent(facts),
        _coded("Date", (day.isoformat() for day in facts.days)),
        [_numbers(measure) for measure in facts.measures],
        [_coded(*column) for column in facts.columns],
        [_notice(facts, flag) for flag in flags],
        facts.doubts,
        facts.notes,
    )
    data = msgspec.json.encode(board).decode().replace("<", "\\u003c")
    body, style, script = (
        resources.files(__package__).joinpath(f"page.{suffix}").read_text("utf-8")
        for suffix in ("html", "css", "js")
    )
    # The page is also saved and opened with no cage around it.
    policy = f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}"
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="content-security-policy" content="{policy}">'
        f'<meta name="viewport" content="width=device-width"><title>{html.escape(title)}</title>'
        f"<style>{style}</style>{body}{_OPENING}{data}{_CLOSING}<script>{script}</script></html>"
    )


def board_in(page: str) -> Board:
    return msgspec.json.decode(page.partition(_OPENING)[2].partition(_CLOSING)[0], type=Board)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _coded(name: str, texts: Iterable[str], groups: bool = False) -> _Coded:
    cut = [text[:_TEXT_CHARS] for text in texts]
    codes = {label: code for code, label in enumerate(sorted(set(cut)))}
    return _Coded(name, list(codes), [codes[text] for text in cut], groups)


def _numbers(measure: Measure) -> _Numbers:
    places = measure.places
    values = [None if value is None else int(value.scaleb(places)) for value in measure.values]
    if sum(abs(value or 0) for value in values) >= _EXACT_UP_TO:
        raise InvalidInput(
            f"The total of {measure.name[:80]} has over 15 digits. Round its numbers."
        )
    return _Numbers(measure.name, measure.unit, places, values, measure.averaged)


def _notice(facts: Facts, flag: Flag) -> _Notice:
    name, said = words.flag_name(facts, flag), words.flag_words(facts, flag)
    text = flag.text[:_TEXT_CHARS]
    return _Notice(flag.measure, flag.column, text, flag.month, name, words.rise(flag), said)
