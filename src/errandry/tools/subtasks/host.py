"""The work of the subtask tools."""

from errandry.core.desk import Desk
from errandry.core.tool import Result
from errandry.tools.subtasks.spec import Brief

_READING_THE_WEB = (
    "web_search", "web_fetch", "read_result", "browser_open", "browser_read", "browser_find",
    "browser_click", "browser_type", "browser_select",
)  # fmt: skip


def delegate(args: Brief, desk: Desk) -> Result:
    return _started(desk.delegate(args.brief))


def research(args: Brief, desk: Desk) -> Result:
    return _started(desk.delegate(args.brief, _READING_THE_WEB))


def _started(subtask: str) -> Result:
    return Result(f"Subtask {subtask} has started. Its result follows.")
