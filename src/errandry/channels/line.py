"""What a kind of channel provides. Adding one is a module in this package, named for it, with:

    KIND: Kind
    async def connect(wanted: Address, secret: str, means: Means) -> tuple[Address, str]
    def open_line(address: Address, secret: str, means: Means) -> Line

`connect` checks what the owner gave, and returns the address and the secret to keep. No error's
message may hold the secret.
"""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

from errandry.cell.launch import Sandbox
from errandry.core.errors import ErrandryError
from errandry.egress.outbound import Outbound
from errandry.vault.client import Vault

Choice = Literal["approve", "deny"]

MENU = {
    "new": "Begin a new conversation",
    "stop": "Stop the task at hand",
    "status": "See what is going on",
    "resume": "Go on with a task that failed or has used its budget",
    "resolve": "Say whether something with an unknown outcome happened",
    "help": "See how this works",
}
# What a line that only sends says when it is added, and under a card.
HELLO = "Errandry will send its messages here."
WHERE_TO_ANSWER = "\n\nYou cannot answer here. Run `errandry approvals`, or use a two-way channel."


class Unreachable(ErrandryError):
    """Another try may work, after `retry_after` seconds if the server said so."""

    def __init__(self, why: str, retry_after: float = 0) -> None:
        super().__init__(why)
        self.retry_after = retry_after


class Rejected(ErrandryError):
    """The server will not take this one message, though it may take others."""


class Unauthorised(ErrandryError):
    """Nothing will work until the owner mends the channel."""


class Gone(Unauthorised):
    """The channel has ended at its server, and cannot be mended."""


@dataclass(frozen=True)
class Kind:
    """`secret` is what the owner is asked for. `pairing` and `link` may hold {user} and {code}.

    One that `invites` can open the chat with the owner itself. One that is `of_device` is not
    added by hand: a browser subscribes to it.
    """

    secret: str
    optional: bool = False
    pairing: str = "Send the code to {user} in a private chat."
    link: str = ""
    invites: bool = False
    of_device: bool = False


@dataclass(frozen=True)
class Means:
    outbound: Outbound
    sandbox: Sandbox
    vault: Vault


@dataclass(frozen=True)
class Outgoing:
    """Plain text, never markup. `key` is the same on every try, for a server that drops repeats.

    With a `seal`, it is a card and gets a way to approve and to deny. The seal, of at most 48 ASCII
    characters, binds an answer to the card's hash. A `silent` one makes no sound.
    """

    key: str
    text: str
    seal: str = ""
    silent: bool = False


@dataclass(frozen=True)
class Glance:
    """A notification. It replaces one with the same `tag`, and a tap opens the app at `path`.

    After `useful_for` seconds, there is no point in showing it.
    """

    tag: str
    title: str
    text: str
    path: str = "/"
    silent: bool = False
    useful_for: float | None = None


@dataclass(frozen=True)
class Attachment:
    """`ref` is the line's own name for the file. A `size` of 0 is unknown.

    It is `spoken` if it is a voice note of the sender's own.
    """

    name: str
    ref: str
    size: int = 0
    spoken: bool = False


@dataclass(frozen=True)
class Heard:
    """One thing that anyone did. `key` is the same if it is heard again.

    `about` is the ref of the message that it replies to, answers or has `seen`. A `choice` comes
    with the `seal` of that message. `quoted` is forwarded text, and not the sender's words.
    A place is `private` if only the sender and Errandry are in it. `unsupported` names a sort of
    message that the line cannot pass on, such as a sticker. `at` is the server's time of it, if
    that is known.
    """

    key: str
    sender: str
    place: str
    private: bool = True
    text: str = ""
    quoted: str = ""
    files: tuple[Attachment, ...] = ()
    about: str = ""
    choice: Choice | None = None
    seal: str = ""
    seen: bool = False
    unsupported: str = ""
    at: float = field(default=0, compare=False)


class Line(Protocol):
    @property
    def longest(self) -> int:
        """How long one message may be, as `measure` counts."""

    def measure(self, text: str) -> int: ...

    async def send(self, message: Outgoing) -> str:
        """Send it to the address's place, with no link preview. Returns its ref, if it has one."""


@runtime_checkable
class Screen(Line, Protocol):
    """It gets a glance at each notice, and never the whole text."""

    async def show(self, glance: Glance) -> None: ...


@runtime_checkable
class TwoWay(Line, Protocol):
    async def listen(self, cursor: str, wait: bool = True) -> tuple[list[Heard], str]:
        """One poll, a long one if it is to `wait`. Returns what came, and the next cursor."""

    async def typing(self) -> None:
        """Show for some seconds that Errandry is at work."""

    def download(self, file: Attachment) -> AsyncIterator[bytes]: ...

    async def close_card(self, ref: str, outcome: str) -> None:
        """Take the choices off a card that was sent, and show these few words on or below it."""

    async def acknowledge(self, heard: Heard, words: str) -> None:
        """Tell the owner at once what came of their choice."""
