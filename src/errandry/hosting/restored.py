"""After a cluster's database has gone back in time: each home is treated as a restored one.

One transaction marks all owners, so none is missed. Each one's next shift does the rest, before it
opens their host.
"""

import contextlib
import time

from errandry.core.errors import Conflict, NotFound
from errandry.core.tenancy import Tenancy
from errandry.engine.restoring import Restoring
from errandry.home import Home
from errandry.hosting import tables
from errandry.hosting.directory import Directory
from errandry.hosting.tables import owners, workers
from errandry.ledger.database import Database
from errandry.ledger.index_file import delete_indexes
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store


def declare(directory: Directory) -> int:
    """Returns the number of owners. Any worker that still runs is struck off."""
    with tables.transaction(directory.engine) as db:
        db.execute(workers.delete())
        count = db.execute(owners.update().values(restored=True)).rowcount
    for owner in directory.all():
        with contextlib.suppress(NotFound, Conflict):  # They are being erased.
            directory.change(owner)
    return count


def guard(home: Home, database: Database, tenancy: Tenancy) -> None:
    delete_indexes(home.activity, home.recall)  # The volume may be ahead of the ledger.
    with contextlib.closing(Store(database)) as store:
        ledger = Ledger(store, time.time)
        ledger.standing.confine(tenancy)
        Restoring(ledger, store.latest() or ledger.now()).reconcile()
