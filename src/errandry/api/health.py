"""Whether this host can do its work, and if not, what to do about it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import errandry
from errandry import loops
from errandry.api import shapes as s
from errandry.api.checkup import Check, cells_start, examine, of_the_home
from errandry.api.health_shapes import Finding, MonitorView
from errandry.api.readiness import Readiness
from errandry.cell.launch import Sandbox
from errandry.core.errors import ErrandryError
from errandry.core.task import State
from errandry.egress.outbound import Outbound
from errandry.engine.connectors import Connectors
from errandry.engine.logins import SignInNeeded
from errandry.engine.pausing import PAUSED
from errandry.engine.zone import zone_of
from errandry.home import Home
from errandry.inference.local import files
from errandry.inference.providers import Route
from errandry.inference.roles import HELPING, SLOTS
from errandry.inference.thinker import Thinker
from errandry.ledger.ledger import Ledger
from errandry.running import machine
from errandry.running.monitor import Monitor
from errandry.running.watch import prove_writable
from errandry.sentinel.policy import Policy
from errandry.vault.client import Vault

_PROVEN_SECONDS = 300
# A hosted owner gets these checks. Any other tells of the machine, which is the operator's.
_THE_OWNERS = {"vault", "model", *HELPING, "accounts", "routines", "hooks", "channels", "recall"}


@dataclass
class Health:
    home: Home
    ledger: Ledger
    sandbox: Sandbox
    vault: Vault
    thinker: Thinker
    outbound: Outbound
    policy: Callable[[], Policy]
    connectors: Connectors
    daemon: bool
    more_checks: dict[str, Callable[[], Awaitable[str]]] = field(default_factory=dict)
    why_no_groups: str = "only `errandry up` makes them, where a cgroup is delegated to it"

    def __post_init__(self) -> None:
        self.monitor = Monitor(self.ledger, self.vault, self.outbound)
        self._proven_at = time.monotonic()
        self.readiness = Readiness(
            {
                "ledger": partial(prove_writable, self.ledger),
                "disk": partial(machine.room, self.home, machine.FULL_BYTES),
                "sandbox": self._cells_still_start,
                "vault": self._unlock,
                "model": self._keyed_route,
                "policy": self._policy,
                "loops": self._loops,
            }
        )

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/api/status", self.status),
            ("POST", "/api/prepare", self.prepare_model),
            ("GET", "/api/doctor", self.doctor),
            ("GET", "/api/monitor", self.show_monitor),
            ("PUT", "/api/monitor", self.set_monitor),
            ("DELETE", "/api/monitor", self.remove_monitor),
        ]

    async def show_monitor(self) -> MonitorView:
        """Say which outside monitor is pinged, if any, and how that goes."""
        host = (await self.monitor.url()).authority if self.monitor.is_set else ""
        at = self.monitor.pinged_at
        return MonitorView(host, s.moment(at) if at else None, self.monitor.trouble)

    async def set_monitor(self, body: s.NewValue) -> MonitorView:
        """Ping a URL now, and from then on while the daemon is ready. It is kept in the vault."""
        self.ledger.standing.refuse_if_hosted(
            "nothing runs to ping a monitor while it is idle", "The operator watches the service."
        )
        await self.monitor.set(body.value)
        return await self.show_monitor()

    async def remove_monitor(self) -> MonitorView:
        """Stop pinging the monitor."""
        await self.monitor.remove()
        return await self.show_monitor()

    async def prepare(self) -> None:
        """Raise unless a cell starts, the vault opens and a model is chosen."""
        await self.thinker.agent.start()
        await self.thinker.primary()
        await self._unlock()

    async def prepare_model(self) -> s.Status:
        """Wait until an errand could start at once. The embedded model is fetched if need be."""
        await self.prepare()
        if not (await self.thinker.primary()).url:
            await self.thinker.embedded.server()
        return self.status()

    def has_chosen_model(self) -> bool:
        """Until the owner has, nothing is downloaded ahead of need."""
        return self.thinker.is_chosen()

    def status(self) -> s.Status:
        """Say what is serving this home, and how many tasks still have work to do unattended."""
        store = self.ledger.store
        unfinished = sum(
            store.count(state=one, parent="") for one in (State.WAITING, State.RUNNING)
        )
        active, paused = self.ledger.routines.count("active"), self.ledger.standing.settings.paused
        return s.Status(errandry.__version__, self.daemon, unfinished, active, paused)

    async def doctor(self) -> list[Finding]:
        """Check all that this host relies on, from the sandbox to the disk."""
        settings, monitor = self.ledger.standing.settings, self.monitor
        checks: dict[str, Check] = {
            "sandbox": partial(cells_start, self.sandbox),
            "cgroups": self._groups,
            "ledger": self._ledger,
            "vault": self._vault,
            "policy": self._policy,
            "model": self._model,
            **{role: partial(self._model, role) for role in HELPING if SLOTS[role].of(settings)[0]},
            "accounts": self._accounts,
            "routines": self._routines,
            **({"hooks": self._hooks} if self.ledger.hooks.count("on", "broken") else {}),
            **self.more_checks,
            **({"monitor": partial(monitor.check, self.daemon)} if monitor.is_set else {}),
            **({"loops": self._loops} if loops.down() else {}),
            "clock": lambda: machine.clock(self.ledger.now(), self.ledger.store.latest()),
            "zone": partial(machine.zone, settings.zone, zone_of(settings)),
            **of_the_home(self.home),
        }
        if self.ledger.standing.tenancy:
            checks = {name: check for name, check in checks.items() if name in _THE_OWNERS}
        return await examine(checks) + [Finding("paused", True, PAUSED)] * settings.paused

    async def _cells_still_start(self) -> None:
        """The agent may live on long after a change to the machine has broken the sandbox."""
        await self.thinker.agent.start()
        if time.monotonic() - self._proven_at > _PROVEN_SECONDS:
            await cells_start(self.sandbox)
            self._proven_at = time.monotonic()

    async def _unlock(self) -> None:
        if self.home.has_passphrase:
            await self.vault.unlock()

    def _loops(self) -> None:
        if names := loops.down():
            raise ErrandryError(f"The loop for {names[0]} has crashed. See `errandry logs`.")

    def _groups(self) -> str:
        if (groups := self.sandbox.groups) is None:
            alone = "Memory is limited for each process, and not for a cell as a whole."
            raise machine.Caution(f"Cells have no cgroups: {self.why_no_groups}. {alone}")
        if "memory" not in groups.controllers:
            advice = "On a Raspberry Pi, add cgroup_enable=memory to the kernel's command line."
            raise machine.Caution(f"{groups.folder} has no memory controller. {advice}")
        return f"Each cell has one in {groups.folder}, for {', '.join(groups.controllers)}."

    async def _ledger(self) -> str:
        from errandry.ledger.audit import verify

        database = self.ledger.store.database
        if faults := (await asyncio.to_thread(verify, database)).faults:
            raise ErrandryError(f"{faults[0]}. Restore {database} from a copy.")
        prove_writable(self.ledger)
        return f"{self.ledger.store.position():,} events, and every hash chain holds."

    async def _vault(self) -> str:
        await self.vault.unlock()
        for secret in list(self.ledger.standing.secrets.values()):
            await self.vault.release(secret.name, secret.endpoint)
        kept = "under your passphrase" if self.home.has_passphrase else "in a file"
        return f"It opens. Its key is kept {kept}."

    async def _policy(self) -> str:
        if error := self.policy().error:
            raise ErrandryError(f"Every call is denied until {self.home.policy} is mended: {error}")
        return "The built-in rules" + (", and yours." if self.home.policy.exists() else ".")

    async def _keyed_route(self, role: str = "main") -> Route:
        route = self.thinker.assigned(role) or await self.thinker.primary()
        if route.hosted and not route.lent and not self.outbound.has_key(route.key_name):
            raise ErrandryError(
                f"{route.model} has no key. Run `errandry secrets set {route.key_name}`."
            )
        return route

    async def _model(self, role: str = "main") -> str:
        if not (route := await self._keyed_route(role)).url:
            model = files.installed()
            return f"Embedded: {model.stem}." if model else "Embedded; downloaded on first use."
        if route.lent:
            return f"{route.model}, which the operator lends."
        await self.outbound.probe(route.url)
        return f"{route.model}, at {route.url}, which takes connections."

    async def _accounts(self) -> str:
        standing = self.ledger.standing
        for key, why in standing.lapsed.items():
            raise SignInNeeded(standing.accounts[key], why)
        await self.connectors.prove_secrets()
        return f"Connected: {', '.join(standing.accounts) or 'none'}."

    async def _routines(self) -> str:
        there = self.ledger.routines.all("active", "paused")
        for one in there:
            if one.failing or (one.status == "paused" and one.failed_runs):
                show = f"errandry {one.terms.kind} show {one.id}"
                raise ErrandryError(f"The {one.name} does not work. See `{show}`.")
        active = sum(one.status == "active" for one in there)
        if active and not self.daemon:
            raise ErrandryError(f"No daemon runs the {active:,} that are set. Use `errandry up`.")
        return f"{active:,} schedules, watches and triggers are active."

    async def _hooks(self) -> str:
        for hook in self.ledger.hooks.all("broken"):
            raise ErrandryError(
                f"The hook {hook.id} was switched off: {hook.trouble}. Add it again when it is"
                f" mended, or run `errandry hooks remove {hook.id}`."
            )
        return f"Switched on: {', '.join(sorted(hook.id for hook in self.ledger.hooks.all('on')))}."
