"""What a host takes from the place where it runs. `hosting.premises` has the other kind."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from errandry.egress.client import Client
from errandry.egress.outbound import Outbound
from errandry.engine.browsing.sessions import Sessions
from errandry.engine.budgets import Budgets
from errandry.engine.connectors import Connectors
from errandry.engine.extensions.calls import Calls
from errandry.engine.memory.forgetting import Forgetting
from errandry.engine.recovery import Recovery
from errandry.engine.retention.pruning import Retention
from errandry.home import Home
from errandry.ledger.ledger import Ledger
from errandry.recall.recall import Recall
from errandry.vault.client import Vault

if TYPE_CHECKING:
    from errandry.api.quota import Rations
    from errandry.cell.confines import Confines
    from errandry.engine.disk import Disk
    from errandry.inference.lent import Lent


class Premises:
    """The owner's own machine, where nothing is rationed or lent, and a daemon stays open.

    `open_host` calls each method once, in this order.
    """

    brief = False
    confines: "Confines | None" = None
    disk: "Disk | None" = None

    def enter(self, home: Home, ledger: Ledger) -> contextlib.AbstractAsyncContextManager[None]:
        return contextlib.nullcontext()

    def lend(self, env: Mapping[str, str], client: Client, vault: Vault) -> "Lent | None":
        return None

    def owners_env(self, env: Mapping[str, str]) -> Mapping[str, str]:
        return env

    def rations(self, budgets: Budgets) -> "Rations | None":
        return None

    def prepare(self, outbound: Outbound, recovery: Recovery, budgets: Budgets) -> None:
        """All is wired, and nothing runs yet."""


@dataclass(frozen=True)
class Background:
    """The parts that go on between a task's steps. A brief host waits for them before it closes."""

    recall: Recall
    retention: Retention
    forgetting: Forgetting
    sessions: Sessions
    connectors: Connectors
    extensions: Calls
