"""Trying a new account's login at each of its servers."""

from errandry.core.accounts import Checked, Link
from errandry.core.errors import InvalidInput, ToolError
from errandry.core.plurals import counted
from errandry.core.tool import Job
from errandry.tools.mail import imap, smtp
from errandry.tools.mail.addresses import read_address
from errandry.tools.mail.folders import INBOX


def check(_: Job, link: Link) -> Checked:
    account, found = link.account, []
    sender = read_address(account.address)
    try:
        if account.imap:
            with imap.connected(link) as box:
                size, folders = box.open(INBOX).size, len(box.folders.attributes)
            found.append(f"{counted(size, 'mail')} in the inbox, {counted(folders, 'folder')}")
        if account.smtp:
            with smtp.connected(link) as server:
                anonymous = account.login == "none" or not server.has_extn("auth")
                if anonymous and smtp.needs_login(server, sender):
                    raise InvalidInput(
                        "The SMTP server wants a login. Connect the account with its password."
                    )
            found.append("can send")
    except ToolError as error:
        raise InvalidInput(str(error).removeprefix("Nothing was sent. ")) from None
    return Checked(account, ", ".join(found))
