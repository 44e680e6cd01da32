"""The tools that exist, how they are shown to the model, and how its calls are read."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from errandry.cell.worker import Order
from errandry.core import events as e
from errandry.core.accounts import Account
from errandry.core.conversation import Offer
from errandry.core.errors import ErrandryError, InvalidInput
from errandry.core.labels import CLEAN, UNTRUSTED, Labels
from errandry.core.operation import Operation
from errandry.core.tool import (
    Action,
    Effect,
    Given,
    InAccount,
    InExtension,
    InHost,
    InProgram,
    Job,
    Need,
    Preview,
    Tool,
)
from errandry.core.transcript import Transcript
from errandry.engine.choice import accounts_for
from errandry.engine.extensions.arguments import fitted
from errandry.engine.schemas import as_list, lists_of, schema_of

_MAX_ARGUMENT_CHARS = 2_000_000
_A_PROGRAMS = "program:"


@dataclass(frozen=True)
class StoredCall:
    tool: Tool[Any]
    args: msgspec.Struct
    arguments: str
    action: Action
    accounts: tuple[Account, ...] = ()

    @property
    def effect(self) -> Effect:
        return Effect.GRANT if self.action.needs else self.tool.effect

    @property
    def labels(self) -> Labels:
        """What its result brings to the task. Anyone can write to a mailbox or a calendar."""
        if isinstance(self.tool.work, InAccount) and self.tool.work.reveals:
            return self.tool.labels | Labels(frozenset(one.key for one in self.accounts), True)
        return self.tool.labels

    @property
    def labels_of_failure(self) -> Labels:
        """Even a call that reveals nothing may fail with a server's words, or a list of names."""
        if not isinstance(self.tool.work, InAccount):
            return CLEAN
        return (
            UNTRUSTED if self.tool.work.sends else Labels(frozenset(a.key for a in self.accounts))
        )

    @property
    def whose(self) -> str:
        if isinstance(self.tool.work, InExtension):
            return self.tool.work.seal
        if isinstance(self.tool.work, InProgram):
            return _A_PROGRAMS + self.tool.effect
        changed = self.accounts if self.tool.effect.lasting else ()
        return "".join(digest(one.key, one.address, one.user)[:16] for one in changed)

    def shown(self, preview: Preview | None) -> Action:
        """What is judged and put on a card: the action as its preview has completed it."""
        if not (preview and preview.action):
            return self.action
        if isinstance(self.tool.work, InHost):  # Its preview has only put the arguments in words.
            worded = preview.action
            return replace(self.action, summary=worded.summary, content=worded.content)
        return replace(preview.action, account=self.action.account, needs=self.action.needs)

    def proposal(self, op: str, by: e.Proposer = "model", parent: str = "") -> e.Proposed:
        tool = self.tool
        return proposed(
            op, tool.name, self.arguments, self.action, self.effect, by, parent, whose=self.whose
        )

    def order(self, function: str, job: Job, account: Account | None = None) -> Order:
        kind = f"{self.tool.args.__module__}:{self.tool.args.__qualname__}"
        return Order(function, kind, self.arguments, job, account)


def digest(*parts: str | bytes) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()


def key_of(op: str, transcript: Transcript) -> str:
    """Unique in the world, the same on a repeat, and it gives nothing away."""
    return digest(op, transcript.proposals[op].salt)[:32]


def proposed(
    op: str,
    tool: str,
    arguments: str,
    action: Action | None = None,
    effect: Effect | None = None,
    by: e.Proposer = "model",
    parent: str = "",
    twin: str = "",
    whose: str = "",
) -> e.Proposed:
    salt, amount = os.urandom(16).hex(), action.amount if action else None
    body = e.Proposal(arguments, action, salt, twin or digest(tool, arguments), whose)
    return e.Proposed(op, tool, digest(salt, tool, arguments), effect, by, parent, amount, body)


class Catalog:
    def __init__(self, tools: Iterable[Tool[Any]], accounts: Mapping[str, Account]) -> None:
        self._accounts = accounts
        self.tools: dict[str, Tool[Any]] = {}
        self._offers: dict[str, Offer] = {}
        self._lists: dict[str, frozenset[str]] = {}
        for tool in tools:
            if self.tools.setdefault(tool.name, tool) is not tool:
                raise ErrandryError(f"Two tools are named {tool.name}. Rename one.")
        self.findable = _findable(self.tools.values())

    def exchange(self, old: Iterable[str], new: Iterable[Tool[Any]]) -> None:
        """An extension's tools come and go. Their names have a `__`, which no other's has."""
        for name in old:
            del self.tools[name]
            self._offers.pop(name, None)
        self.tools.update((tool.name, tool) for tool in new)
        self.findable = _findable(self.tools.values())

    def offers(
        self, found: tuple[str, ...], only: tuple[str, ...] = (), labels: Labels = CLEAN
    ) -> tuple[tuple[Offer, ...], tuple[str, ...]]:
        """The tools to show, those that a task has found last, and the names of the rest.

        An extension's tool is shown only to a task that has its `labels`.
        """
        if only:
            return tuple(self.offer(name) for name in only if name in self.tools), ()
        always = (tool.name for tool in self.tools.values() if tool.loaded)
        known = (self.tools[name] for name in (*always, *found) if name in self.tools)
        shown = dict.fromkeys(tool.name for tool in known if labels.covers(_wording(tool)))
        rest = (tool.name for tool in self.findable if tool.name not in shown)
        return tuple(map(self.offer, shown)), tuple(rest)

    def cued(self, words: str, in_run: bool = False) -> list[e.ToolsLoaded]:
        """Load the tools that the owner's words call for, so that no model has to find them.

        A run gets only those of accounts, or its words would tempt it to set itself up again.
        """
        services = {account.service for account in self._accounts.values()}
        names = tuple(
            tool.name
            for tool in self.tools.values()
            if (tool.work.service in services if isinstance(tool.work, InAccount) else not in_run)
            if tool.cue and re.search(tool.cue, words, re.IGNORECASE)
        )
        return [e.ToolsLoaded(names)] if names else []

    def cued_by(self, unseen: Labels) -> list[e.ToolsLoaded]:
        """The same for labels that a task has got without a call of its model's."""
        names = tuple(tool.name for tool in self.findable if tool.for_private)
        return [e.ToolsLoaded(names)] if names and unseen.private else []

    def work_of(self, name: str) -> object:
        """None for a command's request, and for a tool that is gone."""
        tool = self.tools.get(name)
        return tool.work if tool else None

    def propose(self, op: str, name: str, arguments: str) -> list[e.TaskEvent]:
        """The record of the model's call. One that cannot be understood fails at once."""
        kept = arguments[:_MAX_ARGUMENT_CHARS]
        if name not in self.tools or self.tools[name].unlisted:
            # The made-up name is the model's text, so it goes in the body.
            return [proposed(op, "", kept, Action(name[:100]), twin=digest(name, kept))]
        labels = _wording(self.tools[name])  # Even a refusal may quote its declaration.
        try:
            call = self.read(name, arguments)
        except InvalidInput as error:
            report = e.Report(f"Nothing was run. {error}", source=name * labels.untrusted)
            return [proposed(op, name, kept), e.Failed(op, labels, report)]
        return [*[e.Labelled(labels)] * (labels != CLEAN), call.proposal(op)]

    def is_away(self, op: Operation, transcript: Transcript) -> bool:
        """Whether the call is of a tool that another program brings when it embeds Errandry."""
        whose = transcript.proposals[op.id].whose
        return whose.startswith(_A_PROGRAMS) and op.tool not in self.tools

    def stored(self, op: Operation, transcript: Transcript) -> StoredCall:
        """A recorded call, ready to run. Raises InvalidInput unless it is what was proposed."""
        proposal = transcript.proposals[op.id]
        if self.is_away(op, transcript):
            raise InvalidInput(f"It was not run: the program that has {op.tool} is not running.")
        if (
            op.tool not in self.tools
            or digest(proposal.salt, op.tool, proposal.arguments) != op.digest
        ):
            raise InvalidInput(f"The call of {op.tool} is no longer known.")
        call = self.read(op.tool, proposal.arguments, op.edited)
        if isinstance(call.tool.work, InExtension | InProgram):
            # A call that was judged as a send is judged strictly enough for all but a payment.
            strict = op.effect is Effect.OUTWARD and call.effect is not Effect.PAYMENT
            if proposal.whose != call.whose or not (strict or op.effect is call.effect):
                raise InvalidInput(f"{op.tool} has changed since the call was made. Make it again.")
        elif proposal.whose not in ("", call.whose):
            raise InvalidInput("Another account has taken the name of the one that this was for.")
        then, now = proposal.action, call.action
        if then is None or (now.destinations, now.needs) != (then.destinations, then.needs):
            raise InvalidInput(f"{op.tool} has changed since the call was made. Make it again.")
        return call

    def read(self, name: str, arguments: str, edited: bool = False) -> StoredCall:
        """A call in its one spelling, bound to its account. Raises InvalidInput."""
        tool = self.tools[name]
        try:
            if len(arguments) > _MAX_ARGUMENT_CHARS:
                raise ValueError(f"they are longer than {_MAX_ARGUMENT_CHARS:,} characters")
            given = msgspec.json.decode(arguments.strip() or "{}", type=dict[str, Any])
            args = self._typed(tool, given, edited)
        except (ValueError, RecursionError) as error:
            expected = self.offer(name).parameters
            message = f"The arguments of {name} are not valid: {error}. It takes {expected}"
            raise InvalidInput(message) from None
        try:
            action = tool.describe(args)
        except ErrandryError as error:
            raise InvalidInput(str(error)) from None
        if action.needs:
            action = replace(action, needs=self.bound(action.needs))
        accounts: tuple[Account, ...] = ()
        if isinstance(tool.work, InAccount):
            accounts = accounts_for(tool.work, tool.effect, action.account, self._accounts.values())
            if len(accounts) == 1:
                args = replace(args, account=accounts[0].name)
                action = replace(action, account=accounts[0].key)
        spelled = args.json if isinstance(args, Given) else msgspec.json.encode(args).decode()
        return StoredCall(tool, args, spelled, action, accounts)

    def _typed(
        self, tool: Tool[msgspec.Struct], given: dict[str, Any], edited: bool
    ) -> msgspec.Struct:
        if isinstance(tool.work, InExtension):
            return fitted(given, tool.work.schema)
        if tool.name not in self._lists:
            self._lists[tool.name] = lists_of(tool.args)
        # Models write null for what they mean to leave out, "5" for 5, and "a" for ["a"].
        given = {key: value for key, value in given.items() if value is not None}
        if not edited and (kept := given.keys() & _owners_only(tool)):
            raise ValueError(f"Object contains unknown field `{min(kept)}`")
        for key in given.keys() & self._lists[tool.name]:
            given[key] = as_list(given[key])
        return msgspec.convert(given, tool.args, strict=False)

    def bound(self, needs: Iterable[Need]) -> tuple[Need, ...]:
        """The needs, each with the key of its account if its tool works in one."""

        def bind(need: Need) -> Need:
            tool = self.tools.get(need.tool)
            if tool is None or not isinstance(tool.work, InAccount):
                return need
            (account,) = accounts_for(tool.work, need.effect, need.account, self._accounts.values())
            return replace(need, account=account.key)

        return tuple(dict.fromkeys(map(bind, needs)))

    def offer(self, name: str) -> Offer:
        tool = self.tools[name]
        if isinstance(tool.work, InExtension):
            return Offer(name, tool.description, tool.work.schema)
        if name not in self._offers:
            schema = schema_of(tool.args, without=_owners_only(tool))
            self._offers[name] = Offer(name, tool.description, schema)
        return self._offers[name]


def _findable(tools: Iterable[Tool[Any]]) -> list[Tool[Any]]:
    """Those that any task may be told of. Even the name of an extension's is foreign text."""
    return [tool for tool in tools if not (tool.unlisted or isinstance(tool.work, InExtension))]


def _wording(tool: Tool[Any]) -> Labels:
    """The labels of its name, description and schema."""
    return tool.labels if isinstance(tool.work, InExtension) else CLEAN


def _owners_only(tool: Tool[Any]) -> set[str]:
    return {field.name for field in tool.editable if field.owners_only}
