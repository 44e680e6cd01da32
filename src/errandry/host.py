"""The one module that wires the parts together."""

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


def built_in_tools() -> list[Tool[Any]]:
    return _declared("TOOLS")


def _declared(what: str) -> list[Any]:
    """All the TOOLS, CONNECTORS or PROBES that the tool packages list."""
    return [one for spec in _specs() for one in getattr(spec, what, ())]


@functools.cache
def _specs() -> Sequence[object]:
    packages = pkgutil.iter_modules(errandry.tools.__path__, "errandry.tools.")
    return [importlib.import_module(f"{package.name}.spec") for package in packages]


def policy_in(path: Path) -> Callable[[], Policy]:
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
    lasting = daemon and not premises.brief
    home.refuse_if_half_restored()
    home.refuse_if_moved()
    code = code_folders()
    if exposed := next((path for path in code if home.path.is_relative_to(path)), None):
        raise ErrandryError(
            f"Every cell can read {exposed}. Set ERRANDRY_HOME to a folder outside."
        )

    async with contextlib.AsyncExitStack() as stack:
        store = stack.enter_context(contextlib.closing(Store(database or home.ledger)))
        store.release_all()
        ledger = Ledger(store, clock)
        standing = ledger.standing
        await stack.enter_async_context(premises.enter(home, ledger))

        sandbox = Sandbox(home.path / "cell-etc", groups, premises.confines)
        stack.callback(sandbox.close)
        vault = stack.enter_context(contextlib.closing(Vault(sandbox, home.vault, passphrase)))
        client = stack.enter_context(contextlib.closing(Client(Dialer(env, resolve))))
        lent, env = premises.lend(env, client, vault), premises.owners_env(env)
        outbound = Outbound(client, vault, standing, env)
        thinker = Thinker(sandbox, outbound, standing, env, tell, lent)
        stack.callback(thinker.close)

        policy = policy_in(home.policy)
        catalog = Catalog([*built_in_tools(), *more_tools], standing.accounts)
        judge = Judge(ledger, policy, outbound.guard)
        gallery = Gallery(home.artifacts, ledger)
        gallery.sweep()
        folders = Folders(home.computer, sandbox, ledger, gallery)
        connectors = Connectors(ledger, sandbox, vault, outbound, _declared("CONNECTORS"))
        shelf = stack.enter_context(contextlib.closing(Shelf(sandbox, env, tell)))
        runners = Runners(sandbox, vault, outbound, standing, shelf)
        wallet, logins = Wallet(ledger, vault, outbound), Logins(ledger, vault)
        publisher = Publisher(ledger, catalog, gallery, sandbox, shelf)
        callouts = Callouts(ledger, catalog, runners, connectors, publisher)

        browsers = Browsers(sandbox, shelf, runners, vault, standing)
        traffic, memos = Traffic(judge, outbound), Memos(ledger, vault, logins)
        sessions = Sessions(browsers, traffic, memos, folders, sandbox)
        examiner, paying = Examiner(logins, callouts), Paying(ledger, wallet)
        browsing = Browsing(ledger, catalog, sessions, examiner, paying, folders)
        scrutiny = Scrutiny(ledger, judge, callouts, browsing)

        def gate(op: str, redirects_of: str) -> Gate:
            return Gate(ledger, judge, outbound, op, redirects_of)

        way_out = functools.partial(ExtensionGate, judge, outbound)
        starter = Starter(home.computer / "servers", standing, sandbox, folders, runners, way_out)
        calls = Calls(ledger, catalog, starter)
        stack.enter_context(calls.following())

        feed = Feed(ledger)
        probes = Catalog(_declared("PROBES"), standing.accounts)
        routines, budgets = Routines(ledger, probes), Budgets(ledger, premises.disk)
        recall = Recall(ledger, home.recall, sandbox, shelf, daemon)
        memories = Memories(ledger, Recalling(ledger, recall))
        effects = Effects(
            ledger, catalog, folders, runners, callouts, routines, memories, browsing, gate,
            thinker.page_size,
        )  # fmt: skip
        dispatch = Dispatch(ledger, catalog, judge, folders, scrutiny, effects)
        screening = Screening(ledger, Aids(ledger, thinker, outbound, sandbox, shelf))
        thinking = Thinking(ledger, catalog, thinker, feed.say, memories.profile, screening)
        thinking.suppliers += [memories.recalling.supply, Pointing(ledger).supply]
        recovery = Recovery(ledger, catalog, folders, callouts, browsing)
        subtasks = Subtasks(ledger, catalog, folders, thinker.page_size)
        hook_cells = stack.enter_context(contextlib.closing(HookCells(sandbox)))
        hooking = Hooking(ledger, catalog, thinker, hook_cells)
        engine = Engine(
            ledger, thinking, dispatch, effects, recovery, folders, budgets, subtasks, hooking
        )
        driver = Driver(ledger, engine, everything=daemon)

        runs = Runs(ledger, catalog)
        checks = Checks(ledger, probes, judge, outbound, folders, runners, connectors, browsers)
        rounds = Rounds(ledger, routines, checks, runs)
        keeper = Keeper(ledger, rounds, everything=daemon)
        briefing = Briefing(ledger, routines)
        runs.briefers.append(briefing.brief)
        thinking.suppliers.append(briefing.supply)
        ledger.consequences += [budgets.follow, runs.follow, briefing.follow, Herald(ledger).follow]

        health = Health(home, ledger, sandbox, vault, thinker, outbound, policy, connectors, daemon)
        tasks = Tasks(ledger, catalog, folders, driver, home.uploads, health.prepare, premises.disk)
        cards = Cards(ledger, catalog, Editing(ledger, catalog, judge, folders, scrutiny))
        grants = Grants(ledger, catalog)
        hub = Hub(ledger, Means(outbound, sandbox, vault), tasks, cards, daemon, premises.brief)
        health.more_checks["channels"] = hub.health
        health.more_checks["recall"] = recall.health
        health.more_checks["browser"] = browsers.health
        courier = Courier(ledger, hub, daemon)
        setup = Setup(
            ledger, vault, outbound, forbidden=[home.path, *code, *places.never_shared(env)]
        )
        models = Models(setup, thinker, vault, outbound, env)
        importing, extensions = Importing(ledger, sandbox), Extensions(ledger, starter, home.path)
        activity = Activity(ledger, catalog, home.activity, daemon)
        forgetting = Forgetting(
            ledger, folders.has_files, recall.forget, activity.indexer.forget, sessions.forget
        )
        indexes = recall.keep_up, activity.indexer.keep_up, memos.sweep
        retention = Retention(ledger, home.ledger, home.computer, forgetting.turn, *indexes)
        operations = Operations(
            tasks=tasks,
            cards=cards,
            grants=grants,
            setup=setup,
            models=models,
            registries=Registries(grants, outbound, standing, env),
            health=health,
            feed=feed,
            accounts=Accounts(ledger, connectors, outbound, sandbox),
            reading=Reading(ledger, sandbox, shelf, home.uploads),
            schedules=Schedules(ledger, sandbox),
            routines=RoutineOperations(ledger, sandbox, catalog, routines, rounds, keeper),
            webhooks=Webhooks(ledger, vault, catalog, routines, rounds),
            goals=Goals(ledger, sandbox, catalog, routines, rounds),
            suggestions=Suggestions(ledger, routines, tasks),
            notices=Notices(ledger),
            usage=Usage(ledger, premises.rations(budgets)),
            devices=Devices(ledger),
            overview=Overview(ledger, tasks),
            chats=Chats(ledger),
            artifacts=Artifacts(ledger, catalog, gallery, publisher, routines, tasks, sandbox),
            activity=activity,
            memories=MemoryOperations(ledger, memories, recall, forgetting, importing),
            skills=Skills(ledger, sandbox, folders.skills, forgetting),
            agent_hooks=AgentHooks(ledger, hook_cells),
            extensions=extensions,
            imports=Imports(
                Places(ledger, sandbox, setup, models, importing, extensions, routines)
            ),
            wallet=WalletOperations(ledger, wallet),
            logins=LoginOperations(ledger, logins),
            browser=BrowserOperations(ledger, Takeover(ledger, catalog, sessions), tasks, feed),
            pruning=Pruning(ledger, retention, forgetting),
            more_routes=hub.routes(),
        )
        stack.enter_context(ledger.listening(folders.spread))
        stack.enter_context(ledger.listening(subtasks.hear))
        stack.enter_context(ledger.listening(feed.drop_stale_draft))
        stack.enter_context(ledger.listening(hooking.hear))
        stack.enter_context(ledger.observing(hooking.observe))
        stack.enter_context(ledger.observing(budgets.observe))
        stack.enter_context(ledger.observing(memories.observe))
        stack.enter_context(ledger.observing(briefing.observe))
        premises.prepare(outbound, recovery, budgets)
        await stack.enter_async_context(operations.webhooks.running())
        await stack.enter_async_context(operations.activity.running())
        await stack.enter_async_context(recall.running())
        await stack.enter_async_context(forgetting.running())
        await stack.enter_async_context(retention.running(lasting))
        await stack.enter_async_context(wallet.running())
        await stack.enter_async_context(sessions.running())
        await stack.enter_async_context(driver.driving())
        await stack.enter_async_context(keeper.keeping())
        stack.enter_context(operations.suggestions.following())
        await stack.enter_async_context(hub.running())
        await stack.enter_async_context(courier.running())
        if lasting:
            await stack.enter_async_context(Listening(ledger, checks, keeper).running())
        background = Background(recall, retention, forgetting, sessions, connectors, calls)
        yield Host(
            ledger, driver, keeper, hub, courier, routines, outbound, wallet, operations, background
        )
