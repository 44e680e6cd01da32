"""Following a task until it ends or needs its owner, across lost connections and restarts."""

import contextlib
import math
import time
from collections.abc import AsyncGenerator, Callable
from typing import get_args, get_type_hints

from errandry.api.shapes import Happening, TaskView
from errandry.client._errors import TimedOut
from errandry.client._line import Line, Patience, decoded
from errandry.core.task import State

_KINDS = get_args(get_type_hints(Happening)["kind"])


async def follow(
    line: Line,
    route: str,
    after: int | None,
    timeout: float | None,
    on_text: Callable[[str], object] | None = None,
) -> AsyncGenerator[Happening | TaskView, None]:
    """Each happening past `after`, or none if that is None. Last comes the task, at rest."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    patience, history = Patience(line.timeout, deadline), after is not None
    while True:
        # A host that a command runs for itself takes on only the tasks that it is asked to.
        try:
            answer = await line.call("POST", f"{route}/wake", b"", True, patience)
        except TimedOut:
            if time.monotonic() < deadline:
                raise
            raise TimedOut(f"The task is not at rest after {timeout:g} s. It goes on.") from None
        view: TaskView = decoded(answer, TaskView)
        after = after if history and after is not None else view.seq
        if _at_rest(view) and after >= view.seq:
            yield view
            return
        stream = line.stream(f"{route}/events?after={after}", patience)
        async with contextlib.aclosing(stream):
            async for name, data in stream:
                if name == "happening" and history and decoded(data, dict).get("kind") in _KINDS:
                    happening: Happening = decoded(data, Happening)
                    after = happening.seq
                    yield happening
                elif name == "text" and on_text:
                    on_text(decoded(data, str))
                elif name == "task":
                    after = (view := decoded(data, TaskView)).seq
                    if _at_rest(view):
                        break  # It is looked at afresh: the caller may have answered a card since.


def _at_rest(view: TaskView) -> bool:
    if view.state is State.WAITING:
        return view.paused or view.needs is not None
    return view.state is not State.RUNNING
