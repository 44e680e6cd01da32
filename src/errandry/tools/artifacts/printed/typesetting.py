"""Having Typst set a PDF. A manuscript reaches the template as data, and never as Typst code."""

import re
import tempfile
from datetime import datetime
from functools import partial
from pathlib import Path

import msgspec
import typst
from msgspec.structs import replace

from errandry.core.errors import InvalidInput
from errandry.core.tool import Job
from errandry.tools.artifacts import blocks as b
from errandry.tools.artifacts.printed.glyphs import check_drawn, fonts, lacking, without
from errandry.tools.artifacts.printed.manuscript import Manuscript
from errandry.tools.artifacts.printed.paper import MARGIN_MM, columns_of

_TEMPLATE = Path(__file__).with_name("template.typ")
_MOST_NAMED, _ERROR_CHARS = 10, 1500
# The first that this machine has, each at the size in points that looks alike. The last is Typst's.
_SIZES = {"Inter": 10, "Noto Sans": 10, "Liberation Sans": 10.5, "Libertinus Serif": 11.5}
_MERIDIEM = r"(?: ?[ap]\.?m\b\.?)"
_CLOCK = rf"(?:[0-2]?\d[:h][0-5]\d{_MERIDIEM}?|[01]?\d{_MERIDIEM})"
_DASH = r"(?:\s*[:·|]|\s+[-–—])\s+"
_TIME = re.compile(
    rf"(~?(?:(?:{_CLOCK}|[01]?\d) ?[-–—] ?)?{_CLOCK}"
    rf"|(?:morning|noon|midday|afternoon|evening|night|breakfast|lunch|dinner)(?={_DASH}))"
    rf"(?:{_DASH}|\s+)(?=\S)",
    re.IGNORECASE,
)


def typeset(manuscript: Manuscript) -> tuple[bytes, list[str]]:
    """The PDF, and remarks on what it leaves out."""
    whole = (b.Heading(1, manuscript.title), *manuscript.blocks)
    texts = [block.text for block in b.walk(whole) if isinstance(block, b.Code)]
    signs = lacking(" ".join([*texts, *(span.text for span in b.spans_in(whole))]))
    title, blocks = manuscript.title, manuscript.blocks
    if signs:
        title, blocks = without(signs, title), b.changed(blocks, partial(without, signs))
    paper, pictures = manuscript.paper, {}
    font = next(name for name in _SIZES if name in fonts().families())
    with tempfile.TemporaryDirectory() as root:
        for number, (place, picture) in enumerate(manuscript.pictures.items()):
            (file := Path(root, f"{number}{picture.suffix}")).write_bytes(picture.data)
            width = picture.width_within(paper.width, paper.tallest_picture)
            pictures[place] = {"file": file.name, "width": width}
        data = {
            "name": b.plain(title),
            "title": title,
            "font": font,
            "size": _SIZES[font],
            "blocks": [_arranged(block, manuscript) for block in blocks],
            "pictures": pictures,
            "paper": paper._asdict() | {"margin": MARGIN_MM},
            "from_right": manuscript.from_right,
        }
        Path(root, "document.json").write_bytes(msgspec.json.encode(data))
        (main := Path(root, "main.typ")).write_bytes(_TEMPLATE.read_bytes())
        pdf = _compiled(main, 0)
    dropped = " ".join([sign for sign, plainer in signs.items() if not plainer][:_MOST_NAMED])
    remark = f"Signs that no font on this machine has are left out: {dropped}"
    return pdf, [*manuscript.remarks, *[remark] * bool(dropped)]


def compile_source(source: Path, job: Job) -> bytes:
    """It can read the files in its own folder. The same source gives the same PDF all day."""
    noon = datetime.fromisoformat(f"{job.local_now:%F}T12Z")
    return _compiled(source.resolve(), int(noon.timestamp()))


def _compiled(main: Path, timestamp: int) -> bytes:
    try:
        compiler = typst.Compiler(main, root=main.parent, font_paths=fonts())
        pdf = compiler.compile(timestamp=timestamp)
    except typst.TypstError as error:
        raise InvalidInput(
            f"Typst could not set it. Mend this, or write Markdown. Packages cannot be fetched.\n"
            f"{error.diagnostic[:_ERROR_CHARS]}"
        ) from None
    check_drawn(compiler)
    assert isinstance(pdf, bytes)
    return pdf


def _arranged(block: b.Block, manuscript: Manuscript) -> object:
    """With what the template cannot well work out for itself."""

    def each(blocks: tuple[b.Block, ...]) -> list[object]:
        return [_arranged(inner, manuscript) for inner in blocks]

    match block:
        case b.Grid():
            return msgspec.to_builtins(block) | columns_of(block, manuscript.paper)._asdict()
        case b.Quote():
            return {"type": "quote", "blocks": each(block.blocks)}
        case b.Listing():
            timed = [_timed(entry) for entry in block.entries]
            bare = block.start is None and all(x.done is None for x in block.entries)
            if bare and sum(bool(at) for at, _ in timed) > 0.6 * len(timed):
                stops = [{"time": at, "blocks": each(blocks)} for at, blocks in timed]
                return {"type": "timeline", "entries": stops}
            entries = [{"done": x.done, "blocks": each(x.blocks)} for x in block.entries]
            return {"type": "listing", "start": block.start, "entries": entries}
    return block


def _timed(entry: b.Entry) -> tuple[str, tuple[b.Block, ...]]:
    """The time of day that it opens with, if any, and the rest of it."""
    if not entry.blocks or not isinstance(first := entry.blocks[0], b.Paragraph):
        return "", entry.blocks
    found = _TIME.match("".join(span.text for span in first.line))
    if found is None:
        return "", entry.blocks
    spans, left = [], found.end()
    for span in first.line:
        if left > 0 and (span.link or span.picture or span.struck):
            return "", entry.blocks
        spans.append(replace(span, text=span.text[max(left, 0) :]))
        left -= len(span.text)
    return found[1], (b.Paragraph(tuple(spans)), *entry.blocks[1:])
