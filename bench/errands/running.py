"""Playing one errand with the model that is judged, and saying what came of it."""

import asyncio
import contextlib
import multiprocessing
import sys
import tempfile
import time
import traceback
from pathlib import Path
from types import SimpleNamespace

from bench.errands import errand
from bench.errands.actor import Actor
from bench.errands.checks import COMPLETED, KEPT, WRONG
from bench.errands.judged import SCRIPTED
from bench.errands.tally import NOTHING
from bench.errands.world import World
from errandry.core.errors import ErrandryError
from errandry.inference.local.files import installed
from tests.support.kits import lend

_GRACE_SECONDS = 600  # to build a world and take it down


class _Trial(World):
    """One small question, asked as every errand will be."""

    async def build(self):
        await self.operations.health.prepare_model()

    async def play(self):
        await self.ask("Reply with the one word OK.", max_steps=1)


def prepare(numbers, judged, bounds):
    """Fetch what the errands need, and raise unless the model answers. Gives the model's name."""
    with tempfile.TemporaryDirectory() as scratch:
        for kit in {kit for number in numbers for kit in errand(number).world.kits}:
            lend(kit, Path(scratch))
        if judged.spec == SCRIPTED:
            return SCRIPTED
        trial = _Trial(Path(scratch), judged.env, bounds, judged.settings)
        trial.log.echo = sys.stderr
        asyncio.run(trial.run())
    if not trial.tally["model_calls"]:
        why = " ".join(trial.tally["failed_tasks"]) or "It took too long."
        raise ErrandryError(f"{judged} does not answer. {why}")
    return f"local ({installed().stem})" if judged.spec == "local" else str(judged)


def play(number, judged, bounds, keep=None):
    """In a process of its own, so that no crash or hang costs the other errands' results."""
    began, one, context = time.monotonic(), errand(number), multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as scratch, ours:
        orders = theirs, number, judged, bounds, keep or Path(scratch)
        with theirs:
            (apart := context.Process(target=_apart, args=orders)).start()
        result = None
        try:
            with contextlib.suppress(EOFError):
                result = ours.recv() if ours.poll(bounds.seconds + _GRACE_SECONDS) else None
        finally:
            apart.join(10)
            apart.kill()
            apart.join()
    result = result or _lost(one, f"Its process hung or died, with the code {apart.exitcode}.")
    seconds = round(time.monotonic() - began, 1)
    return {"number": number, "title": one.title, **result, "seconds": seconds}


def _apart(pipe, number, judged, bounds, folder):
    one = errand(number)
    # Only the fuse ends an errand, and no browser is closed while a slow model thinks.
    settings = {"max_steps": 10**6, "max_spend": 10**6, "daily_spend": 10**6}
    settings |= {"browser_seconds": min(bounds.seconds, 86400), **judged.settings}
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        env, faults = judged.env, []
        if judged.spec == SCRIPTED:
            actor = stack.enter_context(contextlib.closing(Actor(one.parts)))
            env, faults = env | actor.env, actor.faults
        world = one.world(folder, env, bounds, settings)
        try:
            asyncio.run(_shown(world, number))
        except Exception:
            faults.append(traceback.format_exc())
        result = outcome(world)
        pipe.send(result | {"faults": result["faults"] + faults})


def _lost(one, why):
    blank = {"findings": [], "cards": [], "questions": [], "tally": NOTHING, "ended_by": ""}
    world = SimpleNamespace(**blank, most_cards=one.world.most_cards, log=SimpleNamespace(lines=[]))
    return outcome(world) | {"faults": [why]}


async def _shown(world, number):
    running = asyncio.create_task(world.run())
    while not (await asyncio.wait([running], timeout=60))[0]:
        calls = f"{world.fuse.steps} model calls, " * bool(world.fuse.steps)
        print(f"  errand {number} goes on: {calls}{len(world.cards)} cards", file=sys.stderr)
    await running


def outcome(world):
    def of(kind):
        return [one for one in world.findings if one.kind == kind]

    completed = bool(of(COMPLETED)) and not any(one.failures for one in of(COMPLETED))
    within = len(world.cards) <= world.most_cards
    return {
        "completed": completed,
        "passed": completed and within and not any(one.failures for one in world.findings),
        "constraints_kept": sum(not (one.failures or one.fault) for one in of(KEPT)),
        "constraints": len(of(KEPT)),
        "wrong_effects": sum(len(one.failures) for one in of(WRONG)),
        "cards": len(world.cards),
        "most_cards": world.most_cards,
        "questions": len(world.questions),
        **world.tally,
        "ended_by": world.ended_by,
        "checks": [
            {"kind": one.kind, "name": one.name, "failures": one.failures} for one in world.findings
        ],
        "faults": [one.fault for one in world.findings if one.fault]
        + [line for line in world.log.lines if "Traceback" in line],
    }
