"""Whether a person would see an element's text, judged from its style."""

import re
from functools import lru_cache
from typing import NamedTuple

from errandry.formats.markup import names
from errandry.formats.styles import Style

Colour = tuple[float, float, float, float]
_BLACK: Colour = (0, 0, 0, 1)
_WHITE: Colour = (1, 1, 1, 1)
_FAINT = 0.05
_SMALLEST_PIXELS = 3
_OFF_SCREEN_PIXELS = 900
_LENGTH = re.compile(r"(-?\d*\.?\d+(?:e\d+)?)([a-z%]*)")
_PIXELS = {"": 1, "px": 1, "pt": 1.33, "em": 16, "rem": 16, "vw": 12.8, "vh": 8, "cm": 38, "in": 96}
_COLLAPSED = re.compile(r"scale[xy]?\(\s*0?\.?0+\s*[,)]|inset\(\s*(?:50|100)%|circle\(\s*0[^.]")
NEVER_SHOWN = names(
    "audio canvas datalist head iframe noembed noframes noscript object rp script style svg "
    "template title video annotation annotation-xml"
)
# What the common CSS frameworks hide. Their sheets are linked, so the rules are not at hand.
_HIDING_CLASSES = names("hidden d-none sr-only visually-hidden visuallyhidden screen-reader-text")
_SHOWN_WHEN_WIDE = re.compile(
    r"\b(?:sm|md|lg|xl):(?:block|flex|grid|inline|table)|\bd-(?:sm|md|lg|xl)-"
)


class Look(NamedTuple):
    """What an element hands down and its children may override. None is a colour not known."""

    ink: Colour | None = None
    paper: Colour | None = None
    tiny: bool = False
    invisible: bool = False

    @property
    def legible(self) -> bool:
        if self.tiny or self.invisible or (self.ink and self.ink[3] < _FAINT):
            return False
        if self.ink is None or self.paper is None:
            return True
        return max(abs(self.ink[band] - self.paper[band]) for band in range(3)) > _FAINT


BLANK_PAGE = Look(_BLACK, _WHITE)


def is_hidden(tag: str, attributes: dict[str, str | None], style: Style, *, complete: bool) -> bool:
    """Whether the element is hidden with all that is in it."""
    if "hidden" in attributes or (tag == "dialog" and "open" not in attributes):
        return True
    if style and _removes(style):
        return True
    classes = attributes.get("class") or ""
    if complete or "display" in style or _SHOWN_WHEN_WIDE.search(classes):
        return False
    return not _HIDING_CLASSES.isdisjoint(classes.split())


def _removes(style: Style) -> bool:
    """Whether the style hides the element with all that is in it."""
    if style.get("display") == "none" or style.get("content-visibility") == "hidden":
        return True
    opacity = _LENGTH.fullmatch(style.get("opacity", ""))
    if opacity and float(opacity[1]) / (100 if opacity[2] else 1) < _FAINT:
        return True
    return _clipped(style) or _off_screen(style)


def look_of(style: Style, outer: Look, *, complete: bool) -> Look:
    """Without the `complete` styles, a linked sheet may have changed an inherited colour."""
    ink, paper, tiny, invisible = outer
    if not complete or style.get("position") in ("absolute", "fixed"):
        paper = None
    if style.get("color", "inherit") not in ("inherit", "currentcolor", "unset"):
        ink = _colour(style["color"])
    elif not complete and ink and ink[3] >= _FAINT:
        ink = None
    if style.get("background", "none") not in ("none", "0 0", "inherit"):
        fill = _colour(style["background"])
        if fill is None or fill[3] >= _FAINT:
            paper = fill if fill and fill[3] > 1 - _FAINT else None
    if style.get("background-image", "none") != "none":
        paper = None
    if style.get("background-clip") == "text":  # the background is painted through the letters
        ink = None
    if style.get("visibility") in ("hidden", "collapse", "visible"):
        invisible = style["visibility"] != "visible"
    if "font-size" in style:
        tiny = _tiny(style["font-size"], tiny)
    return Look(ink, paper, tiny, invisible)


def _tiny(font: str, inherited: bool) -> bool:
    for number, unit in _LENGTH.findall(font):
        size = float(number)
        if unit in ("em", "%"):
            return inherited or size / (100 if unit == "%" else 1) < 0.15
        if unit == "rem":  # pages set the root size as they please, often to 100px
            return size < 0.02
        if unit or not size:  # any other bare number is a weight
            return size * _PIXELS.get(unit, 16) < _SMALLEST_PIXELS
    return inherited and font in ("inherit", "smaller", "larger", "unset")


def _clipped(style: Style) -> bool:
    if any(_COLLAPSED.search(style.get(name, "")) for name in ("transform", "clip-path")):
        return True
    edges = [float(number) for number, _ in _LENGTH.findall(style.get("clip", ""))]
    if len(edges) == 4 and (edges[1] - edges[3] <= 1 or edges[2] - edges[0] <= 1):
        return True
    if style.get("overflow") not in ("hidden", "clip"):
        return False
    sizes = (
        _pixels(style.get(name, "")) for name in ("width", "height", "max-width", "max-height")
    )
    return any(size is not None and size <= 1 for size in sizes)


def _off_screen(style: Style) -> bool:
    offsets = ["text-indent", "margin-left", "margin-top"]
    if style.get("position") in ("absolute", "fixed", "relative"):
        offsets += ["left", "top", "right"]
        if any((_pixels(style.get(side, "")) or 0) > 5000 for side in ("left", "right")):
            return True
    shifts = [style.get(name, "") for name in offsets]
    shifts += re.findall(r"translate[xy]?\(\s*(-\d{4,}px)", style.get("transform", ""))
    return any((_pixels(shift) or 0) < -_OFF_SCREEN_PIXELS for shift in shifts)


def _pixels(value: str) -> float | None:
    length = _LENGTH.fullmatch(value)
    if length is None or (length[2] not in _PIXELS and float(length[1])):
        return None
    return float(length[1]) * _PIXELS.get(length[2], 1)


@lru_cache(maxsize=1024)
def _colour(value: str) -> Colour | None:
    from tinycss2.color4 import parse_color  # type: ignore[import-untyped]

    try:
        colour = parse_color(value)
        red, green, blue = (band or 0 for band in colour.to("srgb").coordinates)
    except (AttributeError, NotImplementedError, ValueError, ArithmeticError):
        return None  # a variable, a picture, or a colour space with no conversion
    return red, green, blue, colour.alpha
