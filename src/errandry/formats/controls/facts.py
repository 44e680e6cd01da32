"""What a page shows of an element and its surroundings, as gathered in the browser."""

from typing import Literal

from msgspec import Struct

_CHOSEN = ("checkbox", "radio", "select", "file", "range", "color")


class Field(Struct, frozen=True):
    """A visible field. `key` has its name and id, and `handle` is its number in its frame."""

    label: str = ""
    value: str = ""
    type: str = "text"
    key: str = ""
    autocomplete: str = ""
    placeholder: str = ""
    worked: bool = False  # the step is aimed at it
    handle: int = 0
    limit: int = 0  # of its length
    options: tuple[str, ...] = ()
    locked: bool = False

    @property
    def typed(self) -> bool:
        return self.type not in _CHOSEN


class Facts(Struct, frozen=True):
    """For Enter in a field, `name` and `hints` are those of the button that it stands for.

    An element's part of the page is its form or, without one, the nearest box that has fields.
    """

    action: Literal["press", "enter", "type", "choose", "erase", "move"] = "press"
    role: str = "button"
    name: str = ""
    hints: str = ""  # its id, classes and the like
    url: str = ""
    link: str = ""  # not "#", nor a script
    scripted: bool = False  # a link that has a handler, or stays in its document
    method: str = ""  # as in data-method
    expands: bool = False
    submits: bool = False
    posts: bool = False
    target: str = ""
    stands_in: bool = False  # it is the last button of a form that has none to submit it
    fields: tuple[Field, ...] = ()
    around: str = ""  # the roles, ids, classes and labels of the boxes that it is in
    heading: str = ""
    overlay: str = ""  # the text of the dialog or banner that it is in
    modal: bool = False
    log: bool = False  # a list of messages stands beside its part
    card: bool = False  # a frame or a field beside it asks for a card
    total: bool = False  # the page shows the total of an order
