"""Handing a message to the SMTP server, with a mark on each side of the one step that commits."""

import base64
import re
import smtplib
import socket
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from errandry.core.accounts import Link
from errandry.core.errors import ErrandryError, ToolError
from errandry.formats.text import one_line

MARK = "smtp"
ENDING, ACCEPTED, REJECTED = "ending", "accepted", "rejected"
_PATIENCE_AT_THE_END = 4  # times the usual. Servers scan a mail before they answer its final dot.
_BAD_LOGIN = (534, 535)

Reply = tuple[int, bytes]


@contextmanager
def connected(link: Link) -> Iterator[smtplib.SMTP]:
    try:
        while True:
            # The name is given because the default needs DNS, and would tell the machine's name.
            server = smtplib.SMTP(local_hostname="[127.0.0.1]", timeout=link.patience)
            with closing(server):
                _expect(server.connect(*link.tunnel("smtp")), "the connection")
                if server.sock:
                    server.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if server.ehlo()[0] != 250:
                    _expect(server.helo(), "the greeting")
                reply = _log_in(server, link)
                if reply[0] not in _BAD_LOGIN:
                    _expect(reply, "the login")
                    yield server
                    return
            link.refused(f"The SMTP server refused the login: {_said(reply)}")
    except OSError as error:
        raise ErrandryError(f"The connection to the SMTP server failed: {error}") from None


def needs_login(server: smtplib.SMTP, sender: str) -> bool:
    reply = server.docmd("MAIL", f"FROM:<{sender if sender.isascii() else ''}>")
    server.rset()
    return reply[0] == 530


def submit(link: Link, sender: str, recipients: Sequence[str], data: bytes) -> None:
    """Returns once the server has taken it for everyone. No recipient gets it otherwise."""
    with connected(link) as server:
        options = _options(server, (sender, *recipients), len(data))
        _expect(server.docmd("MAIL", f"FROM:<{sender}>{options}"), f"mail from {sender}")
        replies = {address: server.docmd("RCPT", f"TO:<{address}>") for address in recipients}
        if refused := {a: reply for a, reply in replies.items() if reply[0] // 100 != 2}:
            kind = ToolError if any(r[0] // 100 == 5 for r in refused.values()) else ErrandryError
            whom = "; ".join(f"{address} ({_said(reply)})" for address, reply in refused.items())
            raise kind(f"Nothing was sent to anyone. The SMTP server refused {whom}.")
        _expect(server.docmd("DATA"), "the mail", 3)
        stuffed = data.replace(b"\n.", b"\n..")
        for start in range(0, len(stuffed), 1 << 18):  # the timeout is for each piece
            server.send(stuffed[start : start + (1 << 18)])
        if server.sock:
            server.sock.settimeout(_PATIENCE_AT_THE_END * link.patience)
        link.mark(MARK, ENDING)
        server.send(b".\r\n")
        reply = server.getreply()
        if outcome := {2: ACCEPTED, 4: REJECTED, 5: REJECTED}.get(reply[0] // 100):
            with suppress(ErrandryError):  # the result can still tell what the mark could not
                link.mark(MARK, outcome)
        _expect(reply, "the mail")
        with suppress(OSError):
            server.putcmd("QUIT")


def _options(server: smtplib.SMTP, addresses: Sequence[str], size: int) -> str:
    options = ""
    if server.has_extn("size"):
        limit = server.esmtp_features["size"]
        if re.fullmatch("[0-9]{1,18}", limit) and 0 < int(limit) < size:
            raise ToolError(
                f"Nothing was sent. The mail has {size:,} bytes, and the SMTP server takes at "
                f"most {int(limit):,}. Attach less."
            )
        options += f" SIZE={size}"
    if wide := [address for address in addresses if not address.isascii()]:
        if not server.has_extn("smtputf8"):
            raise ToolError(
                f"Nothing was sent. The SMTP server cannot carry the address {wide[0]}, which is "
                "not in ASCII (it lacks SMTPUTF8). Use another address."
            )
        server.command_encoding = "utf-8"
        options += " BODY=8BITMIME SMTPUTF8"
    return options


def _log_in(server: smtplib.SMTP, link: Link) -> Reply:
    """smtplib's own login takes only ASCII, and tries a wrong password once for each mechanism."""
    account, offered = link.account, server.esmtp_features.get("auth", "").upper().split()
    if account.login == "none" or not offered:
        return 235, b""
    user, secret = account.user or account.address, link.secret()
    if account.login == "oauth":
        token = _base64(f"user={user}\x01auth=Bearer {secret}\x01\x01")
        first, answers = f"XOAUTH2 {token}", [""]  # a refusal starts as a challenge
    elif "PLAIN" in offered:
        first, answers = "PLAIN " + _base64(f"\0{user}\0{secret}"), []
    elif "LOGIN" in offered:
        first, answers = "LOGIN", [user, secret]
    else:
        raise ToolError("The SMTP server takes no password. Connect the account with OAuth.")
    reply = server.docmd("AUTH", first)
    for answer in answers:
        if reply[0] == 334:
            reply = server.docmd(_base64(answer))
    return reply


def _expect(reply: Reply, what: str, kind: int = 2) -> None:
    if reply[0] // 100 == 5:
        raise ToolError(f"Nothing was sent. The SMTP server refused {what}: {_said(reply)}")
    if reply[0] // 100 != kind:
        raise ErrandryError(f"The SMTP server put off {what}: {_said(reply)}")


def _said(reply: Reply) -> str:
    return f"{reply[0]} {one_line(reply[1].decode(errors='replace'))[:300]}"


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
