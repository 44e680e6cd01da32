"""The text in a picture that no reader has looked at, for the screens."""

import base64

from errandry.core.conversation import Image
from errandry.core.tool import Job
from errandry.formats.kits import need
from errandry.formats.papers.paging import Wish


def text_in(picture: Image, _: Job) -> str:
    """Raises InvalidInput if the picture is damaged, or the kits cannot be had."""
    need("documents")
    need("ocr")
    from errandry.formats.papers.picture import read_picture

    return read_picture(base64.b64decode(picture.base64), Wish())[0]
