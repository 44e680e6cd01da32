"""Reading one message, a thread, and the list of folders."""

import re

from msgspec.structs import replace

from errandry.core.accounts import Link
from errandry.core.errors import ToolError
from errandry.core.plurals import counted
from errandry.core.tool import Job, Result
from errandry.formats.mail.message import Mail
from errandry.screens.orders import hidden_orders
from errandry.tools.mail.arguments import Arguments, One
from errandry.tools.mail.folders import INBOX
from errandry.tools.mail.imap import connected, explained
from errandry.tools.mail.listing import (
    Message,
    mentioned,
    message,
    messages,
    people_of,
    too_large,
)
from errandry.tools.mail.mailbox import Mailbox, any_of, batches, quoted

MAX_THREAD = 50
MAX_CHARS_IN_THREAD = 15_000
MAX_COUNTED_FOLDERS = 200
_MAX_THREAD_ROUNDS = 10
_LINKS = ("Message-ID", "References", "In-Reply-To")


def read(args: One, job: Job, link: Link) -> Result:
    with connected(link) as box:
        one = message(box, args.id, job, attachments=True)
    mail, note = one.mail, ""
    if not one.fetched.whole:
        mail = replace(mail, attachments=())
        note = f"\n\n[{too_large(one.fetched)} Only its start was read, and no attachment.]"
    text = f"Id: {one.fetched.id}\n{mail.text}{note}"
    people = tuple(people_of(mail, mentioned(mail.body)))
    return Result(text, people=people, hits=hidden_orders(mail.written, text))


def thread(args: One, job: Job, link: Link) -> Result:
    with connected(link) as box:
        found, complete = _conversation(box, message(box, args.id, job), job)
    present = {one.mail.message_id for one in found}
    parts = [f"{counted(len(found), 'mail')} in this thread, oldest first."]
    if not complete:
        parts[0] += " It has more, which mail_search finds by the subject."
    people: dict[str, str] = {}
    for one in found:
        mail = _shortened(one, any(parent in present for parent in one.mail.references[-1:]))
        parts.append(f"=== Id: {one.fetched.id}\n{mail.text}")
        people = dict(people_of(mail, mentioned(mail.body))) | people
    text, written = "\n\n".join(parts), "\n".join(one.mail.written for one in found)
    return Result(text, people=tuple(people.items()), hits=hidden_orders(written, text))


def _conversation(box: Mailbox, first: Message, job: Job) -> tuple[list[Message], bool]:
    """Programs that send only In-Reply-To make a chain, which takes a round for each link."""
    special = (box.folders.special("sent"), box.folders.special("archive"))
    names = list(dict.fromkeys(filter(None, (box.folder.name, INBOX, *special))))
    found = {(first.mail.message_id, first.mail.body): first}
    fetched = {(box.folder.name, first.fetched.id.uid)}
    asked: set[str] = {""}
    for _ in range(_MAX_THREAD_ROUNDS):
        known = {i for one in found.values() for i in _thread_ids(one.mail)}
        if not (fresh := sorted(known - asked)) or len(found) > MAX_THREAD:
            break
        asked |= known
        for name in names:
            box.open(name)
            uids = [uid for uid in _linked(box, fresh) if (name, uid) not in fetched]
            fetched.update((name, uid) for uid in uids)
            for one in messages(box, uids[: MAX_THREAD + 1], job):
                if asked.intersection(filter(None, _thread_ids(one.mail))):
                    key = one.mail.message_id, one.mail.body
                    found[key] = min(found.get(key, one), one, key=_order)
    ordered = sorted(found.values(), key=_order)
    return ordered[-MAX_THREAD:], not fresh and len(found) <= MAX_THREAD


def _order(one: Message) -> tuple[int, int, int]:
    return one.fetched.arrived, len(one.mail.references), one.fetched.id.uid


def _thread_ids(mail: Mail) -> tuple[str, ...]:
    return mail.message_id, *mail.references[:1], *mail.references[-3:]


def _linked(box: Mailbox, message_ids: list[str]) -> list[int]:
    """The latest messages that have or answer one of these ids, latest first."""
    keys = [f"HEADER {name} {quoted(one)}" for one in message_ids for name in _LINKS]
    uids: set[int] = set()
    for window in box.windows():
        for batch in batches(keys, 30):
            uids.update(box.search(f"{window} {any_of(batch)}"))
        if len(uids) > MAX_THREAD:
            break
    return sorted(uids, reverse=True)


def _shortened(one: Message, parent_is_shown: bool) -> Mail:
    lines = one.mail.body.split("\n")
    while parent_is_shown and lines and re.match(r">|\s*$", lines[-1]):
        lines.pop()
    body = "\n".join(lines)
    if len(body) > MAX_CHARS_IN_THREAD or not one.fetched.whole:
        body = f"{body[:MAX_CHARS_IN_THREAD]}\n[mail_read shows all of it, and its attachments.]"
    return replace(one.mail, body=body, attachments=one.mail.attachments * one.fetched.whole)


def folders(args: Arguments, _: Job, link: Link) -> Result:
    lines: list[str] = []
    with connected(link) as box:
        roles = box.folders.roles()
        for name in sorted(box.folders.attributes, key=lambda n: (n != INBOX, n not in roles, n)):
            role = f" ({roles[name]})" if name in roles else ""
            counts = _counts(box, name) if len(lines) < MAX_COUNTED_FOLDERS else ""
            lines.append(f"{box.folders.shown(name)}{role}{counts}")
    return Result("\n".join(lines))


def _counts(box: Mailbox, name: str) -> str:
    try:
        with explained():
            status = box.client.folder_status(name, ["MESSAGES", "UNSEEN"])
    except ToolError:
        return ": cannot be opened"
    return f": {counted(status[b'MESSAGES'], 'mail')}, {status[b'UNSEEN']:,} unread"
