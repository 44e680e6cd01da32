"""What the host and Apprise's cell say to each other."""

from msgspec import Struct


class Order(Struct, frozen=True):
    """`authority` is the certificate of the proxy, through which alone the cell gets out."""

    url: str
    text: str
    authority: str


class Outcome(Struct, frozen=True):
    service: str
    longest: int
    sent: bool
