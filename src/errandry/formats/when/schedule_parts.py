"""Taking the words of a repeating schedule apart. Every word has to find a place.

The reason in an InvalidInput is a clause.
"""

import re
from contextlib import suppress

from msgspec import Struct

from errandry.core.errors import InvalidInput
from errandry.formats.when.clocks import CLOCK, PART
from errandry.formats.when.days import DAY, MONTH, UNIT
from errandry.formats.when.moments import AMOUNT, Said, take_apart

_NOT_A_CLOCK = r"(?!(?<=\d) (?:to|oclock|[ap]m|times)\b)"
_TIME = rf"(?:{PART} )?{CLOCK}(?: (?:in |at )?{PART})?"
_NTH = r"(?:\d\d?th|last)"
_NTHS = rf"(?:{_NTH} (?:and )?|\d\d? and )*{_NTH}"
_MONTHS = rf"{MONTH}(?: (?:and )?{MONTH}(?! \d))*"
_WEEKDAYS = rf"{DAY} to (?:every )?{DAY}|{DAY}|weekday|weekend"
_MONTHLY = r"(?: (?:of|in) (?:every )?month)"
# The first that fits is taken.
_PATTERNS = (
    ("rate", rf"(\d+) times (?:1|per|every) ({UNIT})"),
    ("count", r"(?:for )?(\d+) times"),
    ("lasts", rf"for ({AMOUNT}){_NOT_A_CLOCK}"),
    ("period", rf"every ({AMOUNT}){_NOT_A_CLOCK}"),
    ("period", rf"every ((?:other |\d+th (?!day{_MONTHLY}))?{UNIT})"),
    ("period", r"(?:of|in) (month|year)"),
    ("other", rf"every (other)(?= (?:every )?(?:{DAY}|weekend|{PART}))"),
    ("except", rf"except ((?:(?:on |every |and )*(?:{_WEEKDAYS})\b ?)+)(?<! )"),
    ("past", r"(?:at )?(?:: (\d\d)|minute (\d\d?)|(\d\d?)(?: minute)? past(?: hour)?)"),
    ("past", r"(?:at )?(\d\d?) minute"),
    ("window", rf"(?:from |at )?({_TIME}) to ({_TIME})(?! (?:of )?{MONTH}| {UNIT})"),
    ("window", rf"between ({_TIME}) and ({_TIME})"),
    ("weekdays", rf"(?:from )?({DAY} to (?:every )?{DAY})"),
    ("months", rf"({MONTH} to {MONTH})"),
    ("monthdays", r"(?:from )?(\d\d?th to \d\d?th)(?! (?:of )?" + MONTH + ")"),
    ("bound", r"(from|to)"),
    ("clock", rf"at ({CLOCK})(?! (?:of )?{MONTH}(?! \d))"),
    ("dates", rf"({_NTHS}|\d\d?(?: and \d\d?)*)(?: day)? (?:of )?({_MONTHS})"),
    ("dates", rf"({MONTH}) ((?:\d\d?th (?:and )?)*\d\d?(?:th)?)(?! oclock| [ap]m)"),
    ("numbered", rf"({_NTHS}) ({DAY}|weekday)"),
    ("monthdays", rf"({_NTHS}) day|({_NTHS})(?<!last)|day (\d\d?)"),
    ("weekdays", f"({_WEEKDAYS})"),
    ("months", f"({MONTH})"),
    ("clock", f"({CLOCK})"),
    ("part", f"({PART})"),
    ("and", "(and)"),
    ("", r"(every|on|in|of|at|during|sharp|repeat|repeats|repeating|forever)"),
)
# A start or an end with these has taken words that belong to what follows it.
_RUNS_ON = r"\b(?:at|on|in|of|for|during)$|\bfor \d|\w (?:on|in) \D"
_OF_TIME = ("clock", "part")


class Piece(Struct, frozen=True):
    name: str
    words: tuple[str, ...]


class Parts(Struct):
    pieces: list[Piece] = []
    start: Said | None = None
    end: Said | None = None

    def all(self, *names: str) -> list[tuple[str, ...]]:
        return [piece.words for piece in self.pieces if piece.name in names]

    def one(self, name: str) -> tuple[str, ...]:
        found = list(dict.fromkeys(self.all(name)))
        if len(found) > 1:
            first, second = (" to ".join(words) for words in found[:2])
            raise InvalidInput(f"it has both {first!r} and {second!r}")
        return found[0] if found else ()

    def times(self) -> list[str]:
        """The words for times of day, which have to be the same on all the days."""
        places = [at for at, piece in enumerate(self.pieces) if piece.name in _OF_TIME]
        run = self.pieces[places[0] : places[-1] + 1] if places else []
        names = [piece.name for piece in run]
        several = "and" in names or max(map(names.count, _OF_TIME)) > 1
        if several and {*names} - {*_OF_TIME, "and"}:
            raise InvalidInput("its times have to stand together and hold for all of its days")
        return [piece.words[0] for piece in run if piece.name in (*_OF_TIME, "and")]


def schedule_parts(words: str, *, commas: bool) -> Parts:
    """`commas` says if the text had any. Without, "at 9 15" is no list of hours."""
    parts = Parts()
    within_days = bool(re.search(r"every (?:other |[\d.]+(?:th)? )?(?:minute|hour)", words))
    while words:
        piece, words = _next_piece(words)
        if piece.name == "bound":
            timed = within_days or bool(parts.all("clock"))
            words = _take_bound(parts, piece.words[0], words, timed=timed)
        if piece.name == "number":
            _check_is_hour(piece.words[0], parts.pieces, commas=commas)
            piece = Piece("clock", piece.words)
        if piece.name:
            parts.pieces.append(piece)
    return parts


def _next_piece(words: str) -> tuple[Piece, str]:
    for name, pattern in _PATTERNS:
        if found := re.match(rf"(?:{pattern})(?: |$)", words):
            name = "number" if found[0].strip().isdigit() else name
            return Piece(name, tuple(filter(None, found.groups()))), words[found.end() :]
    word, _, rest = words.partition(" ")
    with suppress(InvalidInput):
        if take_apart(f"now {word}").zone:
            return Piece("zone", (word,)), re.sub("^times( |$)", "", rest)
    raise InvalidInput(f"{word!r} is not understood there")


def _check_is_hour(number: str, before: list[Piece], *, commas: bool) -> None:
    names = [piece.name for piece in before[-2:]]
    if names[-1:] == ["part"] or names in (["clock", "and"], ["part", "and"]):
        return
    if not commas or names[-1:] != ["clock"]:
        raise InvalidInput(f"{number!r} could be a date, a time of day or a length")


def _take_bound(parts: Parts, side: str, words: str, *, timed: bool) -> str:
    """The words that are left. Unless `timed`, a time of day is the schedule's, not the bound's."""
    what = "start" if side == "from" else "end"
    if getattr(parts, what):
        raise InvalidInput(f"it has two {what}s")
    each = words.split()
    for length in range(len(each), 0, -1):
        phrase, rest = " ".join(each[:length]), " ".join(each[length:])
        if re.search(_RUNS_ON, phrase) or rest.startswith("times"):
            continue
        with suppress(InvalidInput):
            said = take_apart(re.sub(r"^(?=\d\d?$)", "at ", phrase))
            if not said.zone and (timed or not said.dated or not (said.clock or said.part)):
                setattr(parts, what, said)
                return rest
    raise InvalidInput(
        f"its {what}, {words!r}, is no day or time" if words else f"it has no {what}"
    )
