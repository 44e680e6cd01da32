"""The tool that makes a suggestion."""

from typing import Annotated

from msgspec import Meta, Struct

from errandry.core.tool import Action, Effect, InHost, Tool


class Suggest(Struct, frozen=True, forbid_unknown_fields=True):
    about: Annotated[str, Meta(description="The id of the mail, event or goal")]
    suggestion: Annotated[str, Meta(description="What you would do, in one sentence")]
    reason: str = ""


TOOLS = (
    Tool(
        "suggest",
        "In a look for suggestions only: offer to do something. The owner decides.",
        Suggest,
        Effect.OWN,
        lambda args: Action(f"Suggest: {args.suggestion[:100]}"),
        InHost("errandry.tools.suggestions.host:suggest"),
    ),
)
