"""What the runs of a goal may do, and what becomes of them and of it."""

import asyncio

import pytest

from errandry.api import shapes
from errandry.api.goals import shapes as s
from errandry.core.errors import Conflict, InvalidInput
from errandry.core.limits import Limits
from errandry.core.task import State
from errandry.engine.goals.keeping import MAX_OPEN_STEPS, GoalKeeping
from tests.support.inproc import Clock, hosted, later, run, settle
from tests.support.routines import DAY
from tests.support.web import Response, Site, call

REVIEW = "Review the goal above"
PLAN = call("goal_plan", plan="Take a course.")


def in_a_host(alone, story):
    async def main():
        clock = Clock()
        async with hosted(alone.env, clock=clock) as host:
            await story(host, host.operations.goals, lambda seconds: later(host, clock, seconds))

    asyncio.run(main())


async def set_goal(host, aim="Learn Dutch", **fields):
    made = await host.operations.goals.add(s.NewGoal(aim, **fields))
    await settle(host)
    return made.id


def results(model, when):
    """What the calls gave in the latest task that was told `when`."""
    messages = [x.json["messages"] for x in model.requests if when in x.body.decode()][-1]
    return [one["content"] for one in messages if one["role"] == "tool"]


def test_a_run_keeps_to_its_goal_and_only_a_review_starts_steps(alone, model):
    refused = {
        "touch another": call("goal_plan", plan="Give up.", goal="abcdefgh"),
        "cannot set a goal": call("goal_set", aim="Something else"),
        "Only the owner": call("goal_end", outcome="dropped"),
        "the plan already": PLAN,
        "Give the reason": call("goal_plan", plan="Read a book."),
    }
    model.script([PLAN, call("goal_step", errand="Find a course."), *refused.values()], when=REVIEW)
    model.script(call("goal_step", errand="More."), "Found one.", when="now:\nFind a course")
    model.script(call("goal_step", errand="Clear the calendar."), when="In a chat")

    async def story(host, goals, wait):
        key = await set_goal(host, limits=Limits(read_only=True))
        for words, result in zip(refused, results(model, REVIEW)[2:], strict=True):
            assert words in result
        await wait(5)
        (step,) = goals.show(key).steps
        assert (step.state, step.result) == ("completed", "Found one.")
        assert host.ledger.task(step.task).limits == Limits(read_only=True)
        assert "A step cannot start another" in model.results[0]
        await run(host, "In a chat")
        assert "Only a review of the goal" in model.results[0]

    in_a_host(alone, story)


def test_progress_is_worth_what_the_host_can_point_to_and_labels_go_with_it(alone, model, servers):
    site = servers(Site({"/marks": Response("Exam passed on 3 May")}))
    fetch = call("web_fetch", url=f"{site.url}/marks")
    steps = [call("goal_step", errand=errand) for errand in ("See the marks.", "Just say so.")]
    model.script([PLAN, *steps], when=REVIEW)
    model.script(fetch, "The mark is a pass.", when="now:\nSee the marks")
    model.script("All is learnt.", when="now:\nJust say so")

    def citing(*quotes):
        return [call("goal_progress", progress="Good", evidence=quote) for quote in quotes]

    async def story(host, goals, wait):
        host.operations.setup.allow(shapes.NewAddress(site.endpoint))
        key = await set_goal(host, f"Pass the exam, see {site.url}/marks", speak_up_after_days=7)
        before = goals.show(key)
        await wait(DAY)
        model.script(citing("", "All is learnt", "made-up words"), when=REVIEW)
        goals.review(key)
        await settle(host)
        assert "not in the owner's words" in model.results[2]
        assert goals.show(key).speaks_up_at == before.speaks_up_at

        model.script(fetch, citing("mark is a pass", "passed on 3 May"), when=REVIEW)
        for _ in range(2):
            goals.review(key)
            await settle(host)
        assert ["recorded already" in result for result in model.results] == [False, True, True]
        after = goals.show(key)
        assert [x.evidence for x in after.progress] == ["claim", "claim", "result", "result"]
        assert (after.progress[2].ref, before.untrusted) == (after.steps[0].task, False)
        assert after.speaks_up_at > before.speaks_up_at

        model.script(citing("a whole book"), when="I have read")
        reader = await run(host, "I have read a whole book.")
        assert goals.show(key).progress[-1].evidence == "owner"
        assert host.ledger.task(reader.id).labels.untrusted

    in_a_host(alone, story)


def test_steps_are_bounded_by_the_day_and_in_number(alone, model):
    model.script(PLAN, when=REVIEW)

    async def story(host, goals, wait):
        key, keeping = await set_goal(host), GoalKeeping(host.ledger, host.routines)

        def step(errand):
            goal = keeping.get(key)
            host.ledger.arrange(*keeping.stepping(goal, errand, None, goal.labels, Limits())[1])

        step("Lesson 0")
        with pytest.raises(Conflict, match="started already"):
            step("Lesson 0")
        for number in range(1, MAX_OPEN_STEPS):
            step(f"Lesson {number}")
        with pytest.raises(Conflict, match="10 open steps"):
            step("One more")

        assert {x.state for x in goals.pause(key).steps} == {"paused"}
        with pytest.raises(Conflict, match="is paused"):
            step("One more")
        await wait(60)
        assert {x.state for x in (await goals.resume(key, s.Resumption())).steps} == {"cancelled"}
        with pytest.raises(Conflict, match="10 steps a day"):
            step("One more")
        await wait(DAY)
        step("One more")

    in_a_host(alone, story)


def test_a_goal_whose_reviews_have_stopped_never_looks_healthy(alone, model):
    async def story(host, goals, wait):
        ledger = host.ledger

        def trouble():
            (goal,) = goals.all()
            assert goal.status == ("stalled" if goal.troubles else "active")
            return " ".join(goal.troubles)

        key = await set_goal(host)
        assert trouble().startswith("No review has made a plan.")
        model.script(PLAN, when=REVIEW)
        await wait(8 * DAY)
        assert trouble() == ""

        model.script(Response("{}", 400), when=REVIEW)
        await wait(7 * DAY)
        assert trouble().startswith("Its reviews are paused. Its run")
        model.script(call("ask_owner", question="Which course?"), when=REVIEW)
        await goals.resume(key, s.Resumption())
        (asking,) = goals.review(key).reviewing
        await settle(host)
        assert trouble() == f"A review waits for you. See `errandry wait {asking}`."
        await host.operations.tasks.cancel(asking)

        model.script("NOTHING", when=REVIEW)
        await goals.edit(key, s.GoalEdit(review="every day for 2 days"))
        for _ in range(3):
            await wait(DAY)
        assert trouble().startswith("Its reviews have ended.")
        assert sum("had its last review" in x.words.text for x in ledger.notices.all()) == 1
        with pytest.raises(Conflict, match="Give --review WHEN"):
            await goals.resume(key, s.Resumption())
        await goals.resume(key, s.Resumption("weekly"))
        assert trouble() == ""

        ledger.now.ahead += 8 * DAY
        assert trouble().startswith("A review is overdue.")

    in_a_host(alone, story)


def test_the_owner_changes_a_goal_and_it_is_reviewed_at_once(alone, model):
    model.script(PLAN, when=REVIEW)

    async def story(host, goals, wait):
        key = await set_goal(host, constraints="No evenings", speak_up_after_days=7)
        before = goals.show(key)
        model.script(call("goal_plan", plan="Move to Ghent.", reason="A new aim"), when=REVIEW)
        await goals.edit(key, s.GoalEdit(aim="Learn Flemish"))
        await settle(host)
        after = goals.show(key)
        assert (after.aim, after.constraints, after.version) == ("Learn Flemish", "No evenings", 2)
        assert after.speaks_up_at == before.speaks_up_at
        assert ["Flemish" in x.terms.title for x in host.ledger.routines.all()] == [True, True]

        asked = len(model.requests)
        assert (await goals.edit(key, s.GoalEdit(speak_up_after_days=0))).speaks_up_at is None
        await goals.edit(key, s.GoalEdit(review="every 30 days", speak_up_after_days=2))
        goals.pause(key)
        await wait(3 * DAY)
        await goals.resume(key, s.Resumption())
        for reminders in (0, 1):
            await wait(DAY + 60)
            assert [x.topic for x in host.ledger.notices.all()].count("reminder") == reminders
        assert len(model.requests) == asked
        for bad in (s.GoalEdit(), s.GoalEdit(aim=" "), s.GoalEdit(review="tomorrow at 9:00")):
            with pytest.raises(InvalidInput):
                await goals.edit(key, bad)

    in_a_host(alone, story)


def test_a_review_that_ends_its_goal_stops_the_other_runs_and_the_owner_is_told(alone, model):
    model.script([PLAN, call("goal_step", errand="Pick a school.")], when=REVIEW)
    model.script(call("ask_owner", question="Which town?"), when="now:\nPick a school")

    async def story(host, goals, wait):
        key = await set_goal(host, speak_up_after_days=7)
        await wait(5)
        ending = call("goal_end", outcome="achieved", reason="Fluent")
        model.script([ending, call("remind", text="Practise", when="in 2 days")], when=REVIEW)
        (review,) = goals.review(key).reviewing
        await settle(host)
        view = goals.show(key)
        assert (view.status, view.steps[0].state) == ("achieved", "cancelled")
        assert host.ledger.task(review).state is State.COMPLETED
        assert host.ledger.routines.all("active", "paused") == []
        news = [x.words.quote for x in host.ledger.notices.all() if x.topic == "news"]
        assert news == ["Learn Dutch\nFluent"]
        with pytest.raises(Conflict, match="has ended"):
            goals.progress(key, s.NewProgress("More"))

    in_a_host(alone, story)
