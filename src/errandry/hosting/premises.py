"""How a host differs on an operator's machine, wired in one place."""

import contextlib
from collections.abc import Mapping
from types import MappingProxyType

from errandry.api.quota import Rations
from errandry.cell.confines import Confines
from errandry.core.tenancy import Tenancy
from errandry.egress.client import Client
from errandry.egress.outbound import Outbound
from errandry.engine.budgets import Budgets
from errandry.engine.disk import Disk
from errandry.engine.recovery import Recovery
from errandry.home import Home
from errandry.inference.lent import Lent
from errandry.ledger.index_file import delete_indexes
from errandry.ledger.ledger import Ledger
from errandry.premises import Premises
from errandry.running.machine import is_own_address
from errandry.vault.client import Vault

# All that the owner's parts of a host get in place of the operator's environment.
_OWNERS_ENV = MappingProxyType({"PATH": "/usr/local/bin:/usr/bin:/bin"})


class Rented(Premises):
    """For one host, which is `brief`: it is closed whenever it has nothing to do."""

    brief = True
    disk: Disk

    def __init__(self, tenancy: Tenancy) -> None:
        self._tenancy = tenancy

    def enter(self, home: Home, ledger: Ledger) -> contextlib.AbstractAsyncContextManager[None]:
        ledger.standing.confine(self._tenancy)
        self._home, self._ledger = home, ledger
        self.confines = Confines(home.path, self._tenancy.quota)
        self.disk = Disk(home.path, home.disk_use, ledger, self.confines)
        return self.disk.watching()

    def lend(self, env: Mapping[str, str], client: Client, vault: Vault) -> Lent:
        return Lent(env, client, vault)

    def owners_env(self, env: Mapping[str, str]) -> Mapping[str, str]:
        return _OWNERS_ENV

    def rations(self, budgets: Budgets) -> Rations:
        return Rations(self._ledger, budgets, self.disk)

    def prepare(self, outbound: Outbound, recovery: Recovery, budgets: Budgets) -> None:
        outbound.listens_at = is_own_address
        if self._tenancy.contested:
            recovery.contest()
            delete_indexes(self._home.activity, self._home.recall)
        budgets.reconsider()
