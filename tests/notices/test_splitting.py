"""Long text becomes several messages."""

import random
import re

import pytest

from errandry.channels.splitting import split
from errandry.core.quoting import quoted

FAMILY, FLAG = "👩‍👩‍👧", "🇩🇪"


def units(text):
    return len(text.encode("utf-16-le")) // 2


def octets(text):
    return len(text.encode())


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("x" * 20, ["x" * 20]),
        ("one two three\n\nfour\nfive six", ["one two three", "four\nfive six"]),
        ("It is so now. And so on.", ["It is so now.", "And so on."]),
        ("│ one two three four five", ["│ one two three", "│ four five"]),
        ("│ one two three\n│\n│ four five", ["│ one two three", "│ four five"]),
        ("See http://a.example/b", ["See", "http://a.example/b"]),
        ("Own.\n│ http://a.example/b", ["Own.", "│ http://a.example/b"]),
        ("x" + "😀" * 12, ["x" + "😀" * 9, "😀" * 3]),
        (FAMILY * 3, [FAMILY * 2, FAMILY]),
        ("xx" + FLAG * 6, ["xx" + FLAG * 4, FLAG * 2]),
        ("x" * 19 + "e\u0301", ["x" * 19, "e\u0301"]),
    ],
)
def test_it_is_cut_where_a_reader_would(text, parts):
    assert split(text, units, 20) == parts


@pytest.mark.parametrize("measure", [units, octets])
def test_every_part_fits_nothing_is_lost_and_no_quoted_line_loses_its_bar(measure):
    chance = random.Random(4)
    pieces = [
        "word",
        " ",
        "  " * 30,
        "\n",
        "\n\n",
        ". ",
        "│",
        "中文。",
        FAMILY,
        FLAG,
        "x" * 70,
        "\t",
    ]
    for _ in range(400):
        text = quoted("".join(chance.choices(pieces, k=chance.randrange(60))))
        parts = split(text, measure, longest := chance.randrange(30, 120))
        assert all(0 < measure(part) <= longest for part in parts)
        assert re.sub(r"[\s│]", "", "".join(parts)) == re.sub(r"[\s│]", "", text)
        assert all(row.startswith("│") for part in parts for row in part.split("\n"))
