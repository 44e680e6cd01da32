"""Secrets on disk: AES-256-GCM under one key, kept in a 0600 file or wrapped by a passphrase."""

import hashlib
import os
import unicodedata
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from errandry import durable
from errandry.core.errors import ErrandryError
from errandry.vault.messages import WRAPPED_KEY


def _seal(key: bytes, plain: bytes, bound_to: str) -> bytes:
    nonce = os.urandom(12)
    return nonce + AESGCM(key).encrypt(nonce, plain, bound_to.encode())


def _unseal(key: bytes, sealed: bytes, bound_to: str) -> bytes:
    return AESGCM(key).decrypt(sealed[:12], sealed[12:], bound_to.encode())


def _stretch(passphrase: str, salt: bytes) -> bytes:
    typed = unicodedata.normalize("NFKC", passphrase).encode()
    return hashlib.scrypt(typed, salt=salt, n=1 << 17, r=8, p=1, maxmem=1 << 28, dklen=32)


class Safe:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._plain, self._wrapped = folder / "key", folder / WRAPPED_KEY
        self._key: bytes | None = None

    def unlock(self, passphrase: str) -> bytes:
        if self._key is None and self._wrapped.exists():
            data = self._wrapped.read_bytes()
            try:
                self._key = _unseal(_stretch(passphrase, data[:16]), data[16:], "key")
            except InvalidTag:
                problem = "is wrong" if passphrase else "is needed"
                advice = "Type it in a terminal, or set ERRANDRY_PASSPHRASE."
                raise ErrandryError(f"The vault's passphrase {problem}. {advice}") from None
            self._plain.unlink(missing_ok=True)  # left behind if `protect` was interrupted
        if self._key is None:
            if not self._plain.exists():
                durable.write(self._plain, os.urandom(32))
            self._key = self._plain.read_bytes()
        return self._key

    def protect(self, key: bytes, passphrase: str) -> None:
        """Keep the key under a passphrase, or with an empty one, in the clear."""
        if passphrase:
            salt = os.urandom(16)
            durable.write(self._wrapped, salt + _seal(_stretch(passphrase, salt), key, "key"))
        else:
            durable.write(self._plain, key)
        (self._plain if passphrase else self._wrapped).unlink(missing_ok=True)

    def store(self, key: bytes, name: str, endpoint: str, value: str) -> None:
        durable.write(self._place(name), _seal(key, value.encode(), f"{name}\0{endpoint}"))

    def release(self, key: bytes, name: str, endpoint: str) -> bytes:
        try:
            return _unseal(key, self._place(name).read_bytes(), f"{name}\0{endpoint}")
        except (InvalidTag, FileNotFoundError, ValueError):
            advice = f"Store it again with `errandry secrets set {name}`."
            raise ErrandryError(f"The vault has no {name} for this host. {advice}") from None

    def remove(self, name: str) -> None:
        self._place(name).unlink(missing_ok=True)

    def _place(self, name: str) -> Path:
        return self._folder / f"{name.encode().hex()}.secret"
