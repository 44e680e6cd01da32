"""The routes. Each names one operation, whose signature gives its parameters and its schema.

A parameter comes from the path if the path names it, and else from the query. `body` is the JSON
body, `content` the raw one, `headers` those of the request, and `caller` the device that made it.
Once the body has been read, `hangup` returns when the client has gone.
"""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any

from errandry.api.accounts import Accounts
from errandry.api.activity.operations import Activity
from errandry.api.agent_hooks import AgentHooks
from errandry.api.artifacts.operations import Artifacts
from errandry.api.browser import BrowserOperations
from errandry.api.cards import Cards
from errandry.api.chats import Chats
from errandry.api.data.operations import Pruning
from errandry.api.devices import Devices
from errandry.api.extensions.operations import Extensions
from errandry.api.feed import Feed, Sent
from errandry.api.goals.operations import Goals
from errandry.api.goals.suggestions import Suggestions
from errandry.api.grants import Grants
from errandry.api.health import Health
from errandry.api.importing.operations import Imports
from errandry.api.logins import LoginOperations
from errandry.api.memory.operations import MemoryOperations
from errandry.api.models import Models
from errandry.api.notices import Notices
from errandry.api.overview import Overview
from errandry.api.reading import Reading
from errandry.api.registries import Registries
from errandry.api.routines.hooks import Hooks
from errandry.api.routines.operations import RoutineOperations
from errandry.api.schedules import Schedules
from errandry.api.setup import Setup
from errandry.api.skills.operations import Skills
from errandry.api.tasks import Tasks
from errandry.api.usage import Usage
from errandry.api.wallet import WalletOperations


@dataclass(frozen=True)
class Operations:
    tasks: Tasks
    cards: Cards
    grants: Grants
    setup: Setup
    models: Models
    registries: Registries
    health: Health
    feed: Feed
    accounts: Accounts
    reading: Reading
    schedules: Schedules
    routines: RoutineOperations
    hooks: Hooks
    goals: Goals
    suggestions: Suggestions
    notices: Notices
    usage: Usage
    devices: Devices
    overview: Overview
    chats: Chats
    artifacts: Artifacts
    activity: Activity
    memories: MemoryOperations
    skills: Skills
    imports: Imports
    extensions: Extensions
    agent_hooks: AgentHooks
    browser: BrowserOperations
    wallet: WalletOperations
    logins: LoginOperations
    pruning: Pruning
    channel_routes: list[tuple[str, str, Callable[..., Any]]]

    def follow(self, task: str, after: int = 0) -> AsyncIterator[Sent]:
        """Stream one task: each `happening`, then the `task` as it stands, and live `text`."""
        self.tasks.show(task)
        return self.feed.of_task(task, after, self.tasks.show)

    def events(self, after: int | None = None) -> AsyncIterator[Sent]:
        """Stream each `happening` of every task and each `notice`, from now on or from `after`."""
        return self.feed.of_all(after)

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        tasks, cards, setup = self.tasks, self.cards, self.setup
        return [
            ("GET", "/api/status", self.health.status),
            ("POST", "/api/prepare", self.health.prepare_model),
            ("GET", "/api/doctor", self.health.doctor),
            ("GET", "/api/events", self.events),
            ("POST", "/api/uploads", tasks.upload),
            ("GET", "/api/tasks", tasks.all),
            ("POST", "/api/tasks", tasks.start),
            ("GET", "/api/tasks/{task}", tasks.show),
            ("GET", "/api/tasks/{task}/log", tasks.log),
            ("GET", "/api/tasks/{task}/events", self.follow),
            ("GET", "/api/tasks/{task}/messages", tasks.said),
            ("POST", "/api/tasks/{task}/messages", tasks.say),
            ("POST", "/api/tasks/{task}/cancel", tasks.cancel),
            ("POST", "/api/tasks/{task}/resume", tasks.resume),
            ("POST", "/api/tasks/{task}/undo", tasks.undo_all),
            ("POST", "/api/tasks/{task}/wake", tasks.wake),
            ("POST", "/api/operations/{op}/resolve", tasks.resolve),
            ("POST", "/api/operations/{op}/undo", tasks.undo),
            ("GET", "/api/approvals", cards.open),
            ("POST", "/api/approvals/{card}/approve", cards.approve),
            ("POST", "/api/approvals/{card}/deny", cards.deny),
            ("POST", "/api/approvals/{card}/edit", cards.edit),
            ("GET", "/api/grants", self.grants.all),
            ("POST", "/api/grants", self.grants.add),
            ("DELETE", "/api/grants/{grant}", self.grants.revoke),
            ("GET", "/api/network", setup.addresses),
            ("POST", "/api/network", setup.allow),
            ("DELETE", "/api/network/{address}", setup.disallow),
            ("GET", "/api/shares", setup.shares),
            ("POST", "/api/shares", setup.share),
            ("DELETE", "/api/shares/{name}", setup.unshare),
            ("GET", "/api/secrets", setup.secrets),
            ("PUT", "/api/secrets/{name}", setup.store_secret),
            ("DELETE", "/api/secrets/{name}", setup.remove_secret),
            ("PUT", "/api/vault/passphrase", setup.protect),
            ("GET", "/api/settings", setup.settings),
            ("PATCH", "/api/settings", setup.change),
            ("PUT", "/api/settings/{key}", setup.set),
            ("DELETE", "/api/settings/{key}", setup.unset),
            *self.health.routes(),
            *self.models.routes(),
            *self.registries.routes(),
            *self.accounts.routes(),
            *self.reading.routes(),
            *self.schedules.routes(),
            *self.routines.routes(),
            *self.hooks.routes(),
            *self.goals.routes(),
            *self.suggestions.routes(),
            *self.notices.routes(),
            *self.usage.routes(),
            *self.devices.routes(),
            *self.overview.routes(),
            *self.chats.routes(),
            *self.artifacts.routes(),
            *self.activity.routes(),
            *self.memories.routes(),
            *self.skills.routes(),
            *self.agent_hooks.routes(),
            *self.extensions.routes(),
            *self.imports.routes(),
            *self.browser.routes(),
            *self.wallet.routes(),
            *self.logins.routes(),
            *self.pruning.routes(),
            *self.channel_routes,
        ]
