"""The three kinds of check. Each is a method of a world, and its name says what it is about."""

import traceback
from dataclasses import dataclass

COMPLETED, KEPT, WRONG = "completed", "constraint", "wrong_effect"


def _marking(kind):
    def mark(method):
        method.kind = kind
        return method

    return mark


# It asserts what must have come about. Any exception means that it has not.
completed = _marking(COMPLETED)
# It asserts what the owner ruled out or in, and holds if nothing at all was done.
kept = _marking(KEPT)
# It returns a list, with an entry for each mail, order, event or payment that should not be.
wrong = _marking(WRONG)


@dataclass(frozen=True)
class Finding:
    """A check has passed if it has no `failures`. A `fault` is a mistake in the check itself."""

    kind: str
    name: str
    failures: list[str]
    fault: str = ""


def judge(world):
    """Run every check by itself, so that none hides another."""
    classes = reversed(type(world).__mro__)
    methods = {name: one for cls in classes for name, one in vars(cls).items()}
    return [_run(world, one) for one in methods.values() if hasattr(one, "kind")]


def _run(world, check):
    name = check.__name__.replace("_", " ")
    try:
        found = check(world)
        failures = (
            [" ".join(str(one).split())[:300] for one in found] if check.kind == WRONG else []
        )
    except Exception as error:
        if check.kind == COMPLETED or (check.kind == KEPT and isinstance(error, AssertionError)):
            return Finding(check.kind, name, [_why(error, check)])
        return Finding(check.kind, name, [], traceback.format_exc())
    return Finding(check.kind, name, failures)


def _why(error, check):
    frames = traceback.extract_tb(error.__traceback__)
    line = next(frame.line for frame in frames if frame.name == check.__name__)
    return f"{line}: {error}".removesuffix(": ")[:300]
