"""A web page in one file. It loads nothing, so what it names nearby is put into it."""

import base64
import mimetypes
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from errandry.core.artifacts import cage
from errandry.core.artifacts.drafts import TEXT, Draft, Test
from errandry.core.errors import InvalidInput
from errandry.core.tool import Job
from errandry.formats.markup import own_charset, unescaped
from errandry.formats.text import decode, visible
from errandry.tools.artifacts.material import Material
from errandry.tools.artifacts.rendering import render

MAX_BYTES = 10 << 20
_TOO_LARGE = f"A page has at most {MAX_BYTES >> 20} MB, with its pictures. Make them smaller."
_FENCED = re.compile(r"\s*```(?:html)?[ \t]*\n(.*)\n```\s*", re.DOTALL | re.IGNORECASE)
_NAMING = re.compile(
    r"""<(img|script|link)\b([^<>]{0,2000}?)\s(?:src|href)\s*=\s*(["'])([^"'<>:]{1,500})\3"""
    r"([^<>]{0,2000})>",
    re.IGNORECASE,
)
# What fails only when the owner uses the page, where no check would see it.
_ADVICE = {
    r"""<a\s[^<>]{0,500}?href\s*=\s*["']?https?:""": (
        "No link leads out of a page. Write its address out, or make a PDF."
    ),
    r"\b(?:alert|confirm|prompt|print)\(|javascript:\s*(?!void)\w": (
        "alert, confirm, prompt, print and javascript: links do nothing here."
        " Use buttons and <dialog>."
    ),
    r"\blocalStorage\b": "What a page stores is lost when it is closed. Tell the owner so.",
    r"\.download\s*=|<a\s[^<>]{0,500}?\bdownload\b": "A page cannot offer a download.",
}


def make(material: Material) -> Draft:
    if len(material.content) > MAX_BYTES:
        raise InvalidInput(_TOO_LARGE)
    page = decode(material.content, own_charset(material.content) if material.source else "utf-8")
    if page is None or not re.search(r"<[a-zA-Z][^<>]{0,2000}>", page):
        raise InvalidInput("A page is written in HTML. For Markdown, choose another kind.")
    page = _whole(fenced[1] if (fenced := _FENCED.fullmatch(page)) else page, material.near)
    (target := material.target(".html")).write_text(page, "utf-8")
    advice = " ".join(words for sign, words in _ADVICE.items() if re.search(sign, page))
    return Draft("page", material.title, target.name, advice=advice)


def check(file: Path, out: Path, job: Job) -> Sequence[Test]:
    page = file.read_text("utf-8")
    shown = render(cage.running(page), out)
    text = page if shown.text is None else shown.text
    (out / TEXT).write_text(visible(text), "utf-8")
    return [Test("opens", True), shown.test]


def _whole(page: str, near: Path) -> str:
    room, deferred = MAX_BYTES - len(page.encode()), list[str]()

    def put_in(named: re.Match[str]) -> str:
        nonlocal room
        tag, others = named[1].lower(), f"{named[2]}{named[5]}".rstrip("/")
        path = near / unquote(unescaped(named[4])).partition("?")[0]
        media = mimetypes.guess_type(path)[0] or ""
        wanted = {"img": "image/", "script": "javascript", "link": "text/css"}[tag]
        if wanted not in media or not path.is_file():
            return named[0]
        if (room := room - path.stat().st_size * 4 // 3) < 0:
            raise InvalidInput(_TOO_LARGE)
        if tag == "img":
            coded = base64.b64encode(path.read_bytes()).decode()
            return f'<img{others} src="data:{media};base64,{coded}">'
        text = re.sub("(?i)</(?=script|style)", r"<\\/", decode(path.read_bytes()) or "")
        if tag == "link":
            return f"<style{others}>{text}</style>"
        if re.search(r"(?i)\sdefer\b", others):  # It means nothing to a script inside the page.
            deferred.append(f"<script{others}>{text}</script>")
            return "<script>"
        return f"<script{others}>{text}"

    whole = _NAMING.sub(put_in, page)
    return whole + "".join(deferred)
