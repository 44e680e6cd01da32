"""The host's background loops. One that crashes says so, and begins again after a pause."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable

# When a brief host opens again for what has failed. A routine's slot is not late by then.
NEXT_HOST_RETRY = 300
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60
_DOWN = "crashed: "

log = logging.getLogger(__name__)


def keep_going(name: str, loop: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
    """Run `loop` until it returns, or until the task is cancelled."""

    async def run() -> None:
        pause = _FIRST_PAUSE
        while True:
            began = time.monotonic()
            try:
                return await loop()
            except (Exception, asyncio.CancelledError):
                # A loop that awaits a cancelled task gets CancelledError too, and is still wanted.
                if task.cancelling():
                    raise
                log.exception("The loop for %s crashed", name, extra={"crashed": f"{name} loop"})
            if time.monotonic() - began > _LONGEST_PAUSE:
                pause = _FIRST_PAUSE
            task.set_name(_DOWN + name)
            await asyncio.sleep(pause)
            task.set_name(name)
            pause = min(2 * pause, _LONGEST_PAUSE)

    task = asyncio.create_task(run(), name=name)
    return task


async def doze(bell: asyncio.Event, seconds: float | None) -> None:
    """Until the `bell` is set, or the time is up."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await bell.wait()


def earliest(*times: float | None) -> float | None:
    """Of the times at which loops have work to do. None is never."""
    return min((at for at in times if at is not None), default=None)


def down() -> list[str]:
    """The loops that have crashed, and are waiting to begin again."""
    names = (task.get_name() for task in asyncio.all_tasks())
    return sorted(name.removeprefix(_DOWN) for name in names if name.startswith(_DOWN))
