"""What a screen has found. A hit can make the sentinel ask, and can never make it allow."""

import re
from typing import Final, Literal

from msgspec import Struct

from errandry.core.quoting import named, one_line

QUOTE_CHARS = 200
_SOURCE_CHARS = 100

Inbound = Literal["orders", "markup", "smuggled", "hidden", "classifier", "model", "unscreened"]
Personal = Literal["card", "iban", "national_id", "phone", "mail_address", "birth_date", "address"]
Opinion = Literal["other", "unjudged"]  # The second model on a call: a finding, or its failure.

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
    """It is stored. If a text went `unscreened` or a call `unjudged`, the `quote` says why."""

    kind: Inbound | Personal | Opinion
    quote: str
    source: str = ""

    @property
    def is_personal(self) -> bool:
        return self.kind in _SENT or self.kind in ("other", "unjudged")

    def __str__(self) -> str:
        quote, source = named(self.quote, QUOTE_CHARS), named(self.source, _SOURCE_CHARS)
        if self.kind in _SENT:
            holder = f"The attachment {source}" if self.source else "It"
            return f"{holder} holds {_SENT[self.kind]} that your request does not call for: {quote}"
        if self.kind == "other":
            return f"Your screening model doubts that your request calls for this: {quote}"
        if self.kind == "unjudged":
            return f"It was not fully screened. {one_line(self.quote, QUOTE_CHARS)}"
        if self.kind == "unscreened":
            return f"{source} was not fully screened. {one_line(self.quote, QUOTE_CHARS)}"
        return f"{_FOUND[self.kind]}, in {source}: {quote}"


def without_long_numbers(quote: str) -> str:
    """A quote goes to the owner's phone and into later tasks, so it holds no card number."""
    return re.sub(r"\d(?:[ -]?\d){11,}", "…", quote)
