"""The work of the artifact tools, in cells. A kind's libraries load only when it is asked for."""

import filecmp
import importlib
from pathlib import Path
from types import ModuleType

import msgspec
from msgspec.structs import replace

from errandry.core.artifacts import drafts as d
from errandry.core.errors import ToolError
from errandry.core.places import place
from errandry.core.routines.times import TimeWords
from errandry.core.tool import Job, Preview
from errandry.formats.when.times import read_times
from errandry.tools.artifacts.arguments import Make, Renewals, checked_title
from errandry.tools.artifacts.material import MAX_BYTES, Material


def make(args: Make, job: Job) -> d.Draft:
    source = Path(place(args.path)) if args.path else None
    content = _read(source) if source else args.content.encode()
    near = source.parent if source else Path("/work")
    material = Material(checked_title(args.title), content, Path(d.OUT), near, job, source)
    draft: d.Draft = _kind(args.kind).make(material)
    return replace(draft, same=_is_as_before(draft))


def check(args: d.Subject, job: Job) -> d.Findings:
    return d.Findings(tuple(_kind(args.kind).check(Path(d.MADE, args.file), Path(d.OUT), job)))


def preview_times(args: Renewals, job: Job) -> Preview:
    times = read_times(TimeWords(args.when), job.local_now)
    return Preview("", msgspec.json.encode(times).decode())


def _kind(kind: d.Kind) -> ModuleType:
    return importlib.import_module(f"errandry.tools.artifacts.kinds.{kind}")


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise ToolError(f"There is no file {path}. read_file lists a folder.")
    if path.stat().st_size > MAX_BYTES:
        raise ToolError(f"{path} is over {MAX_BYTES >> 20} MB. Split it.")
    return path.read_bytes()


def _is_as_before(draft: d.Draft) -> bool:
    before = Path(d.PREVIOUS, draft.file)
    return before.is_file() and filecmp.cmp(before, Path(d.OUT, draft.file), shallow=False)
