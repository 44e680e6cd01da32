"""Text recognition for a reader that can do without it."""

from functools import cached_property
from typing import TYPE_CHECKING

from errandry.formats.kits import KitUnavailable, need

if TYPE_CHECKING:
    from PIL.Image import Image

    from errandry.formats.papers.ocr import Recogniser

RECOGNISED = "[Text recognised in the picture, which may have mistakes:]"
NOT_READ = "Any text in the picture has not been read."


class Scans:
    """Nothing is set up or loaded before the first picture."""

    def text_of(self, picture: "Image") -> str:
        try:
            text = self._recogniser.text_of(picture)
        except KitUnavailable as error:
            return not_recognised(error)
        return f"{RECOGNISED}\n{text}" if text else "[No text was recognised in the picture.]"

    @cached_property
    def _recogniser(self) -> "Recogniser":
        need("ocr")
        from errandry.formats.papers.ocr import Recogniser

        return Recogniser()


def not_recognised(error: KitUnavailable) -> str:
    return f"[{NOT_READ} {error}]"
