"""Leaving a draft in the owner's Drafts folder, and taking it out again."""

import hashlib

from msgspec.structs import replace

from errandry.core.accounts import Link
from errandry.core.errors import ToolError
from errandry.core.tool import Finding, Job, Result
from errandry.formats.mail.message import MAX_MAIL_BYTES
from errandry.tools.mail.addresses import read_recipients
from errandry.tools.mail.answers import filled, reply_frame
from errandry.tools.mail.arguments import Draft
from errandry.tools.mail.filing import keep
from errandry.tools.mail.imap import connected
from errandry.tools.mail.letter import Letter, compose, message_id
from errandry.tools.mail.listing import message, people_of
from errandry.tools.mail.mailbox import Fetched, Mailbox
from errandry.tools.mail.sending import sender_of
from errandry.tools.mail.tracing import REPEAT, with_message_id


def draft(args: Draft, job: Job, link: Link) -> Result:
    account, people = link.account, []
    with connected(link) as box:
        # A repeat looks first, since the original or an attachment may be gone by now.
        uids = _saved(box, job) if job.marks else []
        if not uids and "saved" not in job.marks:
            frame = Letter(to=(), subject="", body="")
            if args.reply_to_id:
                mail = message(box, args.reply_to_id, job).mail
                frame, people = reply_frame(mail, account, args.reply_all), people_of(mail)
            to, cc = read_recipients(args.to or frame.to, [*frame.cc, *args.cc])
            frame = replace(frame, to=to, cc=cc, subject=args.subject.strip() or frame.subject)
            letter = filled(frame, args.body, args.attachments)
            data = compose(letter, sender_of(account), job, account, own=True)
            link.mark("saving", "")
            uids = keep(box, "drafts", data, message_id(job, account), ["\\Draft", "\\Seen"])
        stored = next(box.contents(uids, MAX_MAIL_BYTES), None)
        if stored and "saved" not in job.marks:
            link.mark("saved", _digest(stored))
    where = f" Its id is {stored.id}." if stored else ""
    return Result(f"Saved the draft. Nothing was sent.{where}", people=tuple(people))


def lookup(_: Draft, job: Job, link: Link) -> Finding:
    if not (job.last or job.contested):  # The server would keep both uploads.
        return REPEAT
    with connected(link) as box:
        if "saved" in job.marks or _saved(box, job):
            return Finding("happened", "The draft was saved.")
    return Finding("unsent", "The draft is not in the Drafts folder.")


def undo(_: Draft, job: Job, link: Link) -> Result:
    with connected(link) as box:
        uids = _saved(box, job, writable=True)
        if not uids:
            return Result("The draft is no longer in the Drafts folder.")
        digests = {_digest(stored) for stored in box.contents(uids, MAX_MAIL_BYTES)}
        if "saved" in job.marks and digests != {job.marks["saved"]}:
            raise ToolError("The draft has been edited since, so it was left where it is.")
        box.remove(uids)
    return Result("Removed the draft.")


def _saved(box: Mailbox, job: Job, *, writable: bool = False) -> list[int]:
    if not (name := box.folders.special("drafts")):
        return []
    box.open(name, writable=writable)
    return with_message_id(box, message_id(job, box.account))


def _digest(stored: Fetched) -> str:
    return hashlib.sha256(stored.data).hexdigest()
