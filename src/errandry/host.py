"""The one module that wires the parts together.

`open_host` builds them in four stages, each from those before it, and then sets them going.
Nothing runs until all is built, and all stops in the reverse order.
"""

import contextlib
import functools
import importlib
import pkgutil
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import errandry.tools
from errandry.api.accounts.operations import Accounts
from errandry.api.activity.operations import Activity
from errandry.api.agent_hooks import AgentHooks
from errandry.api.artifacts.operations import Artifacts
from errandry.api.browser import BrowserOperations
from errandry.api.cards import Cards
from errandry.api.chats import Chats
from errandry.api.data.operations import Pruning
from errandry.api.devices import Devices
from errandry.api.extensions.operations import Extensions
from errandry.api.feed import Feed
from errandry.api.goals.operations import Goals
from errandry.api.goals.suggestions import Suggestions
from errandry.api.grants import Grants
from errandry.api.health import Health
from errandry.api.importing.move import Places
from errandry.api.importing.operations import Imports
from errandry.api.logins import LoginOperations
from errandry.api.memory.importing import Importing
from errandry.api.memory.operations import MemoryOperations
from errandry.api.models import Models
from errandry.api.notices import Notices
from errandry.api.overview import Overview
from errandry.api.reading import Reading
from errandry.api.registries import Registries
from errandry.api.routes import Operations
from errandry.api.routines.hooks import Webhooks
from errandry.api.routines.operations import RoutineOperations
from errandry.api.schedules import Schedules
from errandry.api.setup import Setup
from errandry.api.skills.operations import Skills
from errandry.api.tasks import Tasks
from errandry.api.usage import Usage
from errandry.api.wallet import WalletOperations
from errandry.cell.groups import Groups
from errandry.cell.launch import Sandbox
from errandry.cell.plan import code_folders
from errandry.channels.courier import Courier
from errandry.channels.hub import Hub
from errandry.channels.line import Means
from errandry.core.errors import ErrandryError
from errandry.core.tool import Tool
from errandry.egress.client import Client
from errandry.egress.dial import Dialer, Resolver, system_resolver
from errandry.egress.outbound import Outbound
from errandry.engine.advance import Engine
from errandry.engine.artifacts.gallery import Gallery
from errandry.engine.artifacts.publishing import Publisher
from errandry.engine.browsing.calls import Browsing
from errandry.engine.browsing.cell import Browsers
from errandry.engine.browsing.logins import Logins
from errandry.engine.browsing.memos import Memos
from errandry.engine.browsing.paying import Paying
from errandry.engine.browsing.previews import Examiner
from errandry.engine.browsing.sessions import Sessions
from errandry.engine.browsing.takeover import Takeover
from errandry.engine.browsing.traffic import Traffic
from errandry.engine.budgets import Budgets
from errandry.engine.callouts import Callouts
from errandry.engine.catalog import Catalog
from errandry.engine.connectors import Connectors
from errandry.engine.dispatch import Dispatch
from errandry.engine.driver import Driver
from errandry.engine.editing import Editing
from errandry.engine.effects import Effects
from errandry.engine.extensions.calls import Calls
from errandry.engine.extensions.gate import ExtensionGate
from errandry.engine.extensions.starting import Starter
from errandry.engine.folders import Folders
from errandry.engine.gate import Gate
from errandry.engine.goals.briefing import Briefing
from errandry.engine.herald import Herald
from errandry.engine.hooks.cells import HookCells
from errandry.engine.hooks.running import Hooking
from errandry.engine.judge import Judge
from errandry.engine.memory.forgetting import Forgetting
from errandry.engine.memory.keeping import Memories
from errandry.engine.memory.recalling import Recalling
from errandry.engine.recovery import Recovery
from errandry.engine.retention.pruning import Retention
from errandry.engine.routines.checks import Checks
from errandry.engine.routines.keeper import Keeper
from errandry.engine.routines.listening import Listening
from errandry.engine.routines.making import Routines
from errandry.engine.routines.rounds import Rounds
from errandry.engine.routines.runs import Runs
from errandry.engine.runners import Runners
from errandry.engine.screening import Screening
from errandry.engine.screening_aids import Aids
from errandry.engine.scrutiny import Scrutiny
from errandry.engine.second_opinion import SecondOpinion
from errandry.engine.skills.pointing import Pointing
from errandry.engine.subtasks import Subtasks
from errandry.engine.think import Thinking
from errandry.engine.wallet.wallet import Wallet
from errandry.home import Home
from errandry.inference.thinker import Thinker
from errandry.kits.shelf import Shelf
from errandry.ledger.database import Database
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store
from errandry.premises import Background, Premises
from errandry.recall.recall import Recall
from errandry.running import places
from errandry.sentinel.policy import Policy
from errandry.vault.client import Vault


@dataclass(frozen=True)
class Host:
    ledger: Ledger
    driver: Driver
    keeper: Keeper
    hub: Hub
    courier: Courier
    routines: Routines
    outbound: Outbound
    wallet: Wallet
    operations: Operations
    background: Background


@contextlib.asynccontextmanager
async def open_host(
    home: Home,
    env: Mapping[str, str],
    *,
    daemon: bool,
    tell: Callable[[str], None],
    passphrase: str = "",
    more_tools: Sequence[Tool[Any]] = (),
    groups: Groups | None = None,
    clock: Callable[[], float] = time.time,
    resolve: Resolver = system_resolver,
    database: Database | None = None,
    premises: Premises | None = None,
) -> AsyncIterator[Host]:
    """The caller holds the home's lock. Only a `daemon` resumes tasks that nobody asks about."""
    premises = premises or Premises()
    home.refuse_if_half_restored()
    home.refuse_if_moved()
    if exposed := next((path for path in code_folders() if home.path.is_relative_to(path)), None):
        raise ErrandryError(
            f"Every cell can read {exposed}. Set ERRANDRY_HOME to a folder outside."
        )

    async with contextlib.AsyncExitStack() as stack:
        store = stack.enter_context(contextlib.closing(Store(database or home.ledger)))
        store.release_all()
        ledger = Ledger(store, clock)
        await stack.enter_async_context(premises.enter(home, ledger))

        ground = _Ground(
            stack, home, ledger, premises, daemon, env, tell, passphrase, groups, resolve
        )
        hands = _Hands(stack, ground, more_tools)
        work = _Work(stack, ground, hands)
        front = _Front(ground, hands, work)
        await _set_going(stack, ground, hands, work, front)

        background = Background(
            work.recall, front.retention, front.forgetting, hands.sessions, hands.connectors,
            hands.extensions,
        )  # fmt: skip
        yield Host(
            ledger, work.driver, work.keeper, front.hub, front.courier, work.routines,
            ground.outbound, hands.wallet, front.operations, background,
        )  # fmt: skip


class _Ground:
    """What all else stands on: the sandbox, the vault, the way out, the model and the rules."""

    def __init__(
        self,
        stack: contextlib.AsyncExitStack,
        home: Home,
        ledger: Ledger,
        premises: Premises,
        daemon: bool,
        env: Mapping[str, str],
        tell: Callable[[str], None],
        passphrase: str,
        groups: Groups | None,
        resolve: Resolver,
    ) -> None:
        self.home, self.ledger, self.premises, self.daemon = home, ledger, premises, daemon
        self.sandbox = sandbox = Sandbox(home.path / "cell-etc", groups, premises.confines)
        stack.callback(sandbox.close)
        self.vault = stack.enter_context(contextlib.closing(Vault(sandbox, home.vault, passphrase)))
        client = stack.enter_context(contextlib.closing(Client(Dialer(env, resolve))))
        lent, self.env = premises.lend(env, client, self.vault), premises.owners_env(env)
        self.outbound = Outbound(client, self.vault, ledger.standing, self.env)
        self.thinker = Thinker(sandbox, self.outbound, ledger.standing, self.env, tell, lent)
        stack.callback(self.thinker.close)
        self.shelf = stack.enter_context(contextlib.closing(Shelf(sandbox, self.env, tell)))
        self.policy = _policy_in(home.policy)
        self.judge = Judge(ledger, self.policy, self.outbound.guard)


class _Hands:
    """The tools, and what their calls work with: folders, accounts, the browser and extensions."""

    def __init__(
        self, stack: contextlib.AsyncExitStack, ground: _Ground, more_tools: Sequence[Tool[Any]]
    ) -> None:
        home, ledger, sandbox, vault = ground.home, ground.ledger, ground.sandbox, ground.vault
        outbound, shelf, judge = ground.outbound, ground.shelf, ground.judge
        standing = ledger.standing

        self.catalog = catalog = Catalog([*built_in_tools(), *more_tools], standing.accounts)
        self.gallery = Gallery(home.artifacts, ledger)
        self.gallery.sweep()
        self.folders = folders = Folders(home.computer, sandbox, ledger, self.gallery)
        self.connectors = Connectors(ledger, sandbox, vault, outbound, _declared("CONNECTORS"))
        self.runners = runners = Runners(sandbox, vault, outbound, standing, shelf)
        self.publisher = Publisher(ledger, catalog, self.gallery, sandbox, shelf)
        self.callouts = Callouts(ledger, catalog, runners, self.connectors, self.publisher)

        self.wallet, self.logins = Wallet(ledger, vault, outbound), Logins(ledger, vault)
        self.browsers = Browsers(sandbox, shelf, runners, vault, standing)
        self.memos = Memos(ledger, vault, self.logins)
        self.sessions = Sessions(
            ledger, catalog, self.browsers, Traffic(judge, outbound), self.memos, folders, sandbox
        )
        examiner, paying = Examiner(self.logins, self.callouts), Paying(ledger, self.wallet)
        self.browsing = Browsing(ledger, catalog, self.sessions, examiner, paying, folders)
        self.scrutiny = Scrutiny(ledger, judge, self.callouts, self.browsing)

        gate = functools.partial(ExtensionGate, judge, outbound)
        self.starter = Starter(home.computer / "servers", standing, sandbox, folders, runners, gate)
        self.extensions = Calls(ledger, catalog, self.starter)
        stack.enter_context(self.extensions.following())


class _Work:
    """What takes the next step of a task or a routine, and what says when."""

    def __init__(self, stack: contextlib.AsyncExitStack, ground: _Ground, hands: _Hands) -> None:
        ledger, sandbox, thinker = ground.ledger, ground.sandbox, ground.thinker
        catalog, folders, judge = hands.catalog, hands.folders, ground.judge

        probes = Catalog(_declared("PROBES"), ledger.standing.accounts)
        self.routines = Routines(ledger, probes)
        self.briefing = Briefing(ledger, self.routines)
        self.runs = Runs(ledger, catalog, self.briefing.brief)
        self.checks = Checks(
            ledger, probes, judge, ground.outbound, folders, hands.runners, hands.connectors,
            hands.browsers,
        )  # fmt: skip
        self.rounds = Rounds(ledger, self.routines, self.checks, self.runs)
        self.keeper = Keeper(ledger, self.rounds, everything=ground.daemon)

        self.recall = Recall(ledger, ground.home.recall, sandbox, ground.shelf, ground.daemon)
        recalling = Recalling(ledger, self.recall, catalog)
        self.memories, self.feed = Memories(ledger, recalling), Feed(ledger)
        aids = Aids(ledger, thinker, ground.outbound, sandbox, ground.shelf)
        screening = Screening(ledger, aids)
        suppliers = recalling.supply, Pointing(ledger).supply, self.briefing.supply
        thinking = Thinking(
            ledger, catalog, thinker, self.feed.say, self.memories.profile, screening, suppliers
        )

        gate = functools.partial(Gate, ledger, judge, ground.outbound)
        effects = Effects(
            ledger, catalog, folders, hands.runners, hands.callouts, self.routines, self.memories,
            hands.browsing, gate, thinker.page_size,
        )  # fmt: skip
        self.budgets = Budgets(ledger, ground.premises.disk)
        opinion = SecondOpinion(ledger, aids, self.budgets)
        dispatch = Dispatch(ledger, catalog, judge, folders, hands.scrutiny, effects, opinion)
        self.recovery = Recovery(ledger, catalog, folders, hands.callouts, hands.browsing)
        self.subtasks = Subtasks(ledger, catalog, folders, thinker.page_size)
        self.hook_cells = stack.enter_context(contextlib.closing(HookCells(sandbox)))
        self.hooking = Hooking(ledger, catalog, thinker, self.hook_cells)
        engine = Engine(
            ledger, thinking, dispatch, effects, self.recovery, folders, self.budgets,
            self.subtasks, self.hooking,
        )  # fmt: skip
        self.driver = Driver(ledger, engine, everything=ground.daemon)


class _Front:
    """What faces the owner: the API's operations, the channels, and erasing what they ask for."""

    def __init__(self, ground: _Ground, hands: _Hands, work: _Work) -> None:
        home, ledger, sandbox, vault = ground.home, ground.ledger, ground.sandbox, ground.vault
        outbound, thinker, env = ground.outbound, ground.thinker, ground.env
        premises, daemon = ground.premises, ground.daemon
        catalog, folders, connectors = hands.catalog, hands.folders, hands.connectors
        routines, rounds, recall = work.routines, work.rounds, work.recall

        health = Health(
            home, ledger, sandbox, vault, thinker, outbound, ground.policy, connectors, daemon
        )
        tasks = Tasks(
            ledger, catalog, folders, work.driver, home.uploads, health.prepare, premises.disk
        )
        editing = Editing(ledger, catalog, folders, hands.scrutiny)
        cards, grants = Cards(ledger, catalog, editing), Grants(ledger, catalog)
        self.hub = Hub(
            ledger, Means(outbound, sandbox, vault), tasks, cards, daemon, premises.brief
        )
        self.courier = Courier(ledger, self.hub, daemon)
        health.more_checks.update(  # Only now, since the hub needs the tasks, and they need health.
            channels=self.hub.health, recall=recall.health, browser=hands.browsers.health
        )

        activity = Activity(ledger, catalog, home.activity, daemon)
        self.forgetting = forgetting = Forgetting(
            ledger, folders.has_files, recall.forget, activity.indexer.forget, hands.sessions.forget
        )
        indexes = recall.keep_up, activity.indexer.keep_up, hands.memos.sweep
        self.retention = Retention(ledger, home.ledger, home.computer, forgetting.turn, *indexes)

        forbidden = [home.path, *code_folders(), *places.never_shared(env)]
        setup = Setup(ledger, vault, outbound, forbidden=forbidden)
        models, importing = Models(setup, thinker, vault, outbound, env), Importing(ledger, sandbox)
        extensions = Extensions(ledger, hands.starter, home.path)
        takeover = Takeover(ledger, catalog, hands.sessions)
        self.operations = Operations(
            tasks=tasks,
            cards=cards,
            grants=grants,
            setup=setup,
            models=models,
            registries=Registries(grants, outbound, ledger.standing, env),
            health=health,
            feed=work.feed,
            accounts=Accounts(ledger, connectors, outbound, sandbox),
            reading=Reading(ledger, sandbox, ground.shelf, home.uploads),
            schedules=Schedules(ledger, sandbox),
            routines=RoutineOperations(ledger, sandbox, catalog, routines, rounds, work.keeper),
            webhooks=Webhooks(ledger, vault, catalog, routines, rounds),
            goals=Goals(ledger, sandbox, catalog, routines, rounds),
            suggestions=Suggestions(ledger, routines, tasks),
            notices=Notices(ledger),
            usage=Usage(ledger, premises.rations(work.budgets)),
            devices=Devices(ledger),
            overview=Overview(ledger, tasks),
            chats=Chats(ledger),
            artifacts=Artifacts(
                ledger, catalog, hands.gallery, hands.publisher, routines, tasks, sandbox
            ),
            activity=activity,
            memories=MemoryOperations(ledger, work.memories, recall, forgetting, importing),
            skills=Skills(ledger, sandbox, folders.skills, forgetting),
            agent_hooks=AgentHooks(ledger, work.hook_cells),
            extensions=extensions,
            imports=Imports(
                Places(ledger, sandbox, setup, models, importing, extensions, routines)
            ),
            wallet=WalletOperations(ledger, hands.wallet),
            logins=LoginOperations(ledger, hands.logins, hands.sessions.sign_out),
            browser=BrowserOperations(ledger, takeover, tasks, work.feed),
            pruning=Pruning(ledger, self.retention, forgetting),
            more_routes=self.hub.routes(),
        )


async def _set_going(
    stack: contextlib.AsyncExitStack, ground: _Ground, hands: _Hands, work: _Work, front: _Front
) -> None:
    """First all that follows the ledger, so that it misses nothing, and then all that writes it."""
    ledger, operations = ground.ledger, front.operations
    lasting = ground.daemon and not ground.premises.brief

    herald = Herald(ledger)
    ledger.consequences += [x.follow for x in (work.budgets, work.runs, work.briefing, herald)]
    stack.enter_context(ledger.listening(hands.folders.spread))
    stack.enter_context(ledger.listening(work.subtasks.hear))
    stack.enter_context(ledger.listening(work.feed.drop_stale_draft))
    stack.enter_context(ledger.listening(work.hooking.hear))
    for observer in (work.hooking, work.budgets, work.memories, work.briefing):
        stack.enter_context(ledger.observing(observer.observe))

    ground.premises.prepare(ground.outbound, work.recovery, work.budgets)
    await stack.enter_async_context(operations.webhooks.running())
    await stack.enter_async_context(operations.activity.running())
    await stack.enter_async_context(work.recall.running())
    await stack.enter_async_context(front.forgetting.running())
    await stack.enter_async_context(front.retention.running(lasting))
    await stack.enter_async_context(hands.wallet.running())
    await stack.enter_async_context(hands.sessions.running())
    await stack.enter_async_context(work.driver.driving())
    await stack.enter_async_context(work.keeper.keeping())
    stack.enter_context(operations.suggestions.following())
    await stack.enter_async_context(front.hub.running())
    await stack.enter_async_context(front.courier.running())
    if lasting:
        await stack.enter_async_context(Listening(ledger, work.checks, work.keeper).running())


def built_in_tools() -> list[Tool[Any]]:
    return _declared("TOOLS")


def _declared(what: str) -> list[Any]:
    """All the TOOLS, CONNECTORS or PROBES that the tool packages list."""
    return [one for spec in _specs() for one in getattr(spec, what, ())]


@functools.cache
def _specs() -> Sequence[object]:
    packages = pkgutil.iter_modules(errandry.tools.__path__, "errandry.tools.")
    return [importlib.import_module(f"{package.name}.spec") for package in packages]


def _policy_in(path: Path) -> Callable[[], Policy]:
    """The built-in rules and the owner's, read again whenever the owner's file has changed."""
    built_in = (Path(errandry.__file__).parent / "sentinel/policy.cedar").read_text()
    parsed: dict[str, Policy] = {}

    def current() -> Policy:
        try:
            own = path.read_text("utf-8-sig") if path.exists() or path.is_symlink() else ""
        except (OSError, UnicodeError) as error:
            return Policy.broken(f"cannot read {path.name}: {error}")
        if own not in parsed:
            parsed.clear()
            parsed[own] = Policy(f"{own}\n{built_in}")
        return parsed[own]

    return current
