"""Errand 3: a list that minds what was told in other chats, and a reminder if it is still open."""

import asyncio
import re

import pytest

from errandry.api import shapes
from errandry.api.artifacts.shapes import Tick
from tests.support.inproc import Clock, hosted, later, run
from tests.support.web import Response, Site, call

RECIPE = (
    "<h1>Satay noodles</h1><ul><li>noodles</li><li>peanuts</li><li>limes</li><li>chicken</li></ul>"
)
WEEK = 7 * 86400


def shopping_list(messages):
    """It knows of the guests only what it has been shown."""
    shown = "\n".join(str(message["content"]) for message in messages)
    needed = re.findall(r"(?m)^\W*(noodles|peanuts|limes|chicken)$", messages[-1]["content"])
    banned = re.findall(r"allergic to (\w+)", shown) + ["chicken"] * ("is vegan" in shown)
    content = "\n".join(item for item in needed if item not in banned)
    return call("artifact_make", kind="checklist", title="Saturday's shopping", content=content)


def reminder(messages):
    file = re.search(r"/artifacts/\S+\.md", messages[-1]["content"])[0]
    return call(
        "remind", text="Shop for dinner", when="Friday 5pm", only_if=f"grep -qF '[ ]' {file}"
    )


@pytest.mark.parametrize("shopped", [False, True])
@pytest.mark.usefixtures("on_both")
def test_dinner_for_six(alone, model, servers, shopped):
    site = servers(Site())
    site.pages["/satay"] = Response(RECIPE, headers={"content-type": "text/html"})
    facts = ("Priya is allergic to peanuts.", "Tom is vegan.", "The car is due for a service.")
    model.script([call("remember", text=fact) for fact in facts], when="By the way")
    model.script(call("web_fetch", url=f"{site.url}/satay"), shopping_list, reminder, when="Dinner")

    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            host.operations.setup.allow(shapes.NewAddress(site.endpoint))
            await run(host, f"By the way: {' '.join(facts)}", chat="friends")
            await later(host, clock, 4 * WEEK)
            view = await run(
                host,
                f"Dinner for six on Saturday from this recipe: {site.url}/satay. Mind my friends'"
                " diets; remind me on Friday if I haven't shopped.",
                chat="main",
            )
            assert (view.state, host.ledger.task(view.id).card_count) == ("completed", 0)
            assert "service" not in str(model.messages)
            made = host.ledger.artifacts.get(view.artifacts[0].id)
            assert [item.text for item in made.items] == ["noodles", "limes"]

            for item in made.items[: 1 + shopped]:
                host.operations.artifacts.tick(made.id, item.key, Tick(True))
            (routine,), calls = host.ledger.routines.all(), len(model.requests)
            await later(host, clock, routine.next_slot - clock() + 1)
            told = [one.words for one in host.ledger.notices.all() if one.topic == "reminder"]
            assert ["Shop for dinner" in str(words) for words in told] == [True] * (not shopped)
            assert "could not" not in str(told)
            assert len(model.requests) == calls

    asyncio.run(main())
