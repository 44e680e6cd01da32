"""The tool contract: all that the engine and the sentinel know about any tool.

A tool is declarations plus the name of the code that does its work. Work is named as
"module:function" so that the host never imports what belongs in a cell.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from errandry.core.accounts import Service
from errandry.core.browsing.stakes import Stakes
from errandry.core.browsing.steps import Step
from errandry.core.conversation import Image
from errandry.core.hits import Hit
from errandry.core.http import HttpRequest, HttpResponse
from errandry.core.labels import CLEAN, Labels
from errandry.core.limits import Money
from errandry.core.settings import Settings
from errandry.core.statements import Answers

A = TypeVar("A", bound=Struct)


class Effect(StrEnum):
    READ = "read"  # a connected account, a folder, the owner's search provider
    COMPUTE = "compute"  # a command in a cell; each of its requests is judged apart
    OWN = "own"  # Errandry's own folders and records
    MINOR = "minor"  # a draft or a flag: it stays in the owner's account, and can be taken back
    VISIT = "visit"  # a GET on the web
    INSTALL = "install"  # a change to the toolbox, which every later command sees
    UNDOABLE = "undoable"  # a change to the owner's data that can be taken back
    OUTWARD = "outward"  # a send, a POST, a permanent delete
    PAYMENT = "payment"
    GRANT = "grant"  # setting up a routine whose runs may then do something without asking

    @property
    def lasting(self) -> bool:
        """Whether it changes the world, so that an interruption leaves the outcome unknown."""
        return self in (Effect.MINOR, Effect.UNDOABLE, Effect.OUTWARD, Effect.PAYMENT)


class Need(Struct, frozen=True):
    """What the runs of a routine are to do without asking, whatever they have read."""

    tool: str
    effect: Effect
    destination: str = ""
    account: str = ""


class Action(Struct, frozen=True, omit_defaults=True):
    """What one call would do, for the sentinel and for the card.

    `destinations` are URLs or addresses. `content` is all that would be sent or changed, as
    (label, text). `folders` are paths in the cell, such as /shared/taxes, that the call needs.
    `valid_for` is how many seconds the facts on its card stay true. A connector's `describe` gives
    as `account` the name or the tag that its arguments hold, if any; the host puts in the key.
    A call that makes a routine with `needs` always asks, and its approval grants them. So does one
    that makes a routine which `runs`, if its task holds grants, and one that `steers` a routine or
    a goal that has any. One that `plans` sets errands going too, but passes no grants on to them.
    A `brief` is text that goes to no one place, but may reach any on the web.
    """

    summary: str
    destinations: tuple[str, ...] = ()
    content: tuple[tuple[str, str], ...] = ()
    folders: tuple[str, ...] = ()
    account: str = ""
    amount: Money | None = None
    valid_for: float | None = None
    needs: tuple[Need, ...] = ()
    runs: bool = False
    steers: str = ""
    brief: str = ""
    plans: bool = False


class Result(Struct, frozen=True, omit_defaults=True):
    """What a call gave. `links` are the URLs that it showed, to tell later where one is from.

    `people` does the same for mail addresses, as (address in lower case, words for a card).
    A connector's `cursor` is stored with the result, and comes back in its account's later jobs.
    `hits` are for orders in what the reader has left out as hidden. If the text in the `images` was
    `recognised`, it is in `text`, and the screens need not read it again.
    """

    text: str
    images: tuple[Image, ...] = ()
    links: tuple[str, ...] = ()
    people: tuple[tuple[str, str], ...] = ()
    cursor: str = ""
    hits: tuple[Hit, ...] = ()
    recognised: bool = False


class Preview(Struct, frozen=True, omit_defaults=True):
    """What a call would change as things stand. It then runs only on the same `fingerprint`.

    Where the arguments do not tell all, as for a reply, `action` is judged and shown in place of
    the proposed one, and `outward` says that the change would reach other people. No grant
    covers one that `reveals_secret`. `people` is as in a Result. The fingerprint may be a whole
    plan, such as the times that some words came to. The host fills in the `grants` that the call
    would pass on to a routine, or would stretch. A call of the browser's has `stakes`, and may have
    a `picture` of the page for its card. The `thread` is what a reply quotes back to its writers.
    `attached` is the personal data in the files that it would send, with each file as its source.
    """

    text: str
    fingerprint: str
    large: bool = False
    action: Action | None = None
    outward: bool = False
    reveals_secret: bool = False
    people: tuple[tuple[str, str], ...] = ()
    grants: tuple[str, ...] = ()
    stakes: Stakes | None = None
    picture: Image | None = None
    thread: str = ""
    attached: tuple[Hit, ...] = ()


class Finding(Struct, frozen=True):
    """What a read-only lookup learned about an interrupted call.

    Absence is no proof. "unsent" says that nothing was done. "repeat" says that some or all of it
    may have been, but that doing it again cannot do it twice.

    Both take it that the earlier try is over. For a contested job they count only if they hold
    `regardless`: that try would need a new mark first, or the destination takes only one of the
    two. Otherwise the owner is asked.
    """

    verdict: Literal["happened", "unsent", "repeat", "unsure"]
    evidence: str
    regardless: bool = False


class Part(Struct, frozen=True):
    """One account's result in a call to several, or why there is none."""

    account: str
    text: str
    failed: bool = False


class Job(Struct, frozen=True, omit_defaults=True):
    """What a worker function is handed beside its arguments: `def work(args, job)`.

    `op` is unique to the operation and the same on a repeat, a lookup and an undo. So is `key`,
    which derives from it, is unique in the world and gives nothing away: the stuff of a Message-ID.
    `now`, `zone` and `owner` are the host's time, and the owner's time zone and name.
    A lookup is told if it is the `last`, so that no repeat will finish what is left. If it is
    `contested`, an earlier try may go on at any later time, as far as it gets without a new mark.
    A probe's `cursor` is its routine's, and it gets the account's own as `account_cursor`.
    `layouts` holds what the owner has said of their banks' statements.
    """

    op: str
    fingerprint: str = ""
    response: HttpResponse | None = None
    key: str = ""
    now: float = 0
    zone: str = "UTC"
    owner: str = ""
    marks: dict[str, str] = {}
    cursor: str = ""
    parts: tuple[Part, ...] = ()
    last: bool = False
    account_cursor: str = ""
    layouts: dict[str, Answers] = {}
    contested: bool = False

    @property
    def local_now(self) -> datetime:
        """In the owner's zone, to the second."""
        from zoneinfo import ZoneInfo  # Most cells never need it, and each starts a new Python.

        return datetime.fromtimestamp(int(self.now), ZoneInfo(self.zone))


class InHost(Struct, frozen=True):
    """Work that only touches the ledger. A `preview` reads its arguments first, in a cell.

    A function that only reads may be `async`.
    """

    function: str
    preview: str = ""


class InCell(Struct, frozen=True):
    """Python in a fresh cell that has the task's folders and no network.

    `preview` returns a Preview before the decision, `lookup` a Finding after an interruption;
    both get the folders read-only. `undo` returns a Result. With `layers`, a writable share is
    mounted taken apart: the owner's real folder at /shared/NAME, the pending changes (an
    overlayfs upper layer) at /changes/NAME, and a folder kept for this operation at /undo.
    """

    function: str
    preview: str = ""
    lookup: str = ""
    undo: str = ""
    layers: bool = False


class InAccount(InCell, frozen=True, kw_only=True):
    """Python in a fresh cell that reaches one account: `def work(args, job, link)`.

    The arguments have an `account` field, which the host fills in. ToolError says that the call,
    in all its tries, has changed nothing, and is no use repeating. After any other failure it is
    looked up if it has left a mark, and tried again later if that is safe.

    If it `reveals` what the account holds, the task becomes private.
    Only one that `sends` gets a tunnel to the SMTP server, and only in its permitted work.
    It has the task's folders only if it `saves` there, or if `attaches` names an argument that
    lists files. With `gather`, a read that names no account runs in the cell of each, and then
    `def gather(args, job)` makes one result of `job.parts`; it does so for a single account too.
    A probe may name a function that `waits` until the account may have changed: see the
    module core.routines.reading.
    """

    service: Service
    reveals: bool = True
    sends: bool = False
    saves: bool = False
    attaches: str = ""
    gather: str = ""
    waits: str = ""


class Publishing(InCell, frozen=True, kw_only=True):
    """Python in a fresh cell that makes a version of an artifact: see core.artifacts.drafts.

    The arguments have an `artifact` field: the one that it is a version of, or empty for a new
    one. If the tool `renews`, they have `data` and `drop` too, which list files, and Errandry
    itself may call it with those three alone.
    """

    check: str
    renews: bool = False


class Connector(Struct, frozen=True):
    """`def check(job, link) -> Checked` tries a new login, and changes nothing."""

    service: Service
    check: str


class InShell(Struct, Generic[A], frozen=True):
    """A command in a fresh cell whose only way out is the proxy."""

    command: Callable[[A], str]
    background: Callable[[A], bool] = lambda _: False


class OverHttp(Struct, Generic[A], frozen=True):
    """One request that the host sends as declared. `reader` makes sense of the reply, in a cell.

    `key` gives (secret name, header) where the request needs one of the owner's keys. With
    `provider`, the owner's settings alone choose the host, which may then be on their own network.
    """

    request: Callable[[A, Settings], HttpRequest]
    reader: str
    key: Callable[[Settings], tuple[str, str] | None] = lambda _: None
    provider: bool = False


class InBrowser(Struct, Generic[A], frozen=True):
    """One step in the task's browser. What it makes the page send is a call of its own.

    The `text` of a "pay" step names the card, and its action has the amount.
    """

    step: Callable[[A], Step]


class FromPage(Struct, frozen=True):
    """Letting go of a request that waits in the proxy. Its arguments are a `Held`.

    There is one tool for each effect, and one for what is `on_site`: an intermediate step.
    """

    on_site: bool = False


class Given(Struct, frozen=True):
    """The arguments of an extension's tool, which has a JSON schema in place of a type."""

    json: str


class InExtension(Struct, frozen=True):
    """A tool of an MCP server or a written connector. `run` takes the operation and its arguments.

    `account` names the extension, and `seal` changes when its terms or this tool do. What it is
    given can reach its `hosts`. What it has `told` the task is no secret from them. The owner has
    vouched for `endpoints`, which may be on their own network.
    """

    run: Callable[[str, Given], Awaitable[Result]]
    schema: str
    account: str
    seal: str
    hosts: tuple[str, ...] = ()
    told: frozenset[str] = frozenset()
    endpoints: tuple[str, ...] = ()
    unclassed: bool = False

    def unknown_to_it(self, labels: Labels) -> Labels:
        return Labels(labels.private - self.told, labels.untrusted)


class InProgram(Struct, Generic[A], frozen=True):
    """A function of the program that embeds Errandry. It runs in no cell, and may be gone later."""

    run: Callable[[A], Awaitable[Result]]


@dataclass(frozen=True)
class Editable:
    """An argument, text or a list of addresses, that the owner may change on a card.

    If the call leaves it out, the owner starts from the part of the card that is labelled `shown`.
    `blank` is the value for a text that they have emptied. The words of a `timely` one count from
    the present. Giving it drops the argument that it `replaces`. The model cannot give one that is
    `owners_only`, and is not told of it.
    """

    name: str
    label: str
    long: bool = False
    listed: bool = False
    shown: str = ""
    blank: str = ""
    timely: bool = False
    replaces: str = ""
    owners_only: bool = False


@dataclass(frozen=True)
class Tool(Generic[A]):
    """`describe` may raise InvalidInput, and the call is then refused before it is judged.

    `labels` are those of the result. `links` says what the result's links count as when a private
    task wants to follow one. A tool that is not `loaded` costs no prompt space until it is found.
    It is found at once if the request matches the regex `cue`, and any account it needs is there.
    One tool `reads_attachments`: it is called with the `path` of each file that the owner attaches.
    One `identifies` people for a card: given mail addresses, it gives the arguments to find them.
    One `confides` the one-time code behind a reference to the browser, and names its sender in
    `people`. No model is told of a tool that is `unlisted`, or can call it. `keywords` help to find
    it, and are never shown. Using the browser loads the whole `family` of the tool that was called.
    One that is `for_private` tasks is loaded when a task is private in a way that its model did not
    see happen: through its chat, or a memory that was attached.
    """

    name: str
    description: str
    args: type[A]
    effect: Effect
    describe: Callable[[A], Action]
    work: (
        InHost | InCell | InShell[A] | OverHttp[A] | InExtension | InProgram[A] | InBrowser[A]
        | FromPage
    )  # fmt: skip
    labels: Labels = CLEAN
    links: Literal["search", "page", ""] = ""
    loaded: bool = False
    cue: str = ""
    reads_attachments: bool = False
    identifies: Callable[[Sequence[str]], A] | None = None
    timeout: float = 60
    editable: tuple[Editable, ...] = ()
    keywords: str = ""
    confides: Callable[[str], A] | None = None
    unlisted: bool = False
    family: str = ""
    for_private: bool = False
