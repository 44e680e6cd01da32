"""The mail that sets off a trigger: each message once, and none that could close a loop."""

import re
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

import msgspec

from errandry.core.accounts import Link
from errandry.core.routines.reading import MAX_ITEMS, Reading
from errandry.core.tool import Job
from errandry.formats.mail.headers import mail_line
from errandry.formats.mail.message import Address, Mail
from errandry.screens.orders import MAX_HITS, hidden_orders
from errandry.tools.mail.arguments import Arrivals
from errandry.tools.mail.arrivals import Cursor, stamps_since
from errandry.tools.mail.folders import INBOX
from errandry.tools.mail.imap import connected
from errandry.tools.mail.listing import Message, messages
from errandry.tools.mail.mailbox import DAY, Mailbox

READ_AT_ONCE = 250
_REMEMBERED, _REMEMBERED_IN_A_BACKLOG = 40, 1000
_SNIPPET_CHARS = 300


def look(args: Arrivals, job: Job, link: Link) -> Reading:
    with connected(link) as box:
        inbox = box.open(INBOX)
        if not job.cursor:
            return Reading(cursor=msgspec.json.encode(_first(box, job)).decode())
        cursor = msgspec.json.decode(job.cursor, type=Cursor)
        if cursor.tag != inbox.tag:
            cursor.tag, cursor.last_uid = inbox.tag, 0
        new = (
            one for one in stamps_since(box, cursor.last_uid, cursor.horizon) if cursor.lacks(one)
        )
        stamps = list(islice(new, READ_AT_ONCE))
        wanted = {
            one.fetched.id.uid: one
            for one in messages(box, [stamp.uid for stamp in stamps], job)
            if _sets_off(one.mail, args, link.account.address)
        }
    told, more = list[Message](), len(stamps) == READ_AT_ONCE
    for stamp in sorted(stamps, key=lambda one: one.uid):
        if stamp.uid in wanted and cursor.lacks(stamp):
            if len(told) == MAX_ITEMS:
                more = True
                break
            told.append(wanted[stamp.uid])
            cursor.listed[stamp.identity] = stamp.arrived
        cursor.last_uid = stamp.uid
    if not more:
        cursor.last_uid = inbox.next_uid - 1
    _forget(cursor, _REMEMBERED_IN_A_BACKLOG if more else _REMEMBERED, job)
    stored = msgspec.json.encode(cursor).decode()
    items = tuple(_item(one, job) for one in told)
    hidden = (hit for one in told for hit in hidden_orders(one.mail.written, one.mail.text))
    hits = tuple(islice(hidden, MAX_HITS))
    return Reading(items=items, cursor=stored, look_again=job.now if more else None, hits=hits)


def _first(box: Mailbox, job: Job) -> Cursor:
    """The horizon is a time of the server's where there is one, since its clock may be behind."""
    latest = box.search(next(box.windows())) if box.folder.size else []
    arrivals = dict(box.arrivals(latest))
    horizon = max((at for at in arrivals.values() if at <= job.now), default=int(job.now) - DAY)
    there = box.stamps(uid for uid, at in arrivals.items() if at >= horizon)
    listed = {stamp.identity: stamp.arrived for stamp in there}
    return Cursor(horizon, box.folder.tag, box.folder.next_uid - 1, listed)


def _forget(cursor: Cursor, kept: int, job: Job) -> None:
    """The cursor is stored whenever it moves, so it is kept small."""
    past = sorted(at for at in cursor.listed.values() if at <= job.now)
    if len(past) > kept:
        cursor.horizon = past[-kept]
        cursor.listed = {key: at for key, at in cursor.listed.items() if at >= cursor.horizon}


def _sets_off(mail: Mail, args: Arrivals, own_address: str) -> bool:
    sender = mail.sender or Address("", "")
    if mail.automatic or _mailbox(sender.address) == _mailbox(own_address):
        return False
    subject = mail.subject.casefold()
    return _is_from(sender, args.sender) and all(
        word in subject for word in args.subject.casefold().split()
    )


def _mailbox(address: str) -> str:
    return re.sub(r"\+[^@]*@", "@", address.casefold())


def _is_from(sender: Address, wanted: str) -> bool:
    """An address is never looked for in the name, where anyone can write it."""
    address, wanted = sender.address.casefold(), wanted.casefold()
    if "@" not in wanted:
        return all(word in f"{sender.name.casefold()} {address}" for word in wanted.split())
    domain = address.rpartition("@")[2]
    return any(
        f".{domain}".endswith(f".{host}") if not user else address == f"{user}@{host}"
        for user, host in re.findall(r"([^\s<>,;@*]*)@([^\s<>,;@]+)", wanted)
    )


def _item(message: Message, job: Job) -> str:
    fetched, mail = message.fetched, message.mail
    arrived = datetime.fromtimestamp(fetched.arrived, ZoneInfo(job.zone))
    sender, start = str(mail.sender or "(no sender)"), mail_line(mail.body[: 10 * _SNIPPET_CHARS])
    files = ", ".join(one.name for one in mail.attachments)
    lines = (
        f"Mail {fetched.id} from {sender[:200]}, {arrived:%a %Y-%m-%d %H:%M}",
        f"Subject: {mail.subject[:300] or '(none)'}",
        files and f"Attachments: {files[:300]}",
        start[:_SNIPPET_CHARS] + "…" * (len(start) > _SNIPPET_CHARS),
    )
    return "\n".join(filter(None, lines))
