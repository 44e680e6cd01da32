"""The owner's standing arrangements, as a pure fold: grants, shares, accounts, settings."""

import contextlib
from dataclasses import dataclass, field
from typing import assert_never

import msgspec

from errandry.core import arrangements as a
from errandry.core.accounts import Account
from errandry.core.errors import Conflict
from errandry.core.grants import Grant, Lasts
from errandry.core.labels import CLEAN, Labels
from errandry.core.settings import Settings
from errandry.core.statements import Answers
from errandry.core.tenancy import Tenancy, refusal
from errandry.core.wallet import Holding


@dataclass
class Standing:
    settings: Settings = field(default_factory=Settings)
    grants: dict[str, Grant] = field(default_factory=dict)
    addresses: set[str] = field(default_factory=set)
    shares: dict[str, a.Shared] = field(default_factory=dict)
    secrets: dict[str, a.SecretStored] = field(default_factory=dict)
    logins: dict[str, a.LoginKept] = field(default_factory=dict)
    sources: dict[str, Holding] = field(default_factory=dict)
    default_source: str = ""
    folders: dict[str, Labels] = field(default_factory=dict)
    accounts: dict[str, Account] = field(default_factory=dict)
    lapsed: dict[str, str] = field(default_factory=dict)  # account -> why its login was refused
    cursors: dict[str, str] = field(default_factory=dict)
    layouts: dict[str, Answers] = field(default_factory=dict)
    tenancy: Tenancy | None = None

    def confine(self, tenancy: Tenancy) -> None:
        """Set aside what a hosted owner cannot have, though their ledger may say that they do."""
        self.tenancy, self.settings, self.shares = tenancy, tenancy.in_force(self.settings), {}

    def refuse_if_hosted(self, what: str, advice: str) -> None:
        if self.tenancy:
            raise Conflict(refusal(what, advice))

    def grants_within(self, *names: str) -> list[Grant]:
        """Those that last as long as one of these tasks, routines or goals."""
        return [x for x in self.grants.values() if x.lasts is Lasts.TASK and x.within in names]

    def grants_ending(self, name: str) -> list[a.GrantEnded]:
        return [a.GrantEnded(grant.id, "task ended") for grant in self.grants_within(name)]

    def apply(self, event: a.StandingEvent) -> None:
        match event:
            case a.Granted():
                self.grants |= {event.grant: event.body} if event.body else {}
            case a.GrantEnded():
                self.grants.pop(event.grant, None)
            case a.AddressSet():
                (self.addresses.add if event.allowed else self.addresses.discard)(event.endpoint)
            case a.Shared():
                self.shares[event.name] = event
            case a.Unshared():
                self.shares.pop(event.name, None)
            case a.FolderLabelled():
                self.folders[event.folder] = self.folders.get(event.folder, CLEAN) | event.labels
            case a.SecretStored():
                self.secrets[event.name] = event
            case a.SecretRemoved():
                self.secrets.pop(event.name, None)
            case a.LoginKept():
                self.logins[event.origin] = event
            case a.LoginDropped():
                self.logins.pop(event.origin, None)
            case a.SourceKept():
                self.sources[event.name] = event.holding
            case a.SourceDropped():
                self.sources.pop(event.name, None)
            case a.SourcePreferred():
                self.default_source = event.name
            case a.SettingChanged():
                # A value that another release took must not keep this one from opening the home.
                with contextlib.suppress(msgspec.ValidationError):
                    self.settings = changed(self.settings, event.key, event.body)
            case a.LayoutAnswered():
                if event.body:
                    earlier = self.layouts.get(event.layout, Answers())
                    self.layouts[event.layout] = earlier | event.body
            case a.Connected():
                self.accounts |= {event.account: event.body} if event.body else {}
                self.lapsed.pop(event.account, None)
            case a.Disconnected():
                for known in (self.accounts, self.lapsed, self.cursors):
                    known.pop(event.account, None)
            case a.ReadOnlySet():
                if account := self.accounts.get(event.account):
                    limited = msgspec.structs.replace(account, read_only=event.read_only)
                    self.accounts[event.account] = limited
            case a.LoginLapsed():
                self.lapsed[event.account] = event.body or "Its login was refused."
            case a.CursorMoved():
                self.cursors[event.account] = event.body or ""
            case _:
                assert_never(event)
        if self.tenancy:
            self.confine(self.tenancy)


def changed(settings: Settings, key: str, value: str | None) -> Settings:
    """The settings with one value read from text. Raises msgspec.ValidationError if it is bad."""
    values = msgspec.structs.asdict(settings)
    if value is None:
        values.pop(key, None)
    else:
        values[key] = value
    return msgspec.convert(values, Settings, strict=False)


def stream_of(event: a.StandingEvent) -> str:
    match event:
        case a.Granted() | a.GrantEnded():
            return f"grant/{event.grant}"
        case a.AddressSet():
            return f"address/{event.endpoint}"
        case a.Shared() | a.Unshared():
            return f"share/{event.name}"
        case a.FolderLabelled():
            return f"folder/{event.folder}"
        case a.SecretStored() | a.SecretRemoved():
            return f"secret/{event.name}"
        case a.LoginKept() | a.LoginDropped():
            return f"login/{event.origin}"
        case a.SourceKept() | a.SourceDropped():
            return f"wallet/source/{event.name}"
        case a.SourcePreferred():
            return "wallet/default"
        case a.SettingChanged():
            return f"setting/{event.key}"
        case a.LayoutAnswered():
            return f"layout/{event.layout}"
        case a.Connected() | a.Disconnected() | a.ReadOnlySet() | a.LoginLapsed() | a.CursorMoved():
            return f"account/{event.account}"
        case _:
            assert_never(event)
