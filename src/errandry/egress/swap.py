"""Putting a real secret in for its surrogate on the way out, and the reverse on the way back."""

import base64
import binascii
import re
from collections.abc import AsyncIterator

from errandry.core.http import Headers
from errandry.core.spellings import escaped, in_base64


def _basic(value: str) -> str | None:
    scheme, _, rest = value.partition(" ")
    try:
        return base64.b64decode(rest, validate=True).decode() if scheme.lower() == "basic" else None
    except (binascii.Error, ValueError):
        return None


def carries(headers: Headers, name: str, surrogate: str) -> bool:
    return any(key == name and surrogate in (_basic(value) or value) for key, value in headers)


class Swap:
    """The secrets of one exchange."""

    def __init__(self) -> None:
        self._disguises: dict[bytes, bytes] = {}
        self._pattern: re.Pattern[bytes] | None = None

    def __bool__(self) -> bool:
        return bool(self._disguises)

    def hide(self, secret: str, surrogate: str) -> None:
        """Strip a secret from the reply, in the spellings that an echo is likely to use."""
        for spelling in escaped(secret) | in_base64(secret):
            self._disguises[spelling.encode()] = surrogate.encode()
        longest_first = sorted(self._disguises, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, longest_first)))

    def reveal(self, headers: Headers, name: str, surrogate: str, secret: str) -> Headers:
        def real(value: str) -> str:
            if (login := _basic(value)) is None:
                return value.replace(surrogate, secret.encode().decode("latin-1"))
            return "Basic " + base64.b64encode(login.replace(surrogate, secret).encode()).decode()

        return tuple((key, real(value) if key == name else value) for key, value in headers)

    def scrub(self, data: bytes) -> bytes:
        if self._pattern is None:
            return data
        return self._pattern.sub(lambda found: self._disguises[found[0]], data)

    def scrub_headers(self, headers: Headers) -> Headers:
        return tuple(
            (key, self.scrub(value.encode("latin-1")).decode("latin-1"))
            for key, value in headers
            if key != "content-length"
        )

    async def scrub_stream(self, body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """Hold back only an end that could be the start of a secret, so that streams still flow."""
        held = b""
        async for chunk in body:
            data = self.scrub(held + chunk)
            cut = min((self._opening(data, s) for s in self._disguises), default=len(data))
            held = data[cut:]
            if cut:
                yield data[:cut]
        if held:
            yield held

    @staticmethod
    def _opening(data: bytes, spelling: bytes) -> int:
        at = max(0, len(data) - len(spelling) + 1)
        while (at := data.find(spelling[:1], at)) >= 0:
            if spelling.startswith(data[at:]):
                return at
            at += 1
        return len(data)
