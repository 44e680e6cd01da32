"""The JSON of the wallet. Card numbers, codes and keys go in, and never come out."""

from typing import Annotated

from msgspec import Meta, Struct

from errandry.core.wallet import Kind

_Typed = Annotated[str, Meta(max_length=200)]
_Key = Annotated[str, Meta(max_length=500)]


class SourceView(Struct):
    """`summary` says what it is, and `enforcement` who holds a payment to its amount.

    `currency` is the only one that it can pay in, or "" for any. `url` is an issuer's API.
    """

    name: str
    kind: Kind
    default: bool
    summary: str
    enforcement: str
    currency: str
    url: str
    expired: bool


class NewSource(Struct, forbid_unknown_fields=True, kw_only=True):
    """It replaces any source of that `name`. Without a name, it is called after its kind."""

    name: _Typed = ""
    default: bool = False

    def __repr__(self) -> str:
        return f"{type(self).__name__}(…)"


class NewCard(NewSource):
    """`number` may have spaces or dashes, and `expiry` is like 3/29 or 03/2029."""

    number: _Typed
    expiry: _Typed
    code: _Typed
    holder: _Typed = ""
    postcode: _Typed = ""


class NewPrivacy(NewSource):
    """`url` is for a sandbox. `holder` and `postcode` are what a checkout form is told."""

    key: _Key
    url: _Typed = ""
    holder: _Typed = ""
    postcode: _Typed = ""


class NewStripe(NewSource):
    """Cards go to the `cardholder` with this id, in the account's `currency`: USD, EUR or GBP."""

    key: _Key
    cardholder: _Typed
    currency: _Typed = "USD"
    url: _Typed = ""


class SourceChoice(Struct, forbid_unknown_fields=True):
    name: _Typed
