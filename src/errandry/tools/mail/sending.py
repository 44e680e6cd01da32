"""Sending a message once, and learning afterwards whether it went.

Once the server has accepted it, nothing here fails or sends again: the rest is only a copy in Sent.
"""

from collections.abc import Callable
from contextlib import suppress

from errandry.core.accounts import Account, Link
from errandry.core.errors import ErrandryError, InvalidInput, ToolError
from errandry.core.places import folders_of
from errandry.core.tool import Action, Finding, Job, Preview, Result
from errandry.tools.mail import smtp
from errandry.tools.mail.addresses import read_address, read_recipients
from errandry.tools.mail.arguments import Send, read_body
from errandry.tools.mail.attaching import attached, personal_data
from errandry.tools.mail.letter import Letter, compose, message_id

MAX_FILING_TRIES = 3
_NO_COPY = "Its copy could not be put in the Sent folder. Do not send it again."


def preview_send(args: Send, _: Job, link: Link) -> Preview:
    letter = _letter(args)
    action = card("Send a mail", letter, link, args.attachments)
    found = personal_data((file.name, file.content) for file in letter.files)
    return Preview("", letter.digest, action=action, attached=found)


def send(args: Send, job: Job, link: Link) -> Result:
    return once(job, link, lambda: (unchanged(_letter(args), job.fingerprint),) * 2)


def _letter(args: Send) -> Letter:
    to, cc, bcc = read_recipients(args.to, args.cc, args.bcc)
    subject, body, files = args.subject.strip(), read_body(args.body), attached(args.attachments)
    return Letter(to=to, cc=cc, bcc=bcc, subject=subject, body=body, files=files)


def card(summary: str, letter: Letter, link: Link, paths: list[str]) -> Action:
    if not link.account.smtp:
        raise ToolError(
            f"The account {link.account.name} has no SMTP server, so it cannot send. "
            "mail_draft leaves a draft for the owner."
        )
    first, *others = letter.recipients
    whom = first + f" and {len(others)} more" * bool(others)
    return Action(
        f"{summary} to {whom}: {letter.subject[:100] or '(no subject)'}",
        destinations=tuple(address.lower() for address in letter.recipients),
        content=letter.shown(sender_of(link.account)),
        folders=folders_of(paths),
    )


def sender_of(account: Account) -> str:
    try:
        return read_address(account.address)
    except InvalidInput:
        raise ToolError(
            f"The account {account.name} has no valid address of its own. Connect it again."
        ) from None


def unchanged(letter: Letter, digest: str) -> Letter:
    if digest not in ("", letter.digest):
        raise ToolError(
            "Nothing was sent: an attachment or the text has changed since the card was shown."
        )
    return letter


def once(
    job: Job, link: Link, write: Callable[[], tuple[Letter, Letter]], answers: str = ""
) -> Result:
    """`write` gives the letter and the owner's copy. `answers` is the id of the mail replied to."""
    account, copy = link.account, None
    if job.marks.get(smtp.MARK) != smtp.ACCEPTED:
        (letter, copy), sender = write(), sender_of(account)
        data = compose(letter, sender, job, account, own=False)
        smtp.submit(link, sender, letter.recipients, data)
    note = ""
    try:
        copy = copy or write()[1]
        if account.imap and (answers or not account.files_sent):
            with suppress(ErrandryError):
                link.mark("filing", str(int(job.marks.get("filing", 0)) + 1))
            _file(copy, job, link, answers)
    except Exception:
        note = "" if account.files_sent or not account.imap else f" {_NO_COPY}"
    whom = f" to {', '.join(copy.recipients)}" if copy else ""
    return Result(f"Sent{whom}.{note}")


def _file(copy: Letter, job: Job, link: Link, answers: str) -> None:
    # Here and below, IMAP is imported late, since a preview and many a send can do without it.
    from errandry.tools.mail.filing import keep, note_answered
    from errandry.tools.mail.imap import connected, explained

    account = link.account
    with connected(link, may_ask=False) as box:
        if not account.files_sent:
            data = compose(copy, sender_of(account), job, account, own=True)
            keep(box, "sent", data, message_id(job, account), ["\\Seen"])
        with suppress(ErrandryError), explained():
            if answers:
                note_answered(box, answers)


def lookup(_: object, job: Job, link: Link) -> Finding:
    account, state = link.account, job.marks.get(smtp.MARK)
    if state == smtp.ACCEPTED:
        evidence = "The SMTP server accepted the mail."
        if account.files_sent or not account.imap:
            return Finding("happened", evidence)
        may_file = not (job.last or job.contested)
        if may_file and int(job.marks.get("filing", 0)) < MAX_FILING_TRIES:
            return Finding("repeat", f"{evidence} A repeat only files its copy in Sent.")
        return Finding("happened", f"{evidence} Its copy may be missing from Sent.")
    # With no marks at all it is asked only after a restore, when another home may have sent it.
    filed, looked = _in_sent(job, link) if state == smtp.ENDING or not job.marks else (False, "")
    if filed:
        return Finding("happened", "The mail is in the Sent folder.")
    if state != smtp.ENDING:  # No try sends the final dot without that mark.
        return Finding("unsent", "The SMTP server did not take the mail.", regardless=True)
    now = job.local_now
    return Finding(
        "unsure",
        "The whole mail went to the SMTP server, but the server's answer was lost, so it may well "
        f"have been delivered. {looked} (checked {now:%Y-%m-%d %H:%M}). Ask a recipient, or look "
        f"in the provider's log for Message-ID {message_id(job, account)}.",
    )


def _in_sent(job: Job, link: Link) -> tuple[bool, str]:
    if not link.account.imap:
        return False, "This account has no Sent folder to look in"
    from errandry.tools.mail.imap import connected
    from errandry.tools.mail.tracing import with_message_id

    try:
        with connected(link) as box:
            if name := box.folders.special("sent"):
                box.open(name)
            found = bool(name and with_message_id(box, message_id(job, link.account)))
    except ToolError as error:
        return False, f"The Sent folder could not be read: {error}"
    if link.account.files_sent:
        return found, "It is not in Sent, where this provider puts what it has sent"
    return found, "It is not in Sent, which proves nothing with this provider"
