"""What the host and Apprise's cell say to each other."""

from msgspec import Struct


class Order(Struct, frozen=True):
    """`authority` is the certificate of the proxy, through which alone the cell gets out."""

    url: str
    text: str
    authority: str


class Room(Struct, frozen=True, omit_defaults=True):
    """How much text one message holds, once it is escaped for its service.

    `costs` has the ASCII characters that count for more than 1. Each UTF-16 unit of any other
    character counts for `wide`.
    """

    longest: int
    costs: dict[str, int] = {}
    wide: int = 1

    def measure(self, text: str) -> int:
        return sum(
            self.costs.get(one, 1) if one.isascii() else self.wide * (1 + (one > "\uffff"))
            for one in text
        )


class Outcome(Struct, frozen=True):
    service: str
    room: Room
    sent: bool
