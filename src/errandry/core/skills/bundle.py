"""What a skill consists of: a manual in the Agent Skills format, and the files that go with it."""

import hashlib
import re
import unicodedata
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from errandry.core.errors import InvalidInput

MANUAL = "SKILL.md"
MAX_NAME_CHARS, MAX_DESCRIPTION_CHARS, MAX_MANUAL_CHARS = 64, 1024, 200_000
MAX_FILES, MAX_BYTES, MAX_DEPTH = 500, 8 << 20, 8
_MAX_PART_BYTES = 255
_NO_NAME = "A skill needs a name of letters, digits and hyphens, like tax-return."


class File(Struct, frozen=True, omit_defaults=True):
    """It has `text` if it is UTF-8, so that forgetting can find words in it, and else `data`."""

    path: str
    text: str = ""
    data: bytes = b""
    executable: bool = False

    @classmethod
    def of(cls, path: str, content: bytes, executable: bool = False) -> "File":
        try:
            text = content.decode()
        except UnicodeError:
            text = "\0"
        if "\0" in text:
            return cls(path, data=content, executable=executable)
        if text.startswith("#!"):  # The kernel would take a CR for part of the program's name.
            return cls(path, text.replace("\r\n", "\n"), executable=True)
        return cls(path, text, executable=executable)

    @property
    def content(self) -> bytes:
        return self.data or self.text.encode()

    @property
    def legible(self) -> str | None:
        """What a person can read of it. One stray byte must not hide a script from them."""
        if not self.data:
            return self.text
        codec = "utf-16" if self.data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8"
        rough = self.data.decode(codec, "replace")
        if 10 * (rough.count("\ufffd") + rough.count("\0")) > len(rough):
            return None
        return self.data.decode(codec, "backslashreplace")


class Manual(Struct, frozen=True, omit_defaults=True):
    """A SKILL.md, whose instructions `start` after the front matter.

    `remarks` tell the owner what of it has no effect here. One that is `by_name` is pointed to only
    when the owner names it.
    """

    name: str
    description: str
    text: str
    start: int = 0
    remarks: tuple[str, ...] = ()
    by_name: bool = False

    @property
    def instructions(self) -> str:
        return self.text[self.start :].strip()


class Bundle(Struct, frozen=True, omit_defaults=True):
    manual: Manual
    files: tuple[File, ...] = ()

    @property
    def all_files(self) -> tuple[File, ...]:
        return File(MANUAL, self.manual.text), *self.files

    @property
    def digest(self) -> str:
        """What an approval is bound to: all that a task would get."""
        files = [(file.path, file.content, file.executable) for file in self.all_files]
        return hashlib.sha256(msgspec.msgpack.encode([self.manual.name, files])).hexdigest()


def slug(words: str) -> str:
    """The name that the format allows for these words, which is empty if there is none."""
    parts = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", words[:1000]).lower())
    return "-".join(parts)[:MAX_NAME_CHARS].rstrip("-")


def written(name: str, description: str, instructions: str) -> Manual:
    """The SKILL.md for these parts."""
    name, description = slug(name), " ".join(description.split())
    if not name:
        raise InvalidInput(_NO_NAME)
    if not 0 < len(description) <= MAX_DESCRIPTION_CHARS or not description.isprintable():
        most = f"{MAX_DESCRIPTION_CHARS:,} characters"
        raise InvalidInput(f"Say what the skill is for, in plain text of up to {most}.")
    # JSON's strings are YAML's too, and quotes keep a name such as 2024 or no from changing type.
    quoted = (msgspec.json.encode(one).decode() for one in (name, description))
    head = "---\nname: {}\ndescription: {}\n---\n\n".format(*quoted)
    return Manual(name, description, f"{head}{instructions.strip()}\n", len(head))


def bundled(manual: Manual, files: Iterable[File] = ()) -> Bundle:
    """Raises InvalidInput unless it is within the limits, and can be unpacked safely."""
    bundle = Bundle(manual, tuple(sorted(files, key=lambda file: file.path)))
    if not manual.name or manual.name != slug(manual.name):
        raise InvalidInput(_NO_NAME)
    if not manual.instructions:
        raise InvalidInput("The skill has no instructions. Write them below the front matter.")
    if len(manual.text) > MAX_MANUAL_CHARS:
        advice = "Move some of it to files in references/."
        raise InvalidInput(f"{MANUAL} is over {MAX_MANUAL_CHARS:,} characters. {advice}")
    check_size(len(bundle.files), sum(len(file.content) for file in bundle.files))
    taken = {MANUAL}
    for path in (file.path for file in bundle.files):
        parts = path.split("/")
        if len(parts) > MAX_DEPTH or not all(map(_is_plain, parts)):
            advice = f"Write it like scripts/sum.py, at most {MAX_DEPTH} deep."
            raise InvalidInput(f"{path[:80]!r} cannot name a file of a skill. {advice}")
        if any("/".join(parts[: depth + 1]) in taken for depth in range(len(parts))):
            raise InvalidInput(f"{path[:80]!r} clashes with another file of the skill. Rename it.")
        taken.add(path)
    return bundle


def check_size(files: int, size: int) -> None:
    if files > MAX_FILES or size > MAX_BYTES:
        limits = f"{MAX_FILES} files, of {MAX_BYTES >> 20} MB in all"
        raise InvalidInput(f"A skill may have {limits}. Give the rest to the errand that needs it.")


def _is_plain(part: str) -> bool:
    visible = part.isprintable() and not part.startswith(".")
    return visible and 0 < len(part.encode()) <= _MAX_PART_BYTES
