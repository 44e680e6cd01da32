"""The wider grant that a card can offer: one place, by any tool, whatever a task has read.

A plain grant is for one tool and the sources that one task had read. The same site then asks
again for each new attachment, and the same mailbox for each kind of change.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from errandry.core.grants import ANY_SOURCE, SITE_READERS, Scope
from errandry.core.tool import Effect, InAccount
from errandry.engine.catalog import Catalog

_CHANGES = {"mail": "move or trash mail", "calendar": "add, change or delete events without guests"}


def offer_of(scopes: Iterable[Scope]) -> str:
    """What a card says of it. It is empty unless every one of these scopes can be widened."""
    each = list(dict.fromkeys(map(in_words, scopes)))
    return f"{' and '.join(each)}, whatever the errand has read" if each and all(each) else ""


def widened(scope: Scope, catalog: Catalog) -> Scope:
    """Just what `offer_of` says, as one grant, so that one revocation ends all of it."""
    tools: Iterable[str] = SITE_READERS
    if scope.effect is Effect.UNDOABLE:
        tools = (
            tool.name
            for tool in catalog.tools.values()
            if isinstance(tool.work, InAccount) and tool.effect is Effect.UNDOABLE
            if scope.account.startswith(f"{tool.work.service}:")
        )
    first, *others = tools
    return replace(scope, tool=first, also=tuple(others), sources=frozenset({ANY_SOURCE}))


def in_words(scope: Scope) -> str:
    service, _, name = scope.account.partition(":")
    if scope.effect is Effect.VISIT and scope.tool in SITE_READERS and not scope.account:
        return f"read {scope.destination} by fetch or by command"
    if scope.effect is Effect.UNDOABLE and service in _CHANGES and not scope.destination:
        return f"{_CHANGES[service]} in {name}"
    return ""
