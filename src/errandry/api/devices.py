"""Signing browsers in with one-time codes, knowing them again, and signing them out."""

import contextlib
import hashlib
import hmac
import math
import re
import secrets
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from errandry.api.device_shapes import DeviceView, Invitation
from errandry.api.faults import Refused
from errandry.api.shapes import moment
from errandry.core.device import Badge, Device, SignedIn, SignedOut
from errandry.core.errors import Conflict, NotFound
from errandry.core.ids import LETTERS, new_id
from errandry.ledger.database import StorageError
from errandry.ledger.ledger import Ledger

CODE_SECONDS, MAX_OPEN_CODES = 15 * 60, 20
MAX_MISSES, MISS_SECONDS = 10, 60
UNUSED_SECONDS = 90 * 86400
WRONG_CODE = "This code is wrong, used or too old. Make a new one."
_SEEN_SECONDS = 300


class Codes:
    """The hashes of the open codes, and the times of the last misses. Kept only in memory."""

    def __init__(self) -> None:
        self._open: dict[str, float] = {}
        self.misses: list[float] = []

    def make(self, until: float) -> str:
        code = "-".join("".join(secrets.choice(LETTERS) for _ in range(4)) for _ in range(3))
        self.keep(_hash(code.replace("-", "")), until)
        return code

    def keep(self, hashed: str, until: float) -> None:
        self._open = dict([*self._open.items(), (hashed, until)][-MAX_OPEN_CODES:])

    def take(self, hashed: str, now: float) -> bool:
        return 0 < self._open.pop(hashed, 0) - now <= CODE_SECONDS

    def miss(self, now: float) -> None:
        self.misses = [*self.misses, now][-MAX_MISSES:]


class Devices:
    """`port` is the daemon's, once it listens. A hosted home has an `origin` instead."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._book = ledger, ledger.devices
        self.codes, self.port, self.origin = Codes(), 0, ""

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/api/devices", self.all),
            ("POST", "/api/devices/invitations", self.invite),
            ("DELETE", "/api/devices/{device}", self.remove),
        ]

    def all(self, caller: str = "") -> list[DeviceView]:
        """List the browsers that were signed in and not out, newest first."""
        return [_view(one, caller) for one in self._book.all("active")]

    def invite(self) -> Invitation:
        """Make a code that signs one browser in, within 15 minutes."""
        if not (self.port or self.origin):
            raise Conflict("No daemon serves the app. Start one with `errandry up`.")
        near = self.origin or f"http://127.0.0.1:{self.port}"
        remote = self.origin or self._ledger.standing.settings.app_url
        return invitation(self.codes, self._ledger.now() + CODE_SECONDS, near, remote)

    def remove(self, device: str) -> DeviceView:
        """Sign a browser out."""
        if not self.is_active(device):
            raise NotFound(
                f"No device {device[:80]!r} is signed in. `errandry devices` lists them."
            )
        self._ledger.arrange(SignedOut(device))
        return _view(self._book.get(device), "")

    def redeem(self, typed: str) -> None:
        """Use up a code, however it was typed, or its whole link. Raises Refused."""
        now, misses = self._ledger.now(), self.codes.misses
        # Behind a proxy all callers have one address, so they share one count.
        if len(misses) == MAX_MISSES and 0 <= now - misses[0] < MISS_SECONDS:
            wait = math.ceil(misses[0] + MISS_SECONDS - now)
            raise Refused(429, f"Too many wrong codes. Try again in {wait} seconds.", wait)
        code = re.sub(r"[\W_]", "", typed.rpartition("#")[2].lower())
        if not self.codes.take(_hash(code), now):
            self.codes.miss(now)
            raise Refused(403, WRONG_CODE)

    def sign_in(self, name: str) -> str:
        """The cookie of a new device."""
        key, secret = new_id(), secrets.token_urlsafe(32)
        self._ledger.arrange(SignedIn(key, Badge(name, _hash(secret))))
        return f"{key}.{secret}"

    def recognise(self, cookie: str) -> str:
        """The device that this cookie is for, or "". One that was long unused is signed out."""
        key, _, secret = cookie.partition(".")
        device, now = self._book.find(key) if key.isalnum() else None, self._ledger.now()
        if not device or device.status != "active":
            return ""
        if not hmac.compare_digest(device.badge.hash, _hash(secret)):
            return ""
        if now - device.seen_at > UNUSED_SECONDS:
            self._ledger.arrange(SignedOut(key))
            return ""
        if abs(now - device.seen_at) > _SEEN_SECONDS:
            with contextlib.suppress(StorageError):  # A full disk must not lock the owner out.
                self._book.jot(replace(device, seen_at=now))
        return key

    def is_active(self, device: str) -> bool:
        return (found := self._book.find(device)) is not None and found.status == "active"


def invitation(codes: Codes, until: float, near: str, remote: str) -> Invitation:
    code = codes.make(until)
    # A browser sends no fragment, so the code reaches no proxy's log and no link preview.
    place = f"/sign-in#{code}"
    return Invitation(code, near + place, remote + place if remote else None, moment(until))


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _view(device: Device, caller: str) -> DeviceView:
    times = moment(device.made_at), moment(device.seen_at)
    return DeviceView(device.id, device.badge.name, *times, device.id == caller)
