"""Faults, collected by kind so that one does not hide the next, each with its shortest input."""

import json
import traceback

from bench.fuzz.namespace import FOLDER


class Broken(Exception):
    """An oracle does not hold. Its arguments are the promise and what was seen."""


def expect(holds, promise, seen=""):
    if not holds:
        raise Broken(promise, seen)


def kind_of(error):
    """A promise, or else the type of the error and the last of our functions that it passed."""
    if isinstance(error, Broken):
        return f"broken: {error.args[0]}", str(error.args[1])
    frames = traceback.extract_tb(error.__traceback__)
    last = [frame for frame in frames if "/src/errandry/" in frame.filename] or frames
    place = last[-1].filename.rpartition("/errandry/")[2]
    return f"{type(error).__name__} in {place}:{last[-1].name}", str(error)


class Faults:
    def __init__(self):
        self.runs, self._kinds = 0, {}

    def note(self, kind, detail, given):
        given, known = ascii(given), self._kinds.get(kind)
        if known is None or len(given) < len(known["input"]):
            count = known["count"] if known else 0
            found = {"kind": kind, "count": count, "detail": ascii(detail)[1:600], "input": given}
            self._kinds[kind] = found
        self._kinds[kind]["count"] += 1
        if known is None:
            self.write()

    def write(self, **more):
        report = {"runs": self.runs, **more, "faults": list(self._kinds.values())}
        (FOLDER / "report.new").write_text(json.dumps(report))
        (FOLDER / "report.new").replace(FOLDER / "report.json")
