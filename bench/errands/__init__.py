"""Twelve errands, each in a world of its own that judges any model from outside."""

import importlib
from dataclasses import dataclass

_MODULES = (
    "trip", "lamp", "dinner", "fares", "school", "marathon", "broadband", "spending", "weekly",
    "minutes", "briefing", "triage",
)  # fmt: skip
NUMBERS = range(1, len(_MODULES) + 1)


@dataclass(frozen=True)
class Errand:
    """`parts` is the scripted model's script, which the `world` never sees."""

    title: str
    world: type
    parts: dict


def errand(number):
    return importlib.import_module(f"{__name__}.{_MODULES[number - 1]}").ERRAND
