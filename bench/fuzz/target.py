"""What a parser is fuzzed with, and the ways in which its input is changed and cut."""

import random
import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple


def spaced(text):
    return text.split(" ")


_TOKEN = re.compile(rb'"[\w.-]*"|-?\d+(?:\.\d+)?|[A-Za-z_\x80-\xff]+|.', re.DOTALL)
_NUMBERS = (0, -1, 1, 12, 24, 29, 31, 60, 99, 366, 1970, 2200, 9999, 2**31, 2**63, 2**64, 10**40)
NUMBERS = (*(str(number).encode() for number in _NUMBERS), b"9" * 4400, b"0.0000001", b"1e308")
ODD = (
    *NUMBERS[:8],
    *(text.encode() for text in spaced("² ٣ ３ ½ İ ß \u2028 \u202e \ufeff \0 \x85 😀")),
    *(b"\xff", b"\xed\xa0\x80"),
)


class Target(NamedTuple):
    """`check` raises if anything is wrong with what the parser makes of the bytes."""

    check: Callable[[bytes], None]
    seeds: list[bytes]
    words: list[bytes]
    longest: int = 8192


def encoded(*texts):
    return [text.encode() for text in texts]


def reworded(data, words, dice):
    """Change whole words and values. Regular expressions and C give the fuzzer no lead to them."""
    tokens = _TOKEN.findall(data) or [b""]
    for _ in range(dice.choice((1, 1, 1, 2, 3))):
        values = [at for at, token in enumerate(tokens) if len(token) > 1 or token.isalnum()]
        at = dice.choice(values) if values and dice.random() < 0.8 else dice.randrange(len(tokens))
        end, word = at + dice.choice((1, 1, 2, 5)), dice.choice(dice.choice((words, words, ODD)))
        if (numbers := [n for n in values if tokens[n][:1].isdigit()]) and dice.random() < 0.25:
            tokens[dice.choice(numbers)] = dice.choice(NUMBERS)
            continue
        match dice.randrange(10):
            case 0:
                tokens[at:end] = [b""]
            case 1:
                tokens[at:end] = [b"".join(tokens[at:end]) * dice.choice((2, 2, 3, 40, 1500))]
            case 2:
                tokens[at] = dice.choice(tokens)
            case 3 | 4:
                tokens.insert(at, word + dice.choice((b"", b" ")))
            case 5:
                tokens[at] = tokens[at][:-1] + word + tokens[at][-1:]
            case _:
                tokens[at] = word
    return b"".join(tokens)


def pieces(data, most=8):
    """The same data is always cut alike, so that a fault can be had again."""
    dice = random.Random(data)
    cuts = sorted(dice.sample(range(1, len(data)), min(most, len(data) - 1))) if data else []
    return [data[start:end] for start, end in pairwise([0, *cuts, len(data)])]
