"""What the mail tools take, and the checks that need no server."""

import re
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field

from errandry.core.errors import InvalidInput
from errandry.core.places import MAX_PATH_CHARS, place
from errandry.tools.mail.ids import MailId, read_id

MAX_LISTED = 500
MAX_QUERY_CHARS = 500
MAX_FOLDER_CHARS = 200
MAX_SUBJECT_CHARS = 900
MAX_BODY_CHARS = 1_000_000
MAX_ATTACHMENTS = 50
_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")

Id = Annotated[str, Meta(description="A mail's id, from mail_search")]
Ids = Annotated[list[str], Meta(description="Ids from mail_search")]
Addresses = Annotated[list[str], Meta(description="Mail addresses")]
Files = Annotated[list[str], Meta(description="Paths of files to attach")]
Limit = Annotated[int, Meta(ge=1, le=MAX_LISTED)]


class Arguments(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    account: str = ""


class Secret(Arguments, frozen=True):
    id: str
    number: int


class Search(Arguments, frozen=True):
    query: Annotated[str, Meta(description='Words, or "a phrase", that must all occur')] = ""
    sender: Annotated[str, Meta(description="Name or address")] = field(default="", name="from")
    to: str = ""
    subject: str = ""
    since: Annotated[str, Meta(description="Such as yesterday, last week or 2027-01-04")] = ""
    before: str = ""
    unread: Annotated[bool, Meta(description="Only unread mail")] = False
    folder: Annotated[str, Meta(description="inbox (default), all, sent, archive or a name")] = ""
    limit: Limit = 25
    page: Annotated[str, Meta(description="To go on, as the last result says")] = ""


class New(Arguments, frozen=True):
    limit: Limit = 100


class Arrivals(Arguments, frozen=True):
    sender: str = ""
    subject: str = ""


class One(Arguments, frozen=True):
    id: Id


class Save(Arguments, frozen=True):
    id: Id
    names: Annotated[list[str], Meta(description="Which attachments; by default all")] = []


class Send(Arguments, frozen=True):
    to: Addresses
    subject: str
    body: str
    cc: list[str] = []
    bcc: list[str] = []
    attachments: Files = []


class Answer(Arguments, frozen=True, kw_only=True):
    # These follow from the original, unless the owner has edited them.
    cc: list[str] | UnsetType = UNSET
    bcc: list[str] | UnsetType = UNSET
    subject: str | UnsetType = UNSET


class Reply(Answer, frozen=True):
    id: Id
    body: str
    reply_all: bool = False
    attachments: Files = []
    to: list[str] | UnsetType = UNSET


class Forward(Answer, frozen=True):
    id: Id
    to: Addresses
    body: Annotated[str, Meta(description="A note to go above it")] = ""


class Draft(Arguments, frozen=True):
    body: str
    reply_to_id: Annotated[str, Meta(description="For a reply: the id of the mail")] = ""
    reply_all: bool = False
    to: Addresses = []
    subject: str = ""
    cc: list[str] = []
    attachments: Files = []


class Flag(Arguments, frozen=True):
    ids: Ids
    mark: Literal["read", "unread", "starred", "unstarred"]


class Move(Arguments, frozen=True):
    ids: Ids
    folder: Annotated[str, Meta(description="archive, inbox, junk or a folder's name")]


class Trash(Arguments, frozen=True):
    ids: Ids


def single_line(what: str, text: str, limit: int) -> str:
    if len(text) > limit or _BREAKS.search(text):
        raise InvalidInput(
            f"Write {what} on one line of at most {limit:,} characters, without control characters."
        )
    return text.strip()


def read_body(text: str) -> str:
    if len(text) > MAX_BODY_CHARS or "\0" in text:
        raise InvalidInput(
            f"A mail's text has at most {MAX_BODY_CHARS:,} characters, and no NUL. "
            "Attach a file instead."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_page(page: str) -> tuple[MailId, int]:
    """The last message of the page before, and the time of its arrival."""
    last, _, arrived = page.strip().rpartition("@")
    if not (last and re.fullmatch("-?[0-9]{1,11}", arrived)):
        raise InvalidInput("Copy `page` from the last line of the search before, or leave it out.")
    return read_id(last), int(arrived)


def read_paths(paths: list[str]) -> list[tuple[str, tuple[str, ...]]]:
    """Each attachment as the folder that is mounted for it, and its path in that folder."""
    if len(paths) > MAX_ATTACHMENTS:
        raise InvalidInput(f"A mail has at most {MAX_ATTACHMENTS} attachments. Zip them first.")
    return list(dict.fromkeys(map(_read_path, filter(str.strip, paths))))


def _read_path(path: str) -> tuple[str, tuple[str, ...]]:
    single_line("an attachment's path", path, MAX_PATH_CHARS)
    match place(path).split("/")[1:]:
        case ["work" | "handed" | "earlier" as kind, *inside] if inside:
            return f"/{kind}", tuple(inside)
        case ["shared" | "folders" | "artifacts" as kind, name, *inside] if inside:
            return f"/{kind}/{name}", tuple(inside)
    raise InvalidInput(
        f"Cannot attach {path!r}. Name a file in /work, /folders, /shared or /artifacts."
    )
