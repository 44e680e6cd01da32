"""A mail message as its reader sees it, with one-time codes and sign-in links masked."""

import re
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from errandry.core.errors import InvalidInput
from errandry.formats.codes.masking import mask
from errandry.formats.mail import prose
from errandry.formats.mail.attachments import Attachment, safely_named
from errandry.formats.mail.charsets import Charsets
from errandry.formats.mail.headers import Address, Headers
from errandry.formats.mail.mime import Part, without_envelope
from errandry.formats.markup import own_charset
from errandry.formats.text import capped, decode, visible
from errandry.formats.unseen import written_in

__all__ = ["MAX_MAIL_BYTES", "Address", "Attachment", "Mail", "read_mail", "secrets_of"]

MAX_MAIL_BYTES = 36 << 20  # a 25 MB attachment in base64
MAX_PARTS = 1_000
MAX_NESTING = 20
MAX_TEXT_BYTES = 2 << 20
MAX_INVITATION_BYTES = 256 << 10
_MAX_SHOWN = 50
_MESSAGES = ("message/rfc822", "message/global")
_REPORT = re.compile(
    r"message/(?:global-)?(?:delivery-status|disposition-notification|feedback-report)"
)
_QUOTED_HEADERS = ("text/rfc822-headers", "message/global-headers")
_TEXTS = ("text/plain", "text/html", "text/enriched", "text/richtext")

_AWAY = re.compile(
    r"(?i)(?:auto(?:matic|matische?)?[ -]?(?:reply|response|antwoo?rt)|out of (?:the )?office"
    r"|abwesenheit|(?:réponse|respuesta|r[ie]sposta) autom|автоответ|автоматический ответ"
    r"|自[动動](?:回[复覆]|答复|応答|返信))[^:：]{0,12}[:：]"
)

Automatic = Literal["", "bounce", "auto-reply"]


class Mail(Struct, frozen=True, kw_only=True):
    """Message ids keep their angle brackets. Only the sender's `address` can be empty.

    `written` is for the screens alone: the words of all its parts, hidden and unmasked ones too.
    """

    subject: str
    sender: Address | None
    to: tuple[Address, ...]
    cc: tuple[Address, ...]
    reply_to: tuple[Address, ...]
    date: datetime | None
    message_id: str
    references: tuple[str, ...]
    body: str
    attachments: tuple[Attachment, ...]
    automatic: Automatic
    bulk: bool
    masked: bool = False
    written: str = ""

    @property
    def text(self) -> str:
        fields = {
            "From": str(self.sender or ""),
            "To": _listed([str(address) for address in self.to]),
            "Cc": _listed([str(address) for address in self.cc]),
            "Reply-To": _listed([str(address) for address in self.reply_to]),
            "Date": self.date.strftime("%a %Y-%m-%d %H:%M %z") if self.date else "",
            "Subject": self.subject,
            "Automatic": self.automatic,
            "Attachments": _listed(
                [f"{a.name} ({a.media_type}, {len(a.content):,} bytes)" for a in self.attachments]
            ),
        }
        head = "\n".join(f"{name}: {value}" for name, value in fields.items() if value)
        return f"{head}\n\n{self.body}".rstrip()


def read_mail(data: bytes, ref: str = "file", zone: str = "UTC") -> Mail:
    """`data` may be cut off anywhere. `ref` names the message in the references to its secrets.

    The times of an attached invitation are shown in `zone`.
    """
    mail = _unmasked(data)
    subject, body, secrets = mask(mail.subject, mail.body, ref)
    mail = _without_codes_in_names(mail, frozenset(secrets)) if secrets else mail
    body = "\n\n".join(filter(None, (body, _invitation(mail.attachments, zone))))
    return replace(mail, subject=subject, body=capped(body), masked=bool(secrets))


def secrets_of(data: bytes) -> list[str]:
    """What the references in the same message stand for: #1 comes first."""
    mail = _unmasked(data)
    return mask(mail.subject, mail.body, "")[2]


def _unmasked(data: bytes) -> Mail:
    try:
        if len(data) > MAX_MAIL_BYTES:
            raise InvalidInput(f"it is larger than {MAX_MAIL_BYTES >> 20} MB")
        return _Reading().message(memoryview(_as_sent(data)), 0)
    except InvalidInput as error:
        raise InvalidInput(
            f"Cannot read the message: {error}. Open it in a mail program."
        ) from None


def _without_codes_in_names(mail: Mail, secrets: frozenset[str]) -> Mail:
    def cleaned(name: str) -> str:
        return re.sub(r"[A-Za-z\d]+", lambda run: "code" if run[0] in secrets else run[0], name)

    return replace(
        mail,
        sender=mail.sender and Address(cleaned(mail.sender.name), mail.sender.address),
        attachments=safely_named([replace(a, name=cleaned(a.name)) for a in mail.attachments]),
    )


def _invitation(files: tuple[Attachment, ...], zone: str) -> str:
    """Many invitations say when they are only in their calendar part."""
    for file in files:
        is_calendar = file.media_type == "text/calendar" or file.name.lower().endswith(".ics")
        if is_calendar and len(file.content) <= MAX_INVITATION_BYTES:
            from errandry.formats.calendar.overview import glance

            return f"[In {file.name}]\n{glance(file.content, zone)}"
    return ""


def _as_sent(data: bytes) -> bytes:
    """Undo what an editor may have done to a saved message: UTF-16, or bare CRs as line ends."""
    if b"\0" in data[:4] and (text := decode(data)):
        return text.encode()
    return data if b"\n" in data[:65_536] else data.replace(b"\r", b"\n")


class _Reading:
    """One walk over a message. The messages inside it draw on the same limits."""

    def __init__(self) -> None:
        self._parts, self._written = 0, list[str]()
        self._charsets = Charsets()
        self._text_left = MAX_TEXT_BYTES
        self._bytes_left = 4 * MAX_MAIL_BYTES

    def message(self, data: memoryview, depth: int) -> Mail:
        root = Part(without_envelope(data), self._charsets)
        files: list[Attachment] = []
        body = capped(self._text(root, files, depth))
        headers = root.headers
        sender = next(iter(headers.addresses("from") or headers.addresses("sender")), None)
        to, cc, reply_to = (
            tuple(entry for entry in headers.addresses(name) if entry.address)
            for name in ("to", "cc", "reply-to")
        )
        return Mail(
            subject=headers.text("subject"),
            sender=sender,
            to=to,
            cc=cc,
            reply_to=reply_to,
            date=headers.date(),
            message_id=next(iter(headers.ids("message-id")), ""),
            references=tuple(dict.fromkeys(headers.ids("references") + headers.ids("in-reply-to"))),
            body=body,
            attachments=safely_named(files),
            automatic=_automatic(root, sender),
            bulk=_is_bulk(headers),
            written="" if depth else "\n".join(self._written),
        )

    def _text(self, part: Part, files: list[Attachment], depth: int) -> str:
        """What the part adds to the body. What it adds to the attachments goes in `files`."""
        self._count(part, depth)
        kind = part.media_type
        if kind.startswith("multipart/"):
            return self._multipart(part, files, depth)
        attached = part.headers.keyword("content-disposition") == "attachment"
        if _REPORT.fullmatch(kind):
            return f"[Report]\n{self._prose(part)}"
        if kind in _TEXTS and not attached and not part.name:
            return self._prose(part)
        content = part.content()
        if kind not in (*_MESSAGES, *_QUOTED_HEADERS):
            files.append(Attachment(part.name, kind, bytes(content)))
            # Some programs give the body itself a name.
            first_text = kind in _TEXTS and self._text_left == MAX_TEXT_BYTES
            return self._prose(part) if first_text and not attached else ""
        inner = self.message(content, depth + 1)
        if kind in _MESSAGES:
            files.append(Attachment(part.name, kind, bytes(content)))
        return f"[Attached message]\n{inner.text}\n[End of attached message]"

    def _multipart(self, part: Part, files: list[Attachment], depth: int) -> str:
        texts = [(c.media_type, self._text(c, files, depth + 1)) for c in part.children()]
        if not texts:  # its boundary is missing or wrong
            return self._prose(part)
        texts = [(kind, text) for kind, text in texts if text]
        if part.media_type != "multipart/alternative" or len(texts) < 2:
            return "\n\n".join(text for _, text in texts)
        plain = next((text for kind, text in texts if kind == "text/plain"), texts[0][1])
        rich = [text for kind, text in texts if kind.endswith("html") or "multipart" in kind]
        return prose.best_version(plain, rich[-1]) if rich else plain

    def _prose(self, part: Part) -> str:
        content = part.content()
        data = bytes(content[: self._text_left])
        self._text_left -= len(data)
        html = part.media_type == "text/html"
        text = self._charsets.text(data, part.charset or (own_charset(data) if html else ""))
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        self._written.append(written_in(text) if html else text)
        if html:
            from errandry.formats.mail.letter import read_letter

            try:
                text = read_letter(text)
            except InvalidInput as error:
                text = f"[An HTML part is not shown, because {error}.]"
        elif part.media_type in ("text/enriched", "text/richtext"):
            text = prose.from_enriched(text)
        elif part.headers.parameter("content-type", "format").lower() == b"flowed":
            delete = part.headers.parameter("content-type", "delsp").lower() == b"yes"
            text = prose.from_flowed(text, delete_space=delete)
        if len(data) < len(content):
            text += f"\n[Cut here: the message has more than {MAX_TEXT_BYTES >> 20} MB of text.]"
        return visible(text).rstrip().lstrip("\n")

    def _count(self, part: Part, depth: int) -> None:
        self._parts += 1
        self._bytes_left -= len(part.body) // 2 + 32 * len(part.headers.block)
        if self._parts > MAX_PARTS:
            raise InvalidInput(f"it has more than {MAX_PARTS:,} parts")
        if depth > MAX_NESTING:
            raise InvalidInput(f"its parts are nested more than {MAX_NESTING} deep")
        if self._bytes_left < 0:
            raise InvalidInput("it has too many layers or headers for its size")


def _automatic(root: Part, sender: Address | None) -> Automatic:
    headers = root.headers
    report = headers.parameter("content-type", "report-type").lower()
    mailbox = (sender.address or sender.name).lower().partition("@")[0] if sender else ""
    no_return_path = headers.text("return-path") == "<>"
    daemon = mailbox == "mailer-daemon" or (mailbox == "postmaster" and no_return_path)
    if b"delivery-status" in report or "x-failed-recipients" in headers or daemon:
        return "bounce"
    replied = (
        report == b"disposition-notification"
        or headers.keyword("auto-submitted") == "auto-replied"
        or headers.keyword("precedence") == "auto_reply"
        or any(name in headers for name in ("x-autoreply", "x-autorespond"))
        or _AWAY.match(headers.text("subject"))
    )
    return "auto-reply" if replied else ""


def _is_bulk(headers: Headers) -> bool:
    return (
        any(name in headers for name in ("list-id", "list-unsubscribe"))
        or headers.keyword("precedence") in ("bulk", "list", "junk")
        or headers.keyword("auto-submitted") == "auto-generated"
    )


def _listed(entries: list[str]) -> str:
    more = [f"and {len(entries) - _MAX_SHOWN:,} more"] * (len(entries) > _MAX_SHOWN)
    return ", ".join(entries[:_MAX_SHOWN] + more)
