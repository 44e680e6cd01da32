"""What is at stake in a call of the browser's, for the sentinel and for a card."""

from typing import Literal

from msgspec import Struct

from errandry.core.browsing.sights import Risk
from errandry.core.browsing.steps import Step

SITE_TOOL = "browser"  # what the grant of a site card names in place of one tool


class Stakes(Struct, frozen=True, omit_defaults=True):
    """The site card covers a call that is `on_site`. Only one that `discloses` can carry new data.

    `seen` overrides where its destination is taken to be from. A call that `signs_in` uses the
    owner's password, a code of theirs, or the cookies that were kept.
    """

    on_site: bool = False
    discloses: bool = False
    seen: Literal["", "link", "new"] = ""
    signed_in: bool = False
    signs_in: bool = False
    risk: Risk = ""
    method: str = "GET"


class Held(Struct, frozen=True, omit_defaults=True):
    """A request that waits in the proxy: the arguments of the call that would let it go.

    `step` made the page at `page` send it, by way of a control in `site`. `form` is what that page
    showed, and `others` the addresses of the requests that wait with it.
    """

    step: Step
    page: str
    site: str
    method: str
    url: str
    fields: tuple[tuple[str, str], ...] = ()
    form: tuple[tuple[str, str], ...] = ()
    others: tuple[str, ...] = ()
    risk: Risk = ""
    signed_in: bool = False
