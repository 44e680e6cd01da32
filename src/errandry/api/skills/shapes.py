"""The JSON of skills. Fields are added over time, never renamed or removed."""

from typing import Literal

from msgspec import Struct

from errandry.api.shapes import Moment
from errandry.core.skills.bundle import File

LEAST_DIGEST_CHARS = 12


class NewSkill(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Give the full `path` of a skill's folder on the host's machine, or the `text` of a SKILL.md.

    `files` go beside that `text`. One that is `untrusted` marks each task that reads it, as a web
    page does.
    """

    path: str = ""
    text: str = ""
    untrusted: bool = False
    files: tuple[File, ...] = ()


class SkillApproval(Struct, forbid_unknown_fields=True):
    """The `digest` of the draft that was read, or its first 12 characters or more."""

    digest: str


class SkillSwitch(Struct, forbid_unknown_fields=True):
    on: bool


class SkillSummary(Struct):
    """It is `by` errandry, the owner, the agent in a `task`, or the agent that it came from."""

    id: str
    name: str
    description: str
    status: Literal["draft", "active", "off", "removed"]
    by: str
    task: str | None
    made_at: Moment | None
    digest: str
    private_sources: list[str]
    untrusted: bool


class SkillFile(Struct):
    """One that is not UTF-8 has its bytes in `data`, and `text` only if it is legible."""

    path: str
    size: int
    executable: bool
    text: str | None
    data: bytes | None


class SkillView(SkillSummary):
    """SKILL.md is the first of its `files`. Approving a draft ends the skill that it `replaces`."""

    files: list[SkillFile]
    remarks: list[str]
    replaces: str | None
