"""Making an export: from a copy of the ledger, in a draft folder that gets its name once whole.

It runs in the owner's command and not in the host, which it neither needs nor holds up.
"""

import contextlib
import os
import tempfile
import time
from pathlib import Path

from errandry.api.data.contents import Contents
from errandry.api.data.drafting import drafting, free_folder
from errandry.api.data.shapes import Exported
from errandry.core.errors import InvalidInput, NotFound
from errandry.home import Home
from errandry.ledger import transfer
from errandry.ledger.database import Database
from errandry.ledger.ledger import Ledger
from errandry.ledger.sqlite import File
from errandry.ledger.store import Store


def export(home: Home, wanted: Path, database: Database | None = None) -> Exported:
    if Path(os.path.realpath(wanted)).is_relative_to(home.path):
        raise InvalidInput(f"{wanted} is in Errandry's home. Name a folder outside it.")
    folder = free_folder(wanted)
    if not (database or home.ledger.exists()):
        raise NotFound(f"{home.path} has no ledger yet. Is ERRANDRY_HOME the one that you meant?")
    with drafting(folder) as draft:
        return fill(home, database, draft, Exported(str(folder)))


def fill(home: Home, database: Database | None, draft: Path, made: Exported) -> Exported:
    with tempfile.TemporaryDirectory(dir=draft) as scratch:
        copy = Path(scratch, home.ledger.name)
        if database:
            transfer.snapshot(database, copy)
        else:
            File(home.ledger).copy_to(copy)
        with contextlib.closing(Store(copy)) as store:
            Contents(home, Ledger(store, time.time), draft, made).write()
    return made
