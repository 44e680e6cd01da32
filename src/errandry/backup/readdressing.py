"""An age header for a key as one for a passphrase, and back. See https://c2sp.org/age.

Both hold the same file key, so the content that follows them stays as it is.
"""

import base64
import hashlib
import hmac
import os
import re

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from errandry.core.errors import InvalidInput

INTRO = b"age-encryption.org/v1\n"
MAX_HEADER = 1 << 16
HEADER = re.compile(rb"(?s)age-encryption\.org/v1\n.*?\n--- [A-Za-z0-9+/]{43}\n")
WORK, MOST_WORK = 18, 20  # scrypt takes 2**WORK kB of memory. The first is age's own default.

_KEYED = re.compile(rb"\n-> X25519 (\S{43})\n(\S{43})\n")
_PHRASED = re.compile(
    rb"[^\n]+\n-> scrypt ([A-Za-z0-9+/]{22}) ([1-9]\d?)\n([A-Za-z0-9+/]{43})\n--- \S+\n"
)
_NONCE = bytes(12)
_BECH32 = str.maketrans("QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L", "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567")


def wants_passphrase(header: bytes) -> bool:
    return _PHRASED.fullmatch(header) is not None


def for_passphrase(header: bytes, identity: str, passphrase: str) -> bytes:
    found, key, salt = _KEYED.search(header), _secret(identity), os.urandom(16)
    assert found is not None
    share = _decoded(found[1])
    file_key = _agreed(key, share).decrypt(_NONCE, _decoded(found[2]), None)
    wrapped = _stretched(passphrase, salt, WORK).encrypt(_NONCE, file_key, None)
    return _header(b"scrypt %b %d" % (_encoded(salt), WORK), wrapped, file_key)


def for_key(header: bytes, identity: str, passphrase: str) -> bytes:
    found = _PHRASED.fullmatch(header)
    assert found is not None
    if (work := int(found[2])) > MOST_WORK:
        raise InvalidInput(f"This file's passphrase would take {2**work >> 20:,} GB to check.")
    try:
        cipher = _stretched(passphrase, _decoded(found[1]), work)
        file_key = cipher.decrypt(_NONCE, _decoded(found[3]), None)
    except InvalidTag:
        raise InvalidInput("The passphrase is wrong. It is the one given to `backup`.") from None
    if not hmac.compare_digest(header, _signed(header[: header.rindex(b" ")], file_key)):
        raise InvalidInput("The backup's header is damaged. Use another copy of it.")
    share = X25519PrivateKey.generate().public_key().public_bytes_raw()
    wrapped = _agreed(_secret(identity), share).encrypt(_NONCE, file_key, None)
    return _header(b"X25519 " + _encoded(share), wrapped, file_key)


def _header(arguments: bytes, wrapped: bytes, file_key: bytes) -> bytes:
    return _signed(b"%b-> %b\n%b\n---" % (INTRO, arguments, _encoded(wrapped)), file_key)


def _signed(start: bytes, file_key: bytes) -> bytes:
    key = HKDF(SHA256(), 32, b"", b"header").derive(file_key)
    return b"%b %b\n" % (start, _encoded(hmac.digest(key, start, "sha256")))


def _agreed(key: X25519PrivateKey, share: bytes) -> ChaCha20Poly1305:
    secret = key.exchange(X25519PublicKey.from_public_bytes(share))
    salt = share + key.public_key().public_bytes_raw()
    return ChaCha20Poly1305(HKDF(SHA256(), 32, salt, INTRO[:-1] + b"/X25519").derive(secret))


def _stretched(passphrase: str, salt: bytes, work: int) -> ChaCha20Poly1305:
    typed, salt = passphrase.encode(errors="surrogateescape"), INTRO[:-1] + b"/scrypt" + salt
    return ChaCha20Poly1305(
        hashlib.scrypt(typed, salt=salt, n=1 << work, r=8, p=1, maxmem=2**31 - 1, dklen=32)
    )


def _secret(identity: str) -> X25519PrivateKey:
    letters = identity.rpartition("1")[2][:-6].translate(_BECH32)
    return X25519PrivateKey.from_private_bytes(base64.b32decode(f"{letters}===="))


def _encoded(data: bytes) -> bytes:
    return base64.b64encode(data).rstrip(b"=")


def _decoded(text: bytes) -> bytes:
    return base64.b64decode(text + b"==")
