"""All operations. Each part lists its `routes`, whose signatures give parameters and schemas.

A parameter comes from the path if the path names it, and else from the query. `body` is the JSON
body, `content` the raw one, `headers` those of the request, and `caller` the device that made it.
Once the body has been read, `hangup` returns when the client has gone.
"""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any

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
from errandry.api.routines.hooks import Webhooks
from errandry.api.routines.operations import RoutineOperations
from errandry.api.schedules import Schedules
from errandry.api.setup import Setup
from errandry.api.skills.operations import Skills
from errandry.api.tasks import Tasks
from errandry.api.usage import Usage
from errandry.api.wallet import WalletOperations


@dataclass(frozen=True)
class Operations:
    """`more_routes` come from packages that build on this one: channels and hosting."""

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
    webhooks: Webhooks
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
    more_routes: list[tuple[str, str, Callable[..., Any]]]

    def follow(self, task: str, after: int = 0) -> AsyncIterator[Sent]:
        """Stream one task: each `happening`, then the `task` as it stands, and live `text`."""
        self.tasks.show(task)
        return self.feed.of_task(task, after, self.tasks.show)

    def events(self, after: int | None = None) -> AsyncIterator[Sent]:
        """Stream each `happening` of every task and each `notice`, from now on or from `after`."""
        return self.feed.of_all(after)

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        parts = (part for part in vars(self).values() if hasattr(part, "routes"))
        return [
            ("GET", "/api/events", self.events),
            ("GET", "/api/tasks/{task}/events", self.follow),
            *(route for part in parts for route in part.routes()),
            *self.more_routes,
        ]
