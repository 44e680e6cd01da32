"""The events of the owner's standing arrangements, one stream for each thing."""

from typing import Literal

from errandry.core.accounts import Account
from errandry.core.events import Event
from errandry.core.grants import Grant
from errandry.core.labels import Labels
from errandry.core.statements import Answers
from errandry.core.wallet import Holding


class Granted(Event, frozen=True, tag="granted"):
    grant: str
    body: Grant | None = None


class GrantEnded(Event, frozen=True, tag="grant_ended"):
    grant: str
    why: Literal["revoked", "used", "task ended", "restored"]


class AddressSet(Event, frozen=True, tag="address_set"):
    endpoint: str
    allowed: bool


class Shared(Event, frozen=True, tag="shared"):
    name: str
    path: str
    writable: bool


class Unshared(Event, frozen=True, tag="unshared"):
    name: str


class FolderLabelled(Event, frozen=True, tag="folder_labelled"):
    folder: str
    labels: Labels


class SecretStored(Event, frozen=True, tag="secret_stored"):
    """Only a secret with a `surrogate` can be used by commands. Its value is in the vault."""

    name: str
    endpoint: str = ""
    header: str = ""
    surrogate: str = ""


class SecretRemoved(Event, frozen=True, tag="secret_removed"):
    name: str


class LoginKept(Event, frozen=True, tag="login_kept"):
    """The body is the user name. The password, if any, and the cookies are in the vault."""

    origin: str
    password: bool = False
    body: str | None = None


class LoginDropped(Event, frozen=True, tag="login_dropped"):
    origin: str


class SourceKept(Event, frozen=True, tag="source_kept"):
    """A source of payment. The card itself, or the issuer's key, is in the vault."""

    name: str
    holding: Holding


class SourceDropped(Event, frozen=True, tag="source_dropped"):
    name: str


class SourcePreferred(Event, frozen=True, tag="source_preferred"):
    """It is the default from now on. There is none without a name."""

    name: str = ""


class SettingChanged(Event, frozen=True, tag="setting_changed"):
    """Without a body, the setting goes back to its default."""

    key: str
    body: str | None = None


class LayoutAnswered(Event, frozen=True, tag="layout_answered"):
    """What the owner has said of a layout of bank statements. It adds to their earlier answers."""

    layout: str
    body: Answers | None = None


class Connected(Event, frozen=True, tag="connected"):
    account: str
    body: Account | None = None


class Disconnected(Event, frozen=True, tag="disconnected"):
    account: str


class ReadOnlySet(Event, frozen=True, tag="read_only_set"):
    account: str
    read_only: bool


class LoginLapsed(Event, frozen=True, tag="login_lapsed"):
    """Its server is not tried again until the account is connected anew."""

    account: str
    body: str | None = None


class CursorMoved(Event, frozen=True, tag="cursor_moved"):
    """How far its connector has read, in that connector's own words."""

    account: str
    body: str | None = None


AccountEvent = Connected | Disconnected | ReadOnlySet | LoginLapsed | CursorMoved
StandingEvent = (
    Granted | GrantEnded | AddressSet | Shared | Unshared | FolderLabelled | SecretStored
    | SecretRemoved | SettingChanged | LayoutAnswered | AccountEvent | LoginKept | LoginDropped
    | SourceKept | SourceDropped | SourcePreferred
)  # fmt: skip
