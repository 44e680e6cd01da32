"""The program of a cell that compares two versions, which can take long. No host imports it."""

import difflib
import re
from collections.abc import Iterator

import msgspec

from errandry.api.artifacts.shapes import ChangedLine, Comparison
from errandry.cell import wire
from errandry.core.quoting import clipped

MAX_LINES = 2000
_AROUND, _LINE_CHARS, _ALIKE = 2, 2000, 0.5
_WORD = re.compile(r"\d[\d.,:]*\d|\w+|.")


def _answer(payload: bytes, _: wire.Line) -> bytes:
    order = msgspec.msgpack.decode(payload, type=Comparison)
    found, room = order.blank, MAX_LINES
    before, after = _lines(order.before), _lines(order.after)
    for group in difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(_AROUND):
        passage: list[ChangedLine] = []
        for tag, a, b, c, d in group:
            if tag == "equal":
                passage += [
                    ChangedLine("same", [clipped(line, _LINE_CHARS)]) for line in before[a:b]
                ]
            else:
                found.cut |= max(b - a, d - c) > room // 2
                passage += _replaced(before[a:b][: room // 2], after[c:d][: room // 2])
            if (left := room - len(passage)) <= 0:
                break
        found.passages.append(passage)
        if (room := left) <= 0:
            found.cut = True
            break
    return msgspec.json.encode(found)


def _lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]


def _replaced(old: list[str], new: list[str]) -> Iterator[ChangedLine]:
    pairs = [_pieces(one, other) for one, other in zip(old, new, strict=False)]
    yield from (ChangedLine("removed", pieces) for pieces, _ in pairs)
    yield from (ChangedLine("removed", [line]) for line in old[len(pairs) :])
    yield from (ChangedLine("added", pieces) for _, pieces in pairs)
    yield from (ChangedLine("added", [line]) for line in new[len(pairs) :])


def _pieces(old: str, new: str) -> tuple[list[str], list[str]]:
    if max(len(old), len(new)) > _LINE_CHARS:
        return [old], [new]
    one, other = _WORD.findall(old), _WORD.findall(new)
    matcher = difflib.SequenceMatcher(str.isspace, one, other, autojunk=False)
    if matcher.ratio() < _ALIKE:
        return [old], [new]
    steps = matcher.get_opcodes()
    start = [""] * (steps[0][0] != "equal")
    return (
        start + ["".join(one[a:b]) for _, a, b, _, _ in steps],
        start + ["".join(other[c:d]) for _, _, _, c, d in steps],
    )


if __name__ == "__main__":
    wire.serve({"compare": _answer})
