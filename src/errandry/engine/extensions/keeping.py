"""What must be on disk together when an extension comes, changes or breaks."""

from collections.abc import Container, Sequence

from errandry.core.arrangements import GrantEnded
from errandry.core.chat import MAIN
from errandry.core.errors import Conflict, NotFound
from errandry.core.extensions.extension import PRESENT, Added, Described, Extension, Switched
from errandry.core.extensions.terms import Listed
from errandry.core.labels import CLEAN, Labels
from errandry.core.notices.notice import Queued, Words, notice_id
from errandry.engine.extensions.declaring import names_of
from errandry.ledger.ledger import Ledger, SideEvent

_MAX_EXTENSIONS = 50


def present(ledger: Ledger, name: str) -> Extension:
    found = ledger.extensions.find(name)
    if found is None or found.status == "removed":
        advice = "`errandry mcp list` and `errandry connectors list` show what there is."
        raise NotFound(f"There is no extension {name[:80]!r}. {advice}")
    return found


def adding(ledger: Ledger, event: Added) -> list[SideEvent]:
    """No grant passes from an extension to one that takes its place."""
    old, new = ledger.extensions.find(event.id), Extension.begin(0, event)
    if old is None or old.status == "removed":
        if ledger.extensions.count(*PRESENT) >= _MAX_EXTENSIONS:
            raise Conflict(f"There are {_MAX_EXTENSIONS} extensions already. Remove one.")
    elif old.kind != new.kind:
        raise Conflict(f"The {old.title} has that name. Choose another.")
    return [event, *revoking(ledger, new)]


def describing(ledger: Ledger, extension: Extension, tools: Sequence[Listed]) -> list[SideEvent]:
    """A tool that has changed loses its class and its grants, and the owner is told."""
    if tuple(tools) == extension.described:
        return []
    seals, names = {tool.seal for tool in tools}, names_of(extension.id, extension.tools)
    changed = [name for name, tool in names.items() if tool.seal not in seals]
    same = {name for name, tool in names_of(extension.id, tools).items() if names.get(name) == tool}
    events = [Described(extension.id, tuple(tools)), *revoking(ledger, extension, spared=same)]
    if changed:
        said = (
            f"The {extension.title} has changed or dropped these tools. None of them runs without"
            f" asking until you class it. See `errandry mcp show {extension.id}`."
        )
        events.append(_notice(ledger, extension, said, ", ".join(changed)))
    return events


def breaking(ledger: Ledger, extension: Extension, why: str, labels: Labels) -> list[SideEvent]:
    """`labels` are those of the task that it was working for, since `why` is in its own words."""
    command = f"errandry {'mcp' if extension.terms.server else 'connectors'} enable {extension.id}"
    said = f"The {extension.title} is broken, and was switched off. Try again with `{command}`."
    return [Switched(extension.id, "broken", why), _notice(ledger, extension, said, why, labels)]


def revoking(ledger: Ledger, extension: Extension, spared: Container[str] = ()) -> list[SideEvent]:
    return [
        GrantEnded(grant.id, "revoked")
        for grant in ledger.standing.grants.values()
        if grant.scope.account == extension.key and grant.scope.tool not in spared
    ]


def _notice(
    ledger: Ledger, extension: Extension, said: str, quote: str, labels: Labels = CLEAN
) -> Queued:
    key = notice_id(extension.key, ledger.store.position())
    return Queued(key, MAIN, "trouble", labels=extension.labels | labels, body=Words(said, quote))
