"""The call that brings an artifact up to date from its data, which needs no model."""

from collections.abc import Sequence

import msgspec

from errandry.core import events as e
from errandry.core.artifacts.artifact import Artifact
from errandry.core.errors import InvalidInput
from errandry.core.tool import Publishing
from errandry.engine.catalog import Catalog


def can_renew(catalog: Catalog, artifact: Artifact) -> bool:
    work = catalog.work_of(artifact.latest.tool)
    return isinstance(work, Publishing) and work.renews


def renewal(
    catalog: Catalog, artifact: Artifact, op: str, add: Sequence[str] = (), drop: Sequence[str] = ()
) -> e.Proposed:
    """With nothing to `add` or `drop`, it reads the artifact's feeds again.

    Otherwise it leaves them alone, so that a folder that is no longer shared is not in the way.
    """
    if not can_renew(catalog, artifact):
        raise InvalidInput(f"Only a dashboard is built from data, and this is {artifact.name}.")
    data = add if add or drop else artifact.latest.edition.feeds
    arguments = {"artifact": artifact.id, "data": data, "drop": drop}
    call = catalog.read(artifact.latest.tool, msgspec.json.encode(arguments).decode())
    return call.proposal(op, "errandry")
