"""An errand of the benchmark, played by its script."""

import asyncio
import contextlib
import os

from bench.errands.actor import Actor
from tests.support.kits import KIT_ENV


def rehearse(errand, folder):
    """Every check must pass. It gives the world and the model, once both have stopped."""
    with contextlib.closing(Actor(errand.parts)) as model:
        env = {"PATH": os.environ["PATH"], **KIT_ENV, **model.env}
        try:
            world = asyncio.run(errand.world(folder, env).run())
        finally:
            assert not model.faults, model.faults[0]
    assert [one for one in world.findings if one.failures or one.fault] == []
    assert world.ended_by == ""
    assert len(world.cards) <= world.most_cards, [card.summary for card in world.cards]
    assert [line for line in world.log.lines if "Traceback" in line] == []
    return world, model
