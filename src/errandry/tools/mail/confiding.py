"""The one-time code behind a reference, for the browser to fill in. No model sees it."""

from errandry.core.accounts import Link
from errandry.core.errors import ToolError
from errandry.core.tool import Job, Result
from errandry.formats.mail.message import secrets_of
from errandry.tools.mail.arguments import Secret
from errandry.tools.mail.imap import connected
from errandry.tools.mail.listing import message


def confide(args: Secret, job: Job, link: Link) -> Result:
    with connected(link) as box:
        one = message(box, args.id, job)
    secrets, sender = secrets_of(one.fetched.data), one.mail.sender
    if not 0 < args.number <= len(secrets):
        raise ToolError("This mail has no such code.")
    people = ((sender.address.lower(), ""),) if sender and sender.address else ()
    return Result(secrets[args.number - 1], people=people)
