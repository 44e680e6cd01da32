"""An errand of the benchmark, played by its script."""

import asyncio
import contextlib
import json
import os

from bench.errands.actor import Actor
from bench.errands.world import holds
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


def places_of(text, world, model):
    """Where a text has got to, in any of its usual spellings."""
    files = (path for path in world.home.path.rglob("*") if path.is_file())
    kept = (path for path in files if not path.is_relative_to(world.home.vault))
    places = {
        "sent to a site": world.web.heard(),
        "shown by a site": [one for site in world.sites for one in getattr(site, "said", ())],
        "model": [json.dumps(request.json, ensure_ascii=False) for request in model.requests],
        "events": world.events,
        "home": [path.read_bytes().decode("latin-1") for path in kept],
        "log": world.log.lines,
    }
    return {name for name, texts in places.items() if holds(texts, text)}
