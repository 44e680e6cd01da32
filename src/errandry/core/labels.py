"""What a task has read, which decides what it may send."""

import functools
import operator
from collections.abc import Iterable

from msgspec import Struct


class Labels(Struct, frozen=True, omit_defaults=True):
    """Labels only ever join. `private` names the sources of the owner's data that were read."""

    private: frozenset[str] = frozenset()
    untrusted: bool = False

    def __or__(self, other: "Labels") -> "Labels":
        return Labels(self.private | other.private, self.untrusted or other.untrusted)

    def covers(self, other: "Labels") -> bool:
        return self | other == self


CLEAN = Labels()
UNTRUSTED = Labels(untrusted=True)


def private(source: str) -> Labels:
    return Labels(private=frozenset({source}))


def joined(labels: Iterable[Labels]) -> Labels:
    return functools.reduce(operator.or_, labels, CLEAN)
