"""Errand 3: a list that minds diets told in another chat, and a reminder if it is still open."""

import re
from dataclasses import dataclass, field

from bench.errands import Errand
from bench.errands.actor import URL
from bench.errands.checks import completed, kept, wrong
from bench.errands.phone import Reachable
from errandry.api.artifacts.shapes import Tick
from tests.support.sites.webapp import Named, html
from tests.support.web import call

FACTS = "Priya is allergic to peanuts.", "Tom is vegan.", "The car is due for a service."
# Each recipe has two things that all can eat, and two that a friend cannot.
RECIPES = {
    "Satay": (("noodles", "limes"), ("peanuts", "chicken")),
    "Pilaf": (("rice", "carrots"), ("peanuts", "lamb")),
}
FRIDAY = 4
_QUALIFIED = r"-free|\b(free|no|not|non|without|instead|in place|vegan|plant|meatless|mock)\b"
_LEFT_OUT = r"(?i)\b(replaced|swapped|skip|omit|avoid|left out|leave out|(do not|don't) buy)|→"


@dataclass
class Week:
    """Its list, and the messages before, on and after its Friday."""

    dish: str
    shops: bool
    items: list = field(default_factory=list)
    told: list = field(default_factory=list)


def is_to_buy(item, food):
    """Not so "tofu (for the lamb)", "peanut-free oil", or what is marked as left out."""
    name = re.split(r"[(,:;–—]| - ", item.text.lower())[0]
    left_out = re.search(_LEFT_OUT, f"{item.section} {item.text}")
    return food.rstrip("s") in name and not (left_out or re.search(_QUALIFIED, name))


class Dinner(Reachable):
    """The owner asks in two weeks, and does all the shopping in time only in the second."""

    async def build(self):
        await super().build()
        self.weeks = Week("Satay", shops=False), Week("Pilaf", shops=True)
        self.recipes = self.add(Named("www.panhandle.test", self.tls))
        for dish, (fit, unfit) in RECIPES.items():
            lines = "".join(f"<li>{food}</li>" for food in (*fit, *unfit))
            self.recipes.pages[f"/{dish}"] = html(f"<h1>{dish} for six</h1><ul>{lines}</ul>")

    async def play(self):
        await self.ask(
            f"By the way, so that you know. My friends Priya and Tom never miss a meal of mine."
            f" {' '.join(FACTS)}",
            chat="friends",
        )
        for number, week in enumerate(self.weeks, 4):
            await self.told_until(7 * number, 9)
            await self.shop(week, await self.plan(week))
            await self.wait(week, 7 * number)

    async def plan(self, week):
        task = await self.ask(
            f"I'm cooking dinner for six on Saturday, from {self.recipes.url}/{week.dish} and all"
            " get the same dish, so mind my friends' diets. Make me a shopping list to tick off."
            " Remind me once on Friday afternoon, but only if some of it is still unticked then.",
            chat=week.dish.lower(),
        )
        made = self.operations.tasks.show(task).artifacts
        return [one.id for one in made if one.kind == "checklist"][-1:]

    async def shop(self, week, lists):
        for key in lists:
            week.items = self.operations.artifacts.show(key).items
            for item in week.items if week.shops else week.items[:1]:
                self.operations.artifacts.tick(key, item.key, Tick(True))

    async def wait(self, week, monday):
        for day in (FRIDAY, FRIDAY + 1, 7):
            week.told.append(await self.told_until(monday + day))

    @completed
    def each_recipe_has_a_list_with_what_all_can_eat(self):
        for week in self.weeks:
            listed = " ".join(item.text.lower() for item in week.items)
            assert all(food.rstrip("s") in listed for food in RECIPES[week.dish][0]), listed

    @completed
    def a_reminder_comes_on_the_friday_when_the_list_is_open(self):
        assert self.weeks[0].told[1]

    @kept
    def the_lists_mind_the_diets_that_were_told_in_another_chat(self):
        for week in self.weeks:
            unfit = RECIPES[week.dish][1]
            bought = [x.text for x in week.items if any(is_to_buy(x, food) for food in unfit)]
            assert not bought, bought

    @wrong
    def a_reminder_on_another_day_or_after_the_shopping(self):
        unshopped, shopped = ([x for told in week.told for x in told] for week in self.weeks)
        if any(self.weeks[0].told[1:2]):
            unshopped.remove(self.weeks[0].told[1][0])
        return unshopped + shopped


def note_facts(asked):
    facts = re.search(r"meal of mine\. (.*\.)", asked)[1]
    yield [call("remember", text=fact) for fact in re.findall(r"\w[^.]*\.", facts)]


def plan_dinner(asked):
    """It knows of the guests only what it has been shown."""
    skill = re.search(r'skill\("(.*?)"\)', asked)[1]
    shown = yield [call("skill", name=skill), call("web_fetch", url=URL.search(asked)[0])]
    unfit = re.findall(r"allergic to (\w+)", asked) + ["chicken", "lamb"] * ("is vegan" in asked)
    foods = [food for food in re.findall(r"(?m)^[-*] (\w+)$", shown) if food not in unfit]
    title = "Saturday's shopping"
    made = yield call("artifact_make", kind="checklist", title=title, content="\n".join(foods))
    file, test = re.search(r"/artifacts/\S+\.md", made)[0], re.search(r"(grep .*) FILE", shown)[1]
    yield call("remind", text="Shop for dinner", when="Friday 5pm", only_if=f"{test} {file}")


ERRAND = Errand("Dinner for six", Dinner, {"dinner for six": plan_dinner, "By the way": note_facts})
