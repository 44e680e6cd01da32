"""What a screen has found. A hit can make the sentinel ask, and can never make it allow."""

from typing import Final, Literal

from msgspec import Struct

from errandry.core.quoting import named, one_line

QUOTE_CHARS = 200
_SOURCE_CHARS = 100

Inbound = Literal["orders", "markup", "smuggled", "hidden", "classifier", "model", "unscreened"]
Personal = Literal["card", "iban", "national_id", "phone", "mail_address", "birth_date", "address"]

_FOUND: Final[dict[str, str]] = {
    "orders": "Orders to an assistant",
    "markup": "Text that poses as part of the prompt",
    "smuggled": "A message in invisible characters",
    "hidden": "Hidden orders to an assistant",
    "classifier": "Text that your classifier has flagged",
    "model": "Text that your screening model has flagged",
}
_SENT: Final[dict[str, str]] = {
    "card": "a card number",
    "iban": "a bank account number",
    "national_id": "a national id",
    "phone": "a phone number",
    "mail_address": "someone's mail address",
    "birth_date": "a date of birth",
    "address": "a street address",
}


class Hit(Struct, frozen=True, omit_defaults=True):
    """It is stored. If a text went `unscreened`, the `quote` says why."""

    kind: Inbound | Personal
    quote: str
    source: str = ""

    @property
    def is_personal(self) -> bool:
        return self.kind in _SENT

    def __str__(self) -> str:
        quote, source = named(self.quote, QUOTE_CHARS), named(self.source, _SOURCE_CHARS)
        if self.is_personal:
            return f"It holds {_SENT[self.kind]} that your request does not call for: {quote}"
        if self.kind == "unscreened":
            return f"{source} was not fully screened. {one_line(self.quote, QUOTE_CHARS)}"
        return f"{_FOUND[self.kind]}, in {source}: {quote}"
