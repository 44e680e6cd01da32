"""Web push (RFC 8030) as a one-way channel to one browser, by way of its maker's push service."""

import os
import re
import time

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from errandry.channels import webpush_crypto as crypto
from errandry.channels.line import (
    Glance,
    Gone,
    Kind,
    Means,
    Outgoing,
    Rejected,
    Unauthorised,
    Unreachable,
)
from errandry.channels.reaching import asked_to_wait, reach, short_body
from errandry.channels.shapes import PushSubscription
from errandry.core.channel import Address
from errandry.core.errors import InvalidInput
from errandry.core.http import Headers, HttpRequest, Url
from errandry.egress.guard import Guard, address_of
from errandry.egress.outbound import Outbound

KIND = Kind("A browser's push subscription", of_device=True)
TEXT_CHARS = 320
# Each message is padded to this, so that its length tells nothing. A service must take 4,096 bytes.
MESSAGE_BYTES = 2048
KEPT_SECONDS = 3 * 86400  # by the service, for a device that is off
NO_CONTACT = "mailto:errandry@example.com"

# Apple refuses a token that lasts over a day, and asks for a new one no more than hourly.
_TOKEN_SECONDS, _RENEWAL_SECONDS = 12 * 3600, 6 * 3600
_APPLE_REASON = re.compile(rb'"reason":\s*"([A-Za-z]{1,30})"')


class Secret(Struct, frozen=True):
    """A subscription works only with the `key` that it was made for, so that is kept with it."""

    subscription: PushSubscription
    key: str
    contact: str


def contact_for(app_url: str) -> str:
    """Apple demands one, and refuses a name that is not public."""
    url = Url.parse(app_url) if app_url else None
    public = url and not address_of(url.host) and not Guard((), ()).refusal(url)
    return url.origin if url and public else NO_CONTACT


async def connect(wanted: Address, secret: str, means: Means) -> tuple[Address, str]:
    """The endpoint comes from a browser, and so has no more rights than a public site."""
    given = msgspec.json.decode(secret, type=Secret).subscription
    try:
        url = Url.parse(given.endpoint)
    except InvalidInput:  # Its message would repeat the endpoint.
        url = None
    if url is None or url.scheme != "https":
        raise InvalidInput("The subscription's endpoint must be an https address.")
    if refusal := means.outbound.guard().refusal(url):
        raise InvalidInput(f"The browser's push service cannot be used: {refusal}")
    try:
        crypto.read_point(crypto.from_text(given.keys.p256dh))
        usable = len(crypto.from_text(given.keys.auth)) == 16
    except ValueError:
        usable = False
    if not usable:
        needs = "p256dh must be a P-256 point of 65 bytes, and auth 16 bytes, both in base64url"
        raise InvalidInput(f"The subscription's keys are not valid: {needs}.")
    return replace(wanted, server=url.origin), secret


def open_line(address: Address, secret: str, means: Means) -> "WebPush":
    return WebPush(msgspec.json.decode(secret, type=Secret), means.outbound)


class WebPush:
    longest = TEXT_CHARS

    def __init__(self, secret: Secret, outbound: Outbound) -> None:
        self._secret, self._outbound = secret, outbound
        self._url = _exactly(secret.subscription.endpoint)
        self._token, self._signed_at = "", 0.0

    def measure(self, text: str) -> int:
        return len(text)

    async def send(self, message: Outgoing) -> str:
        await self.show(Glance(message.key, "Errandry", message.text, silent=message.silent))
        return ""

    async def show(self, glance: Glance) -> None:
        # There is no Topic header: Apple refuses many, and the tag makes a repeat harmless.
        kept = KEPT_SECONDS if glance.useful_for is None else min(glance.useful_for, KEPT_SECONDS)
        headers = (
            ("authorization", self._authorization()),
            ("content-encoding", "aes128gcm"),
            ("content-type", "application/octet-stream"),
            ("ttl", str(int(kept))),
            ("urgency", "normal" if glance.silent else "high"),
            ("user-agent", "Errandry"),
        )
        request = HttpRequest("POST", self._url, headers, self._encrypted(glance))
        async with reach(self._outbound, request, provider=False) as reply:
            answer = await short_body(reply)
        self._judge(reply.status, reply.headers, answer)

    def _encrypted(self, glance: Glance) -> bytes:
        shown = {name: getattr(glance, name) for name in ("tag", "title", "text", "path", "silent")}
        keys = self._secret.subscription.keys
        return crypto.encrypt(
            msgspec.json.encode(shown),
            crypto.from_text(keys.p256dh),
            crypto.from_text(keys.auth),
            key=crypto.new_key(),
            salt=os.urandom(16),
            pad_to=MESSAGE_BYTES,
        )

    def _authorization(self) -> str:
        now = time.time()  # It is the service's clock that judges the token.
        if not 0 <= now - self._signed_at < _RENEWAL_SECONDS:
            key, until = crypto.read_key(self._secret.key), int(now) + _TOKEN_SECONDS
            self._token = crypto.authorization(key, self._url.origin, self._secret.contact, until)
            self._signed_at = now
        return self._token

    def _judge(self, status: int, headers: Headers, answer: bytes) -> None:
        """No more of an answer is repeated than Apple's one word, as it may hold the endpoint."""
        if 200 <= status < 300:
            return
        name, reason = f"The push service {self._url.authority}", _APPLE_REASON.search(answer)
        code = f"{status} {reason[1].decode()}" if reason else str(status)
        if status in (404, 410):
            raise Gone(f"{name} no longer knows this device. Turn its notifications on again.")
        if status in (401, 403):
            advice = "Check this machine's clock, then turn notifications off and on again."
            raise Unauthorised(f"{name} refused Errandry's signature ({code}). {advice}")
        if 400 <= status < 500 and status not in (406, 408, 429):
            raise Rejected(f"{name} refused the message ({code}).")
        raise Unreachable(f"{name} takes no message just now ({code}).", asked_to_wait(headers))


def _exactly(endpoint: str) -> Url:
    """With the path as the browser spelled it, since it is a token that only its service reads."""
    url, spelled = Url.parse(endpoint), re.fullmatch(r"https://[^/?#]+(/[!-\"$-~]*)", endpoint)
    return replace(url, target=spelled[1]) if spelled else url
