"""Playing one errand with the model that is judged, and saying what came of it."""

import asyncio
import contextlib
import sys
import tempfile
import time
import traceback
from pathlib import Path

from bench.errands import errand
from bench.errands.actor import Actor
from bench.errands.checks import COMPLETED, KEPT, WRONG
from bench.errands.judged import SCRIPTED
from bench.errands.world import World
from errandry.core.errors import ErrandryError
from tests.support.kits import lend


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
    if judged.spec != "local":
        return str(judged)
    from errandry.inference.local.files import installed

    return f"local ({installed().stem})"


def play(number, judged, bounds, keep=None):
    """A crash is this errand's fault, and the others go on. `keep` is a folder for its home."""
    began, one = time.monotonic(), errand(number)
    # Only the fuse ends an errand, and no browser is closed while a slow model thinks.
    settings = {"max_steps": 10**6, "max_spend": 10**6, "daily_spend": 10**6}
    settings |= {"browser_seconds": min(bounds.seconds, 86400), **judged.settings}
    with contextlib.ExitStack() as stack:
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        env, faults = judged.env, []
        if judged.spec == SCRIPTED:
            actor = stack.enter_context(contextlib.closing(Actor(one.parts)))
            env, faults = env | actor.env, actor.faults
        world = one.world(folder, env, bounds, settings)
        try:
            asyncio.run(_shown(world, number))
        except Exception:
            faults.append(traceback.format_exc())
    result = {"number": number, "title": one.title, **outcome(world)}
    result["faults"] += faults
    return result | {"seconds": round(time.monotonic() - began, 1)}


async def _shown(world, number):
    running = asyncio.create_task(world.run())
    while not (await asyncio.wait([running], timeout=60))[0]:
        calls = f"{world.model_calls()} model calls, " if world.host else ""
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
