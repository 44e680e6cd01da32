"""The JSON of the owner's logins to sites. A password goes in, and never comes out."""

from typing import Annotated

from msgspec import Meta, Struct

from errandry.core.http import MAX_URL_CHARS

_Address = Annotated[str, Meta(max_length=MAX_URL_CHARS)]


class LoginView(Struct):
    """The password is filled only on `origin`. Cookies are kept for all of `site`.

    One without a password comes from the owner's own sign-in in the browser.
    """

    origin: str
    site: str
    user: str
    has_password: bool


class NewLogin(Struct, forbid_unknown_fields=True):
    """`site` is the host of the sign-in page, or its whole URL. It replaces any login there."""

    site: _Address
    user: Annotated[str, Meta(max_length=320)]
    password: Annotated[str, Meta(max_length=1024)]

    def __repr__(self) -> str:
        return "NewLogin(…)"


class SiteChoice(Struct, forbid_unknown_fields=True):
    site: _Address
