"""Replies and forwards: letters that are made from a message in the account."""

import re
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from errandry.core.accounts import Account, Link
from errandry.core.errors import ErrandryError, InvalidInput, ToolError
from errandry.core.tool import Job, Preview, Result
from errandry.formats.mail.message import Mail, secrets_of
from errandry.tools.mail.addresses import read_address, read_recipients
from errandry.tools.mail.arguments import Forward, Reply, read_body
from errandry.tools.mail.attaching import attached, personal_data
from errandry.tools.mail.imap import connected
from errandry.tools.mail.letter import File, Letter
from errandry.tools.mail.listing import REFERENCE, Message, message, people_of, whole_message
from errandry.tools.mail.sending import card, once, sender_of, unchanged
from errandry.tools.mail.smtp import ACCEPTED, MARK
from errandry.tools.mail.unpacking import WITHHELD, unpacked

MAX_QUOTED_CHARS = 10_000
_WARNING = (
    "This mail holds a one-time code or a sign-in link. It is hidden here, but the recipients get "
    "it in full and could use it to sign in as you."
)


class _Approved(msgspec.Struct, frozen=True):
    """A reply without the model's part, so that it still goes if the original has been moved."""

    frame: Letter
    digest: str


def reply_frame(mail: Mail, account: Account, everyone: bool) -> Letter:
    """A reply whose body is only the quote. That is masked, so it passes no secret on."""
    if mail.automatic:
        kind = "a bounce" if mail.automatic == "bounce" else "an automatic reply"
        raise ToolError(
            f"This mail is {kind}. Nobody reads an answer to it, and one could start a loop."
        )
    own = sender_of(account).lower()
    author = [mail.sender] if mail.sender else []
    ours = any(one.address.lower() == own for one in author)
    first = mail.to if ours else mail.reply_to or author
    to, cc = read_recipients(
        _usable([one.address for one in first]),
        [
            a
            for a in _usable([o.address for o in mail.to + mail.cc])
            if everyone and a.lower() != own
        ],
    )
    if not to:
        raise ToolError("This mail has no address to answer. Use mail_send.")
    day = f"On {mail.date:%a %d %b %Y at %H:%M}, " if mail.date else ""
    quote = mail.body[:MAX_QUOTED_CHARS] + "\n[…]" * (len(mail.body) > MAX_QUOTED_CHARS)
    lines = (f"> {line}".rstrip() for line in _withheld(quote).splitlines())
    return Letter(
        to=to,
        cc=cc,
        subject=_prefixed("Re", "re|aw|sv", _withheld(mail.subject)),
        body="\n".join([f"{day}{mail.sender or 'you'} wrote:", *lines]),
        references=tuple(filter(None, (*mail.references, mail.message_id))),
    )


def filled(frame: Letter, body: str, paths: list[str]) -> Letter:
    text = "\n\n".join(filter(None, (read_body(body).rstrip(), frame.body)))
    return replace(frame, body=text, files=attached(paths))


def _as_edited(letter: Letter, args: Reply | Forward) -> Letter:
    to, cc, bcc = read_recipients(
        letter.to if args.to is msgspec.UNSET else args.to,
        letter.cc if args.cc is msgspec.UNSET else args.cc,
        args.bcc or (),
    )
    subject = letter.subject if args.subject is msgspec.UNSET else args.subject.strip()
    return replace(letter, to=to, cc=cc, bcc=bcc, subject=subject)


def preview_reply(args: Reply, job: Job, link: Link) -> Preview:
    with connected(link) as box:
        mail = message(box, args.id, job).mail
        frame = _as_edited(reply_frame(mail, link.account, args.reply_all), args)
    letter = filled(frame, args.body, args.attachments)
    action = card("Send a reply", letter, link, args.attachments)
    sender = mail.sender.address if mail.sender else ""
    if mail.reply_to and {one.address.lower() for one in mail.reply_to} != {sender.lower()}:
        note = f"The mail is from {sender or 'nobody'}, but asks for replies to go elsewhere."
        action = replace(action, content=(("Note", note), *action.content))
    fingerprint = msgspec.json.encode(_Approved(frame, letter.digest)).decode()
    people = tuple(people_of(mail))
    found = personal_data((file.name, file.content) for file in letter.files)
    return Preview("", fingerprint, action=action, people=people, thread=frame.body, attached=found)


def reply(args: Reply, job: Job, link: Link) -> Result:
    approved = msgspec.json.decode(job.fingerprint, type=_Approved)

    def write() -> tuple[Letter, Letter]:
        letter = unchanged(filled(approved.frame, args.body, args.attachments), approved.digest)
        return letter, letter

    return once(job, link, write, answers=args.id)


def preview_forward(args: Forward, job: Job, link: Link) -> Preview:
    with connected(link) as box:
        original = whole_message(box, args.id, job)
        mail = original.mail
    # With its codes withheld, so that no warning quotes one.
    files = list(unpacked(mail.attachments, mail.subject, secrets_of(original.fetched.data)))
    secret = mail.masked or any(file.masked for file in files)
    letter = _forwarded(args, original)
    action = card("Forward a mail", letter, link, [])
    if secret:
        summary = "Forward a mail that holds a one-time code or sign-in link"
        action = replace(action, summary=summary, content=(("Warning", _WARNING), *action.content))
    people = tuple(people_of(mail))
    found = personal_data((file.name, file.content) for file in files)
    return Preview(
        "", letter.digest, action=action, reveals_secret=secret, people=people, attached=found
    )


def forward(args: Forward, job: Job, link: Link) -> Result:
    """The copy for Sent stays masked, or reading it back would test the guesses in the note."""
    secrets: list[str] = []

    def write() -> tuple[Letter, Letter]:
        with connected(link, may_ask=job.marks.get(MARK) != ACCEPTED) as box:
            original = whole_message(box, args.id, job)
        copy = unchanged(_forwarded(args, original), job.fingerprint)
        secrets.extend(secrets_of(original.fetched.data))
        return _forwarded(args, original, secrets), copy

    try:
        return once(job, link, write)
    except ErrandryError as error:
        if not secrets:
            raise
        # A spam filter's refusal may quote the link that it dislikes.
        raise type(error)(re.sub(r"(?s)(the mail: \d+).*", r"\1", str(error))) from None


def _forwarded(args: Forward, original: Message, secrets: list[str] | None = None) -> Letter:
    def restored(found: re.Match[str]) -> str:
        known = dict(enumerate(secrets or [], 1)) if found[1] == str(original.fetched.id) else {}
        return known.get(int(found[2]), found[0])

    mail = original.mail
    text = REFERENCE.sub(restored, replace(mail, attachments=()).text)
    note = read_body(args.body).rstrip()
    letter = Letter(
        to=(),
        subject=_prefixed("Fwd", "fwd?", REFERENCE.sub(restored, mail.subject)),
        body=f"{note}\n\n---------- Forwarded message ----------\n{text}".lstrip("\n"),
        files=tuple(File(a.name, a.media_type, a.content, a.name) for a in mail.attachments),
    )
    return _as_edited(letter, args)


def _usable(addresses: list[str]) -> list[str]:
    usable = []
    for address in addresses:
        with suppress(InvalidInput):
            usable.append(read_address(address))
    return usable


def _withheld(text: str) -> str:
    return REFERENCE.sub(WITHHELD, text)


def _prefixed(prefix: str, known: str, subject: str) -> str:
    return subject if re.match(f"(?i)(?:{known}):", subject) else f"{prefix}: {subject}".strip()
