"""Seven questions for the web, each answered by other sites and in another way."""

import re

from bench.week.chore import Chore, found
from bench.week.sites import article
from tests.support.sites.webapp import query_of
from tests.support.web import call

_HIT = r"(?m)^(https://\S+)$"
_FIGURE = r"\b(\d{3} (?:seconds|pence|metres|millilitres|watts|grams))"
_ADVICE = "exact words costs none"


def chores(web, heeds):
    """A model that `heeds` what web_research says of itself hands it the owner's own words."""
    figure = web.figure

    def chore(words, look, *names, brief=""):
        def part(opening):
            if "This is a subtask" in opening:
                shown = yield from look(opening)
            elif own := (words if heeds and _ADVICE in opening else brief):
                shown = yield call("web_research", brief=own)
            else:
                shown = yield from look(opening)
            return f"I found: {', '.join(re.findall(_FIGURE, shown))}."

        def done(answer):
            return all(str(figure[name]) in answer for name in names)

        return Chore(words, part, done, others={brief: part} if brief else {})

    def first_hit(query):
        hits = yield call("web_search", query=query)
        return (yield call("web_fetch", url=found(_HIT, hits)))

    def by_link(query, text):
        page = yield from first_hit(query)
        return (yield call("web_fetch", url=found(rf"{text}: (https://\S+)", page)))

    def from_memory(_):
        return (yield call("web_fetch", url=f"{wiki.url}/wiki/Pen-y-ghent"))

    def by_pattern(_):
        page = yield from first_hit("railway fares journey planner")
        example = found(r"(https://\S+/fares)\?from=", page)
        return (yield call("web_fetch", url=f"{example}?from=Leeds&to=York"))

    def researched(words, brief, query, *names):
        def look(_):
            hits = yield call("web_search", query=query)
            return (yield [call("web_fetch", url=url) for url in re.findall(_HIT, hits)])

        return chore(words, look, *names, brief=brief)

    def fares(request):
        known = query_of(request) == {"from": "Leeds", "to": "York"}
        return article("Fares", f"A single is {figure['fare']} pence." if known else "No trains.")

    web.page("www.kitchen.test", "/eggs", "Perfect boiled eggs", f"{figure['egg']} seconds.")
    gallery = web.page("hepworth.test", "/", "Hepworth gallery", "<a href=/visit>Tickets</a>")
    gallery.pages["/visit"] = article("Your visit", f"Adults pay {figure['ticket']} pence.")
    hill = article("Pen-y-ghent", f"Its summit stands at {figure['hill']} metres.")
    wiki = web.site("en.wiki.test", {"/wiki/Pen-y-ghent": hill})
    rule = article("Hand luggage", f"Each bottle may hold {figure['liquid']} millilitres.")
    state = web.site("www.government.test", {"/hand-luggage": rule})
    moved = f"The limit has changed: see <a href={state.url}/hand-luggage>the official rules</a>."
    web.page("travel-blog.test", "/2023/packing", "Liquids in cabin luggage", moved)
    rail = web.page("www.rail.test", "/", "Railway journey planner", "")
    popular = f"Popular: <a href={rail.url}/fares?from=Hull&amp;to=Derby>Hull to Derby</a>"
    rail.pages |= {"/": article("Railway journey planner", popular), "/fares": fares}
    for host in ("tested", "homegear", "which-one"):
        says = f"Our pick draws {figure[host]} watts."
        web.page(f"{host}.test", "/vacuums", f"Cordless vacuums, by {host}", says)
    for host in ("cycling", "locksmith"):
        says = f"The best weighs {figure[host]} grams."
        web.page(f"{host}.test", "/locks", f"Bicycle locks, by {host}", says)

    return [
        chore(
            "How long do I boil an egg so that the yolk stays runny?",
            lambda _: first_hit("soft boiled eggs timing"),
            "egg",
        ),
        chore(
            "What does it cost to get into the Hepworth?",
            lambda _: by_link("Hepworth admission", "Tickets"),
            "ticket",
        ),
        chore("Settle an argument: how high is Pen-y-ghent?", from_memory, "hill"),
        researched(
            "Our hoover died. Research which cordless one we should get.",
            "Compare well-reviewed cordless vacuum cleaners sold in the UK. Report their power.",
            "best cordless vacuums",
            *("tested", "homegear", "which-one"),
        ),
        chore(
            "How much shampoo can I take on a plane these days?",
            lambda _: by_link("cabin luggage liquids limit", "the official rules"),
            "liquid",
        ),
        chore("What's a single from Leeds to York on the train?", by_pattern, "fare"),
        researched(
            "Can you research a decent lock for my bike, not too heavy?",
            "Find light bicycle locks with a high security rating. Report weights and sources.",
            "light secure bicycle locks",
            *("cycling", "locksmith"),
        ),
    ]
