"""A session with the IMAP server: logging in, and telling a refusal from passing trouble."""

import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from imapclient import IMAPClient  # type: ignore[import-untyped]
from imapclient.exceptions import LoginError, ProtocolError  # type: ignore[import-untyped]

from errandry.core.accounts import Link
from errandry.core.errors import ErrandryError, InvalidInput, ToolError
from errandry.formats.mail.headers import mail_line
from errandry.tools.mail.mailbox import Mailbox

# The codes of RFC 5530, and the words of servers that use none.
_PASSING = re.compile(
    r"(?i)\[(?:UNAVAILABLE|INUSE|SERVERBUG|LIMIT|THROTTLED|EXPUNGEISSUED)\]|try (?:again )?later"
    r"|temporar|too many (?:\w+ )?(?:connections|sessions|logins)|server unavailable|throttled"
    r"|authenticated but not connected"
)


@contextmanager
def connected(link: Link, *, may_ask: bool = True) -> Iterator[Mailbox]:
    """Without `may_ask`, a refused login is only an error, and the task does not wait for it."""
    if not link.account.imap:
        raise ToolError(
            f"The account {link.account.name} has no IMAP server, so it can only send new mail."
        )
    with explained():
        client = _logged_in(link, may_ask)
        try:
            yield Mailbox(client, link.account)
        finally:
            with suppress(OSError):
                client.shutdown()


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise ToolError(str(error)) from None
    except IMAPClient.ReadOnlyError:
        raise ToolError("The mail server allows no changes in that folder.") from None
    except (OSError, IMAPClient.AbortError, ProtocolError):
        # The library's own words may quote a piece of a message, with its secrets.
        raise ErrandryError("The connection to the IMAP server failed or timed out.") from None
    except IMAPClient.Error as error:
        kind = ErrandryError if _PASSING.search(str(error)) else ToolError
        raise kind(f"The IMAP server refused: {_said(error)}") from None


def _logged_in(link: Link, may_ask: bool) -> IMAPClient:
    while True:
        try:
            client = IMAPClient(*link.tunnel("imap"), ssl=False, timeout=link.patience)
        except IMAPClient.Error as error:
            raise ErrandryError(f"The IMAP server is not ready: {_said(error)}") from None
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.normalise_times = False
        try:
            _log_in(client, link)
        except LoginError as error:
            with suppress(OSError):
                client.shutdown()
            # The library reports a broken connection as a failed login, too.
            if isinstance(error.__context__, IMAPClient.AbortError) or _PASSING.search(str(error)):
                raise ErrandryError(f"The IMAP server takes no login now: {_said(error)}") from None
            why = f"The IMAP server refused the login: {_said(error)}"
            if not may_ask:
                raise ToolError(why) from None
            link.refused(why)
        else:
            return client


def _log_in(client: IMAPClient, link: Link) -> None:
    account = link.account
    user = account.user or account.address
    if client.welcome.upper().startswith(b"* PREAUTH"):
        return
    if account.login == "none":
        raise ToolError("The IMAP server wants a login. Connect the account with its password.")
    secret = link.secret()
    if account.login == "oauth":
        # A refusal comes as a second challenge, which must get an empty answer.
        answers = iter([f"user={user}\x01auth=Bearer {secret}\x01\x01"])
        client.sasl_login("XOAUTH2", lambda _: next(answers, ""))
    elif client.has_capability("AUTH=PLAIN"):
        client.plain_login(user, secret)
    elif re.fullmatch(r"[ -~]*", user + secret):
        client.login('"' + re.sub(r'["\\]', r"\\\g<0>", user) + '"', secret)
    else:
        raise ToolError("This IMAP server takes only ASCII in a login. Use an app password.")


def _said(error: Exception) -> str:
    return mail_line(str(error))[:300]
