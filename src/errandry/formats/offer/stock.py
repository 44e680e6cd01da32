"""What the visible buttons and notices near a product say about its stock."""

from typing import NamedTuple

from errandry.formats.offer import words
from errandry.formats.offer.money import EDGE
from errandry.formats.offer.scene import Box, Scene

REACH_BEFORE, REACH_AFTER = 1_500, 8_000  # characters on show around the title
MAX_REACH = 40_000
NEAR_CHARS = 600
_NOTICE_CHARS = 120
_BUTTON_CHARS = 40


class Sign(NamedTuple):
    at: int
    text: str
    marked: bool  # its element is a button, or is named for stock


class Signs(NamedTuple):
    buy: list[Sign]
    barred: list[Sign]  # buttons to buy that are disabled
    in_stock: list[Sign]
    sold_out: list[Sign]

    def near(self, *places: int) -> "Signs":
        """Notices count only beside the title, the price or the first button."""
        places = (*places, *(sign.at for sign in (self.buy or self.barred)[:1]))

        def close(signs: list[Sign]) -> list[Sign]:
            return [s for s in signs if any(abs(s.at - at) < NEAR_CHARS for at in places)]

        return Signs(self.buy, self.barred, close(self.in_stock), close(self.sold_out))


def find_signs(scene: Scene, anchor: int) -> Signs:
    signs = Signs([], [], [], [])
    at = max(scene.moved(anchor, -REACH_BEFORE), anchor - MAX_REACH)
    end = min(scene.moved(anchor, REACH_AFTER), anchor + MAX_REACH)
    for line in scene.text[at:end].split("\n"):
        for piece in line.split(EDGE):
            if 1 < len(piece) <= _NOTICE_CHARS:
                context = line if len(line) <= _NOTICE_CHARS else piece
                _read(signs, scene.box_at(at), at, piece, context.replace(EDGE, " "))
            at += len(piece) + 1
    return signs


def _named_buy(box: Box, *, button: bool) -> bool:
    return (button or box.tag == "a") and words.NAMED_BUY.search(box.name) is not None


def _read(signs: Signs, box: Box, at: int, piece: str, line: str) -> None:
    if box.hidden or box.elsewhere:
        return
    said = piece.lower().replace("’", "'").strip(" .!")
    close = list(box.upward(3))
    button = any(outer.tag in ("button", "input") for outer in close)
    sign = Sign(at, line, button or any(words.NAMED_STOCK.search(b.name) for b in close[:2]))
    choice = any(
        outer.tag == "option" or words.NAMED_PARTICULAR.search(outer.name) for outer in close
    )
    if words.SOLD_OUT.search(said):
        if not (choice or words.CONDITIONAL.search(line.lower())):
            signs.sold_out.append(sign)
    elif len(said) <= _BUTTON_CHARS and (
        words.BUY.search(said) or any(_named_buy(outer, button=button) for outer in close)
    ):
        (signs.barred if box.disabled else signs.buy).append(sign._replace(text=piece))
    elif words.IN_STOCK.search(said) and not words.SOLD_OUT.search(line.lower()):
        signs.in_stock.append(sign)
