"""What an open errand has been doing, from the end of its log."""

from dataclasses import dataclass, field

from errandry.api.shapes import Happening

LOOKED_AT, SHOWN_STEPS = 40, 4
_ENDS = {"done": "done", "failed": "failed", "deny": "failed", "declined": "failed"}


@dataclass
class Step:
    text: str
    state: str = "open"


@dataclass
class Progress:
    """`words` are the last that the model wrote on its way."""

    steps: list[Step] = field(default_factory=list)
    words: str = ""


def progress_of(log: list[Happening]) -> Progress:
    steps: dict[str, Step] = {}
    words = ""
    for one in log:
        if one.kind == "proposal":
            steps[one.op] = Step(one.text)
        elif one.status == "examined" and one.op in steps:
            steps[one.op].text = one.text
        elif one.kind == "model":
            words = one.text
        elif one.op in steps and one.status in _ENDS:
            steps[one.op].state = _ENDS[one.status]
        elif one.status == "ask":  # Its card shows it.
            steps.pop(one.op, None)
    return Progress(list(steps.values())[-SHOWN_STEPS:], words)
