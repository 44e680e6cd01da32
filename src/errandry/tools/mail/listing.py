"""Messages as the model is shown them: masked, and one to a line in a list."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from errandry.core.errors import InvalidInput, ToolError
from errandry.core.quoting import clipped
from errandry.core.tool import Job, Result
from errandry.formats.mail.headers import mail_line
from errandry.formats.mail.message import MAX_MAIL_BYTES, Mail, read_mail
from errandry.tools.mail.ids import read_id
from errandry.tools.mail.mailbox import DELETED, Fetched, Mailbox

LISTING_BYTES = 128 << 10
TEXT_BYTES = 2 << 20
REFERENCE = re.compile(r"\[[^\[\]\n]{0,300}? ref:([^\s#\]]{0,40})#([0-9]{1,6})\]")
_SNIPPET_CHARS = 80
_UNREADABLE = b"Subject: (This mail cannot be read here. Open it in a mail program.)\r\n\r\n"


class Message(Struct, frozen=True):
    fetched: Fetched
    mail: Mail


def messages(
    box: Mailbox, uids: Iterable[int], job: Job, limit: int = LISTING_BYTES
) -> Iterator[Message]:
    """Even a list needs the text: it alone may tell that a number in the subject is a code."""
    for fetched in box.contents(uids, limit):
        try:
            mail = _masked(fetched, job)
        except InvalidInput:
            mail = read_mail(_UNREADABLE)
        if fetched.whole or limit >= TEXT_BYTES or (mail.body and mail.attachments):
            yield Message(fetched, mail)
        else:
            yield from messages(box, [fetched.id.uid], job, TEXT_BYTES)


def message(box: Mailbox, text: str, job: Job, *, attachments: bool = False) -> Message:
    """The one with this id: its start, or with `attachments` all of it unless it is too large."""
    mail_id = read_id(text)
    box.open_tagged(mail_id.folder)
    fetched = next(box.contents([mail_id.uid], TEXT_BYTES), None)
    if attachments and fetched and not fetched.whole and fetched.size <= MAX_MAIL_BYTES:
        fetched = next(box.contents([mail_id.uid], MAX_MAIL_BYTES + 1), None)
    if fetched is None or DELETED in fetched.flags:
        raise ToolError(f"Mail {mail_id} was moved or deleted. Find it again with mail_search.")
    return Message(fetched, _masked(fetched, job))


def whole_message(box: Mailbox, text: str, job: Job) -> Message:
    one = message(box, text, job, attachments=True)
    if not one.fetched.whole:
        raise ToolError(f"{too_large(one.fetched)} The owner must use a mail program for it.")
    return one


def too_large(fetched: Fetched) -> str:
    return f"This mail has {fetched.size >> 20} MB, and the limit is {MAX_MAIL_BYTES >> 20} MB."


def _masked(fetched: Fetched, job: Job) -> Mail:
    mail = read_mail(fetched.data, str(fetched.id), job.zone)
    if fetched.whole or mail.attachments:
        return mail
    # The last word may be the first half of a secret, which no longer looks like one.
    return replace(mail, body="".join(mail.body.rsplit(maxsplit=1)[:-1]))


def line(shown: Message, job: Job, own_address: str, folder: str = "") -> str:
    fetched, mail = shown.fetched, shown.mail
    who = str(mail.sender or "(no sender)")
    if mail.to and mail.sender and mail.sender.address.lower() == own_address.lower():
        who = f"to {mail.to[0]}" + f" and {len(mail.to) - 1} more" * (len(mail.to) > 1)
    notes = {
        "read" if "\\Seen" in fetched.flags else "unread": True,
        "starred": "\\Flagged" in fetched.flags,
        "answered": "\\Answered" in fetched.flags,
        mail.automatic: mail.automatic,
        "bulk": mail.bulk,
        "attachments": mail.attachments,
        f"in {folder}": folder,
    }
    cells = (
        str(fetched.id),
        datetime.fromtimestamp(fetched.arrived, ZoneInfo(job.zone)).strftime("%a %Y-%m-%d %H:%M"),
        clipped(who, 200),
        clipped(mail.subject, 200) or "(no subject)",
        ", ".join(note for note, holds in notes.items() if holds),
        clipped(mail_line(mail.body[:2_000]), _SNIPPET_CHARS),
    )
    return " | ".join(cell.replace("|", "¦") for cell in cells if cell)


def people_of(mail: Mail, more: Iterable[str] = ()) -> list[tuple[str, str]]:
    words = f"first seen in a mail from {clipped(str(mail.sender or 'an unknown sender'), 200)}"
    named = (*filter(None, [mail.sender]), *mail.reply_to, *mail.to[:50], *mail.cc[:50])
    addresses = (*(one.address for one in named), *more)
    return [(address, words) for address in dict.fromkeys(a.lower() for a in addresses if a)]


def mentioned(text: str) -> list[str]:
    """The addresses in a text."""
    return re.findall(r"(?<![\w.+'-])'?([\w.+'-]{1,64}+@[\w-]++(?>\.[\w-]++)++)", text)[:200]


class Listing:
    """Lines for the model, and the people whom they name."""

    def __init__(self, job: Job, own_address: str) -> None:
        self.lines: list[str] = []
        self._people: dict[str, str] = {}
        self._job, self._own_address = job, own_address

    def add(self, shown: Message, folder: str = "") -> None:
        text = line(shown, self._job, self._own_address, folder)
        self.lines.append(text)
        named = {address.lower() for address in mentioned(text)}
        for address, words in people_of(shown.mail, named):
            if address in named:
                self._people.setdefault(address, words)

    def result(self, head: str, foot: str = "", cursor: str = "") -> Result:
        text = "\n".join(filter(None, (head, *self.lines, foot)))
        return Result(text, people=tuple(self._people.items()), cursor=cursor)


def gather(_: object, job: Job) -> Result:
    if len(job.parts) == 1:
        return Result(job.parts[0].text)
    sections = (
        f"Account {part.account}{' could not be read' * part.failed}:\n{part.text}"
        for part in job.parts
    )
    return Result("\n\n".join(sections))
