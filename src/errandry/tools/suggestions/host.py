"""The work of the tool that makes a suggestion."""

import re

from errandry.core.desk import Desk
from errandry.core.errors import ToolError
from errandry.core.goals.goal import within
from errandry.core.tool import Result
from errandry.tools.suggestions.spec import Suggest

MAX_SUGGESTION_CHARS = 500

# A mail, or an event without the slot of one occurrence, which would make each a new subject.
_MAIL_OR_EVENT = re.compile(r"(?:mail |event )?([0-9a-f]{4}\.(?:[a-z2-7]{7}\.\d+|[0-9a-f]{14}))")
_GOAL = re.compile(r"(?:goal[/ ])?([a-z2-9]{8})")


def suggest(args: Suggest, desk: Desk) -> Result:
    text = within("suggestion", args.suggestion, MAX_SUGGESTION_CHARS)
    why = within("reason", args.reason, MAX_SUGGESTION_CHARS, needed=False)
    desk.suggest(_subject(args.about.strip(" []:").lower()), text, why)
    return Result("The owner will see it in their next digest.")


def _subject(about: str) -> str:
    if found := _MAIL_OR_EVENT.match(about):
        return found[1]
    if found := _GOAL.fullmatch(about):
        return f"goal/{found[1]}"
    raise ToolError(f"{about[:60]!r} is not the id of a mail, an event or a goal. Copy one.")
