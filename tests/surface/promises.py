"""The list of the public surface: its lines, and which changes break them.

`python -m tests.surface.promises` adds to the list what is new. With `--anew` it also drops what is
gone, which is only for what no release has had.
"""

import sys
from pathlib import Path
from typing import NamedTuple

LIST = Path(__file__).parents[2] / "docs/surface.txt"
HOW = "Add what is new with: .venv/bin/python -m tests.surface.promises"
_HEADING = f"""\
# What stays in later releases. A line is `THING`, `THING: A | B` or `THING needs A, B`.
# The tests fail if a thing or one of its values goes, or if a thing needs more than it did.
# {HOW}
"""


class Terms(NamedTuple):
    offers: frozenset = frozenset()
    needs: frozenset = frozenset()


def offers(thing, *values):
    return thing, Terms(offers=frozenset(map(str, values)))


def needs(thing, *names):
    return thing, Terms(needs=frozenset(names))


def line_of(thing, terms):
    if terms.needs:
        return f"{thing} needs {', '.join(sorted(terms.needs))}"
    return f"{thing}: {' | '.join(sorted(terms.offers))}" if terms.offers else thing


def text_of(surface):
    return _HEADING + "".join(f"{line_of(thing, surface[thing])}\n" for thing in sorted(surface))


def parsed(text):
    def terms_in(line):
        if ": " in line:
            thing, values = line.split(": ", 1)
            return offers(thing, *values.split(" | "))
        thing, _, names = line.partition(" needs ")
        return needs(thing, *filter(None, names.split(", ")))

    return dict(terms_in(line) for line in text.splitlines() if not line.startswith("#"))


def broken(listed, present):
    faults = []
    for thing, promised in listed.items():
        if (now := present.get(thing)) is None:
            faults.append(f"{thing} is gone")
        elif gone := promised.offers - now.offers:
            faults.append(f"{thing} no longer has {' | '.join(sorted(gone))}")
        elif more := now.needs - promised.needs:
            faults.append(f"{thing} now needs {', '.join(sorted(more))}")
    return faults


if __name__ == "__main__":
    from tests.surface.survey import survey

    found = survey()
    if sys.argv[1:] != ["--anew"] and (faults := broken(parsed(LIST.read_text()), found)):
        sys.exit("\n".join([*faults, "Keep these working. If no release has had them: --anew"]))
    LIST.write_text(text_of(found))
