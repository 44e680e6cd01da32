"""What can go wrong between a client and its host, beside what the host itself refuses."""

from errandry.core.errors import ErrandryError


class Unauthorized(ErrandryError):
    """The host does not accept the token."""


class Unreachable(ErrandryError):
    """No host answers, or its answer was lost. The message says if a change may have been made."""


class TimedOut(ErrandryError, TimeoutError):
    """The client has stopped waiting. What the host had begun goes on."""
