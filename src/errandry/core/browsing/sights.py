"""What a browser cell tells the host. All text in it has had the known secrets taken out."""

from typing import Literal

from msgspec import Struct

from errandry.core.browsing.steps import File, Place
from errandry.core.hits import Hit

WIDTH, HEIGHT = 1280, 800

# What working a control is meant to do. A "look" only leads to something else to read: a link, a
# search, an answer to a cookie banner. A "step" is on the way: into the cart, next page, sign in, a
# line in a support chat. "final" commits the owner to something, and "pay" spends their money.
Intent = Literal["look", "step", "final", "pay"]
Risk = Literal["", "payment", "identity", "password", "recovery"]


class Control(Struct, frozen=True, omit_defaults=True):
    """The element that a step would work, as it is now. Nothing has been done to it.

    `url` is the tab's, and `frame` that of the element's own document. `link` is where it leads,
    and `target` where its form is sent, if it `submits` one. `risk` is that of its form, whose
    visible `fields` are given as (label, value).
    """

    place: Place
    url: str
    frame: str
    intent: Intent
    risk: Risk = ""
    link: str = ""
    target: str = ""
    submits: bool = False
    fields: tuple[tuple[str, str], ...] = ()

    @property
    def commits(self) -> bool:
        return self.intent in ("final", "pay")


class Checkout(Struct, frozen=True, omit_defaults=True):
    """What a page says of the order that a control would place. What it does not say is empty.

    `total` is a decimal, `total_text` the page's own words for it, and `currencies` all the codes
    that those can mean. `card_origins` are those of the frames that ask for a card. `orders` is
    the link to the owner's past orders.
    """

    merchant: str = ""
    items: tuple[str, ...] = ()
    total: str = ""
    total_text: str = ""
    currencies: tuple[str, ...] = ()
    shipping: str = ""
    returns: str = ""
    card_origins: tuple[str, ...] = ()
    orders: str = ""


class Cookie(Struct, frozen=True, omit_defaults=True):
    name: str
    value: str
    domain: str
    path: str = "/"
    expires: float = -1
    http_only: bool = False
    secure: bool = False
    same_site: Literal["Strict", "Lax", "None"] = "Lax"


class Jar(Struct, frozen=True, omit_defaults=True):
    """What sites have stored in the browser. `storage` is the local storage of each origin."""

    cookies: tuple[Cookie, ...] = ()
    storage: dict[str, dict[str, str]] = {}


class Bookmark(Struct, frozen=True, omit_defaults=True):
    """What a new cell needs so that the model's refs keep their meaning. No ref is used twice."""

    refs_given: int = 0
    places: dict[str, Place] = {}


class Sight(Struct, frozen=True, omit_defaults=True):
    """The browser after a step. `text` is for the model, and the rest for the host alone.

    `document` changes whenever the tab shows another document, and is unique in one cell. It is
    `reloadable` unless it is the answer to a POST. `confided` has what the owner has typed into a
    field for a password or a code since the last sight, as (origin, text). `hits` are for orders
    in what the page hides.
    """

    text: str
    url: str
    title: str = ""
    document: int = 0
    reloadable: bool = True
    picture: bytes = b""
    downloads: tuple[File, ...] = ()
    jar: Jar = Jar()
    bookmark: Bookmark = Bookmark()
    confided: tuple[tuple[str, str], ...] = ()
    hits: tuple[Hit, ...] = ()


class Frame(Struct, frozen=True):
    """One JPEG of the live view, WIDTH by HEIGHT. `tabs` has each one's number and title."""

    picture: bytes
    url: str
    tabs: tuple[tuple[int, str], ...]
    tab: int
