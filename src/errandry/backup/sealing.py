"""Age files of any size, in constant memory. pyrage encrypts and decrypts all content.

It streams only for keys, and holds the whole file in memory for a passphrase. So a stream is
encrypted to a key that is used once, and `readdressing` exchanges the header.
"""

import concurrent.futures
import contextlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import pyrage

from errandry.backup import readdressing
from errandry.core.errors import ErrandryError, InvalidInput

CUT_OFF = "The backup is cut off or damaged. Use another copy of it."
_PIECE = 1 << 18


class _Source:
    """Pieces as a file. pyrage makes its own error of any other, so that is kept here."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces, self._rest = iter(pieces), memoryview(b"")
        self.error: BaseException | None = None

    def read(self, size: int) -> bytes:
        try:
            while not self._rest and (piece := next(self._pieces, None)) is not None:
                self._rest = memoryview(piece)
        except BaseException as error:
            self.error = error
            raise OSError from None
        taken, self._rest = self._rest[:size], self._rest[size:]
        return bytes(taken)


class _Sink:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.error: BaseException | None = None

    def write(self, data: bytes) -> int:
        try:
            return self._file.write(data)
        except BaseException as error:
            self.error = error
            raise OSError from None

    def flush(self) -> None:
        pass


class _Readdressed(_Sink):
    """Holds back what is written until the header is whole, and writes another in its place."""

    def __init__(self, file: IO[bytes], identity: str, passphrase: str) -> None:
        super().__init__(file)
        self._keys = identity, passphrase
        self._start: bytes | None = b""

    def write(self, data: bytes) -> int:
        if self._start is None:
            return super().write(data)
        self._start += data
        if header := readdressing.HEADER.match(self._start):
            super().write(
                readdressing.for_passphrase(header[0], *self._keys) + self._start[header.end() :]
            )
            self._start = None
        return len(data)


def recipient(text: str) -> Any:
    with contextlib.suppress(pyrage.RecipientError):
        kind = pyrage.ssh if text.startswith("ssh-") else pyrage.x25519
        return kind.Recipient.from_str(text)
    # It is not repeated, since it may be the secret half.
    raise InvalidInput(
        "A recipient is a public key: age1…, as `age-keygen -y FILE` prints it, or ssh-ed25519 …"
    )


def identities(content: bytes) -> list[Any]:
    """Those of a file that `age-keygen` or `ssh-keygen` wrote."""
    with contextlib.suppress(pyrage.IdentityError):
        keys = re.findall(r"AGE-SECRET-KEY-1\w+", content.decode(errors="replace"))
        ours = [pyrage.x25519.Identity.from_str(key) for key in keys]
        return ours or [pyrage.ssh.Identity.from_buffer(content)]
    raise InvalidInput(
        "The identity file has no secret key. It needs a line AGE-SECRET-KEY-1…, or to be an SSH"
        " key without a passphrase."
    )


def seal(pieces: Iterable[bytes], file: IO[bytes], passphrase: str, to: Sequence[Any]) -> None:
    source, sink = _Source(pieces), _Sink(file)
    if not to:
        once = pyrage.x25519.Identity.generate()
        sink, to = _Readdressed(file, str(once), passphrase), [once.to_public()]
    try:
        pyrage.encrypt_io(source, sink, list(to))
    finally:
        if error := source.error or sink.error:
            raise error


def header_of(file: IO[bytes]) -> bytes:
    """Read it, and no further."""
    header = file.readline(100)
    if header.startswith(b"-----BEGIN AGE"):
        raise InvalidInput("This age file is in the text form, and no backup is.")
    if header != readdressing.INTRO:
        if header.startswith(b"age-encryption.org/v") and header.endswith(b"\n"):
            raise InvalidInput("This file is of a newer version of age. Upgrade Errandry first.")
        raise InvalidInput("This is no age file, so `errandry backup` did not make it.")
    while len(header) < readdressing.MAX_HEADER and (line := file.readline(1000)):
        header += line
        if line.startswith(b"---"):
            break
    if not readdressing.HEADER.fullmatch(header):
        raise InvalidInput(CUT_OFF)
    return header


@contextlib.contextmanager
def unsealed(
    header: bytes, rest: IO[bytes], passphrase: str, keys: Sequence[Any]
) -> Iterator[IO[bytes]]:
    """The content. Only at the end of the block is it known to be whole."""
    if readdressing.wants_passphrase(header):
        once = pyrage.x25519.Identity.generate()
        header, keys = readdressing.for_key(header, str(once), passphrase), [once]
    source = _Source(itertools.chain([header], iter(lambda: rest.read(_PIECE), b"")))
    ours, theirs = os.pipe()

    def decrypt() -> None:
        with contextlib.suppress(BrokenPipeError), open(theirs, "wb") as pipe:
            sink = _Sink(pipe)
            try:
                pyrage.decrypt_io(source, sink, list(keys))
            except (pyrage.DecryptError, OSError) as error:
                if problem := source.error or sink.error:
                    raise problem from None
                wrong = "That identity does not open this backup. It was made for another key."
                raise InvalidInput(wrong if "No matching" in str(error) else CUT_OFF) from None

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        work = pool.submit(decrypt)
        try:
            with open(ours, "rb") as content:
                yield content
                while content.read(_PIECE):
                    pass
        except ErrandryError:
            work.result()  # If the content ended early, this says why.
            raise
        work.result()
