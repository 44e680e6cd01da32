"""Declarations for the tools that start a subtask."""

from typing import Annotated

from msgspec import Meta, Struct

from errandry.core.errors import InvalidInput
from errandry.core.quoting import one_line
from errandry.core.tool import Action, Editable, Effect, InHost, Tool

MAX_BRIEF_CHARS = 4000


class Brief(Struct, frozen=True, forbid_unknown_fields=True):
    brief: Annotated[str, Meta(description="What to do and report. It sees nothing of this chat")]


def _checked(args: Brief) -> str:
    if not args.brief.strip() or len(args.brief) > MAX_BRIEF_CHARS:
        raise InvalidInput(f"Give a brief, of {MAX_BRIEF_CHARS:,} characters at most.")
    return args.brief


def _describe_research(args: Brief) -> Action:
    summary = f"Research on the web: {one_line(brief := _checked(args), 100)}"
    return Action(summary, content=(("Brief", brief),), brief=brief)


TOOLS = (
    Tool(
        name="subtask",
        description="Hand a long or separate part of the errand to a helper with a fresh context "
        "and your tools. Several calls in one step work in parallel. Their results wake you.",
        args=Brief,
        effect=Effect.OWN,
        describe=lambda args: Action(f"Start a subtask: {one_line(_checked(args), 100)}"),
        work=InHost("errandry.tools.subtasks.host:delegate"),
        cue=r"\bsub-?tasks?\b|\bin parallel\b|параллельно|并行",
    ),
    Tool(
        name="web_research",
        description="Have a helper search and read the web freely, and report with sources. Use it "
        "for open-ended research, above all after private data, when each URL that you make up "
        "costs an approval. A brief in the owner's exact words costs none. Keep others impersonal.",
        args=Brief,
        effect=Effect.VISIT,
        describe=_describe_research,
        work=InHost("errandry.tools.subtasks.host:research"),
        cue=r"\bresearch\b|\b(find|compare)\b.{0,40}\b(flights|hotels|offers|prices)\b|исследуй|调研",
        for_private=True,
        editable=(Editable("brief", "Brief", long=True),),
    ),
)
