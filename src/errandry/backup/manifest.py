"""The two entries of a backup that are no part of the home: its first, and its last."""

import msgspec
from msgspec import Struct

from errandry.core.errors import InvalidInput
from errandry.core.labels import Labels

FORMAT = 1
FIRST, LAST = "backup.json", "labels.json"
FOLDERS = ("vault", "artifacts", "computer")
MADE_AGAIN = "computer/skills"
LEDGER = "ledger.db"
FILES = ("policy.cedar", "backup-recipients.txt")
NO_BACKUP = "This age file holds no whole backup of Errandry's."


class _Versioned(Struct):
    format: int


class Manifest(_Versioned):
    """`errandry` is the release that made it, and `position` the ledger's last event."""

    errandry: str
    made_at: float
    position: int


class LaterLabels(Struct):
    """The folders are read after the ledger, so they may hold what was written with these."""

    tasks: dict[str, Labels] = {}
    folders: dict[str, Labels] = {}


def read_manifest(data: bytes) -> Manifest:
    try:
        if (found := msgspec.json.decode(data, type=_Versioned).format) > FORMAT:
            raise InvalidInput(
                f"A newer Errandry made this backup (format {found}). Upgrade first."
            )
        return msgspec.json.decode(data, type=Manifest)
    except msgspec.DecodeError:
        raise InvalidInput(NO_BACKUP) from None
