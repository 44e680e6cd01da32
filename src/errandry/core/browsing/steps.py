"""What the host asks of a browser cell. There is no way to ask for a script or for the DOM."""

from typing import Literal

from msgspec import Struct

Verb = Literal[
    "open", "back", "read", "find", "look", "wait", "scroll", "tab", "close_tab", "hover",
    "click", "double_click", "download", "key", "dialog", "type", "select", "upload",
    "sign_in", "code", "pay",
]  # fmt: skip
SIGNING_IN = ("sign_in", "code")

KEYS = (
    "Enter", "Tab", "Escape", "Space", "Backspace", "Delete", "Home", "End", "PageUp", "PageDown",
    "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight",
)  # fmt: skip
MAX_FILE_BYTES = 30 << 20


class Place(Struct, frozen=True, omit_defaults=True):
    """An element in words that outlast its page: the `nth` of its role and name in its `origin`.

    `key` holds whatever else tells it from its like, such as the name of a field.
    """

    origin: str
    role: str
    name: str
    nth: int = 0
    key: str = ""


class Step(Struct, frozen=True, omit_defaults=True):
    """One verb. Its element is the `ref` of a snapshot or, if that is not live, the `place`.

    | verb            | text                             | also                                   |
    | open            | the URL                          | `flag`: in a new tab                   |
    | read            |                                  | `ref`: only that part                  |
    | find, wait      | words to look or wait for        | wait: for `seconds`, or for any change |
    | scroll          | up, down, top, bottom or nothing | `ref`: within that, or to it           |
    | tab, close_tab  | its number, or nothing           |                                        |
    | key             | one of KEYS                      | `ref`: or else what has the focus      |
    | dialog          | the answer to a prompt           | `flag`: accept it                      |
    | type            | what the field is to hold        | `flag`: then press Enter               |
    | select          | the options, one to a line       |                                        |
    | upload          | the path in the task's folders   |                                        |
    """

    verb: Verb
    ref: str = ""
    text: str = ""
    flag: bool = False
    seconds: float = 0
    place: Place | None = None


class File(Struct, frozen=True):
    name: str
    data: bytes


class PaymentCard(Struct, frozen=True):
    number: str
    month: int
    year: int
    code: str
    holder: str = ""
    postcode: str = ""

    def __repr__(self) -> str:
        return f"PaymentCard(…{self.number[-4:]})"


class Filling(Struct, frozen=True, omit_defaults=True):
    """What the host adds to a step and no model sees. It goes only into frames of the `origins`.

    `secret` is the password of a sign_in, or the one-time code or the link of a code.
    """

    origins: tuple[str, ...] = ()
    user: str = ""
    secret: str = ""
    card: PaymentCard | None = None
    file: File | None = None

    def __repr__(self) -> str:
        return f"Filling(for {self.origins})"


class Input(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One thing that the owner does in a takeover. `x` and `y` count in the pixels of a frame.

    A "key" has a name as in the DOM, with any modifiers before it: `Control+a`. A "text" is put
    in as it is. A "wheel" turns by `by` pixels. A "tab" has its number as `text`.
    """

    kind: Literal["move", "down", "up", "wheel", "key", "text", "back", "reload", "tab"]
    x: float = 0
    y: float = 0
    by: float = 0
    text: str = ""
