"""What a browser cell is started with, and how long each of its calls may take."""

from msgspec import Struct

MAX_WAIT_SECONDS = 30 * 60
CALL_SECONDS = 90


class Setup(Struct, frozen=True):
    """`authority` is the base64 SHA-256 of the public key that the proxy's certificates have."""

    program: str
    proxy_port: int
    authority: str
    zone: str
