"""An error from a model's server, read from any of the shapes that they come in."""

import re
from typing import Self

import msgspec
from msgspec import Struct

from errandry.agent.stream import shallow

_STATUS_OF_KIND = {
    "invalid_request_error": 400,
    "context_length_exceeded": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


class _Upstream(Struct):
    raw: object = None


class _Error(Struct):
    error: "_Error | str | None" = None
    message: object = None
    detail: object = None
    code: object = None
    type: object = None
    metadata: _Upstream | None = None


class Complaint(Exception):
    """`status` is None when no whole reply came. `raw` is all that the server said."""

    def __init__(
        self, status: int | None, message: str, raw: str = "", retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.message, self.retry_after = status, message, retry_after
        self.raw = raw or message

    @classmethod
    def parse(cls, body: bytes, status: int = 0, retry_after: float | None = None) -> Self:
        """Without a `status`, the error came inside a 200 reply and has to name its own."""
        raw = body.decode(errors="replace")
        error = _innermost(raw)
        said = [error.message or error.detail or error.error, error.metadata and error.metadata.raw]
        message = ": ".join(str(part) for part in said if part) or re.sub(r"<[^<>]*>", " ", raw)
        return cls(status or _status(error), " ".join(message.split())[:400], raw, retry_after)


def _innermost(raw: str) -> _Error:
    try:
        document = shallow(raw.encode())
        found: _Error | list[_Error] = msgspec.json.decode(document, type=_Error | list[_Error])
    except msgspec.DecodeError:
        return _Error()
    error = next(iter(found), _Error()) if isinstance(found, list) else found
    return error.error if isinstance(error.error, _Error) else error


def _status(error: _Error) -> int:
    if re.fullmatch(r"[45]\d\d", code := str(error.code)):
        return int(code)
    return _STATUS_OF_KIND.get(code) or _STATUS_OF_KIND.get(str(error.type), 500)
