"""An outgoing message: what its card shows, and its bytes.

The standard library's EmailMessage decodes encoded words in the values that it is given, which
would let a subject carry line ends into the header. So the few fields are written here.
"""

import base64
import binascii
import hashlib
import re
from email.utils import format_datetime
from urllib.parse import quote

import msgspec

from errandry.core.accounts import Account
from errandry.core.tool import Job

MAX_REFERENCES = 20
_PLAIN_SUBJECT = re.compile(r"(?!.*=\?)(?>[!-~]{1,68}+(?: (?!$)|$))*+")


class File(msgspec.Struct, frozen=True):
    """`source` is where it is from, for the card."""

    name: str
    media_type: str
    content: bytes
    source: str


class Letter(msgspec.Struct, frozen=True, kw_only=True):
    """The addresses have been through `read_address`. The last reference is what it answers."""

    to: tuple[str, ...]
    cc: tuple[str, ...] = ()
    bcc: tuple[str, ...] = ()
    subject: str
    body: str
    references: tuple[str, ...] = ()
    files: tuple[File, ...] = ()

    @property
    def recipients(self) -> tuple[str, ...]:
        return self.to + self.cc + self.bcc

    @property
    def digest(self) -> str:
        return hashlib.sha256(msgspec.msgpack.encode(self)).hexdigest()

    def shown(self, sender: str) -> tuple[tuple[str, str], ...]:
        content = {
            "From": sender,
            "To": ", ".join(self.to),
            "Cc": ", ".join(self.cc),
            "Bcc": ", ".join(self.bcc),
            "Subject": self.subject,
            "Body": self.body,
            "Attachments": "\n".join(f"{f.source} ({len(f.content):,} bytes)" for f in self.files),
        }
        return tuple((label, text) for label, text in content.items() if text)


def message_id(job: Job, account: Account) -> str:
    domain = account.address.rpartition("@")[2].lower()
    return f"<{job.key}@{domain if re.fullmatch('[a-z0-9.-]+', domain) else 'errandry.invalid'}>"


def compose(letter: Letter, sender: str, job: Job, account: Account, *, own: bool) -> bytes:
    """Only the owner's `own` copy names the Bcc."""
    references = letter.references[:1] + letter.references[1:][1 - MAX_REFERENCES :]
    fields = {
        "From": _mailbox(job.owner, sender),
        "To": ",\r\n ".join(letter.to),
        "Cc": ",\r\n ".join(letter.cc),
        "Bcc": ",\r\n ".join(letter.bcc) if own else "",
        "Subject": _subject(letter.subject),
        "Date": format_datetime(job.local_now),
        "Message-ID": message_id(job, account),
        "In-Reply-To": "".join(references[-1:]),
        "References": "\r\n ".join(references),
        "MIME-Version": "1.0",
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value).encode()
    if not letter.files:
        return head + _text(letter.body)
    boundary = f"=_{job.key}"  # neither transfer encoding can give "=_"
    head += f'Content-Type: multipart/mixed;\r\n boundary="{boundary}"\r\n'.encode()
    parts = [head, _text(letter.body), *map(_attachment, letter.files)]
    return f"\r\n--{boundary}\r\n".encode().join(parts) + f"\r\n--{boundary}--\r\n".encode()


def _mailbox(name: str, address: str) -> str:
    name = " ".join(name.split())[:100]
    if not name:
        return address
    plain = re.fullmatch(r"[\w .,'-]+", name, re.ASCII)
    return f'"{name}" <{address}>' if plain else f"{_encoded(name)} <{address}>"


def _subject(text: str) -> str:
    if not _PLAIN_SUBJECT.fullmatch(text) or "\n" in text:
        return _encoded(text)
    return "\r\n ".join(re.findall(r"(\S.{0,67})(?: |$)", text))


def _encoded(text: str) -> str:
    """RFC 2047, in words of whole characters that fit on a line."""
    words = [b""]
    for character in map(str.encode, text):
        if len(words[-1]) + len(character) > 39:
            words.append(b"")
        words[-1] += character
    return "\r\n ".join(f"=?utf-8?b?{base64.b64encode(word).decode()}?=" for word in words)


def _text(body: str) -> bytes:
    lines = body.removesuffix("\n").encode().split(b"\n")
    encoded = b"\n".join(binascii.b2a_qp(line, istext=False) for line in lines) + b"\n"
    return (
        b"Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n"
        + encoded
    ).replace(b"\n", b"\r\n")


def _attachment(file: File) -> bytes:
    kind = file.media_type
    # Composite types may not be in base64.
    if not re.fullmatch(r"(?!message/|multipart/)[\w.+-]+/[\w.+-]+", kind, re.ASCII):
        kind = "application/octet-stream"
    elif kind.startswith("text/") and file.content.decode(errors="ignore").encode() == file.content:
        kind += "; charset=utf-8"
    plain = re.fullmatch(r"[\w .,()+-]+", file.name, re.ASCII)
    name = f'filename="{file.name}"' if plain else f"filename*=utf-8''{quote(file.name, safe='')}"
    head = f"Content-Type: {kind}\nContent-Disposition: attachment;\n {name}\n"
    part = f"{head}Content-Transfer-Encoding: base64\n\n".encode() + base64.encodebytes(
        file.content
    )
    return part.replace(b"\n", b"\r\n")
