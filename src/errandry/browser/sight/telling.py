"""Telling only a part of a page: what has changed, or where some words stand."""

import difflib
import re
from collections.abc import Hashable
from dataclasses import dataclass

from errandry.browser.sight.folding import ROOM, Naming, first, written
from errandry.browser.sight.lines import Line, listed

HEADING = "Changes (+ new, ~ altered, - gone):"

_MOST_COMPARED = 3000
_MOST_GONE = 8
_MOST_FOUND = 20


@dataclass
class Told:
    """A page at the last look. The model has been `shown` some of its `lines`."""

    document: str
    lines: list[Line]
    shown: set[Hashable]


def key_of(line: Line) -> Hashable:
    """An element is itself whatever it says. A text is the same wherever it was made."""
    return line.node.identity if line.has_ref else line.head


def changes(told: Told, lines: list[Line], name: Naming) -> str | None:
    """None if so much has changed that the whole is better. What scrolls into view is new too."""
    pairs = _pairs(told.lines, lines)
    if pairs is None:
        return None
    marks: dict[Line, str] = {}
    for line in lines:
        old = pairs.get(line)
        if old is None or (line.node.near and not old.node.near and key_of(line) not in told.shown):
            marks[line] = "+"
        elif (old.head, old.tail) != (line.head, line.tail):
            marks[line] = "~"
    kept = set(pairs.values())
    gone = [line for line in told.lines if line not in kept and key_of(line) in told.shown]
    if not marks and not gone:
        return ""
    if 2 * len(pairs) < max(len(lines), len(told.lines)):
        return None
    fitting = set(first(sorted(marks, key=lambda line: not line.node.near), ROOM))
    rows = [f"- {written(line, name)[:200]}" for line in gone[:_MOST_GONE]]
    if len(gone) > _MOST_GONE:
        rows.append(f"- … and {len(gone) - _MOST_GONE} more lines")
    least = min((line.depth for line in fitting), default=0)
    for before, line in zip([None, *lines], lines, strict=False):
        if line in fitting:
            if (
                before
                and before not in fitting
                and line.node.role == "text"
                and len(line.head) < 30
            ):
                rows.append(f"  {written(before, name)[:200]}")  # A bare figure says too little.
            rows.append(f"{marks[line]} {' ' * (line.depth - least)}{written(line, name)}")
    if left := [line for line in marks if line not in fitting]:
        rows.append(f"+ … more [{name(left[0], True)}] {len(left)} lines folded")
    told.shown.update(map(key_of, fitting))
    return "\n".join([HEADING, *rows])


def found(lines: list[Line], words: str, name: Naming) -> list[tuple[Line | None, str]]:
    """Each line that has the words, between its neighbours. A text gets a ref, to be clicked."""
    wanted = " ".join(words.casefold().split())
    texts = [
        " ".join([line.head, line.node.value, *line.node.options]).replace('\\"', '"').casefold()
        for line in lines
    ]
    hits = [at for at, text in enumerate(texts) if wanted in text]
    if not hits and (parts := re.findall(r"\w+", wanted)):
        hits = [at for at, text in enumerate(texts) if all(part in text for part in parts)]
    shown = set(first([lines[at] for at in hits[:_MOST_FOUND]], ROOM))
    around = {at + by for at in hits[: len(shown)] for by in (-1, 0, 1, 2)}
    rows: list[tuple[Line | None, str]] = []
    for at in sorted(around & set(range(len(lines)))):
        line = lines[at]
        if rows and at - 1 not in around:
            rows.append((None, "…"))
        text = written(line, name, ref=line in shown)
        options = [option for option in line.node.options if wanted in option.casefold()]
        if line in shown and options and options[0] not in text:
            text += f", among them{listed(options, 400).removeprefix(' options')}"
        rows.append((line, text if line in shown or line.has_ref else text[:200]))
    if len(hits) > len(shown):
        rows.append((None, f"… {len(hits) - len(shown)} more lines match. Use more words."))
    return rows


def _pairs(old: list[Line], new: list[Line]) -> dict[Line, Line] | None:
    """Each new line that was there before, with the line that it was."""
    before, after = [key_of(line) for line in old], [key_of(line) for line in new]
    start, end, most = 0, 0, min(len(old), len(new))
    while start < most and before[start] == after[start]:
        start += 1
    while end < most - start and before[-1 - end] == after[-1 - end]:
        end += 1
    before, after = before[start : len(old) - end], after[start : len(new) - end]
    blocks = [(0, 0, start), (len(old) - end, len(new) - end, end)]
    if len(before) * len(after) > _MOST_COMPARED**2:
        return None
    matches = difflib.SequenceMatcher(None, before, after).get_matching_blocks()
    blocks += [(start + was, start + now, size) for was, now, size in matches]
    return {new[now + at]: old[was + at] for was, now, size in blocks for at in range(size)}
