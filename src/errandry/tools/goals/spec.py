"""The tools for goals."""

from typing import Annotated

from msgspec import Meta, Struct

from errandry.core.goals.goal import ANY_GOAL, MAX_PLAN_CHARS, USUAL_REVIEW, Wish, within
from errandry.core.tool import Action, Effect, InHost, Need, Tool

_HERE = "errandry.tools.goals"
_GOAL = r"\bgoals?\b|目标|\bцел[ьию]\b"
_EDITS = ("calendar_create", "calendar_change", "calendar_delete")

Id = Annotated[str, Meta(description="Its id. Leave it out if only one can be meant")]


class Set(Struct, frozen=True, forbid_unknown_fields=True):
    aim: Annotated[str, Meta(description="What to reach, and by which date")]
    constraints: Annotated[str, Meta(description="What every plan must keep to")] = ""
    review: Annotated[str, Meta(description="Such as 'every Sunday 18:00'; by default weekly")] = ""
    speak_up_after_days: Annotated[
        int, Meta(description="Remind the owner after so many days without progress")
    ] = 0
    follow_calendar: Annotated[bool, Meta(description="Replan when the calendar changes")] = False
    edit_calendar: Annotated[bool, Meta(description="Keep the plan in the calendar")] = False
    account: Annotated[str, Meta(description="Which calendar account, if there are several")] = ""

    @property
    def wish(self) -> Wish:
        days, follows = self.speak_up_after_days, self.follow_calendar
        return Wish(self.aim, self.constraints, days, follows, self.account)

    @property
    def when(self) -> str:
        return self.review.strip() or USUAL_REVIEW


class Show(Struct, frozen=True, forbid_unknown_fields=True):
    goal: Annotated[str, Meta(description="Its id. Leave it out to list them")] = ""


class Plan(Struct, frozen=True, forbid_unknown_fields=True):
    plan: Annotated[str, Meta(description="The whole plan, not only what changes")]
    reason: Annotated[str, Meta(description="Why this version is needed")] = ""
    goal: Id = ""


class Progress(Struct, frozen=True, forbid_unknown_fields=True):
    progress: Annotated[str, Meta(description="What has been achieved")]
    evidence: Annotated[
        str, Meta(description="Words copied exactly from the owner or from a result")
    ] = ""
    goal: Id = ""


class Step(Struct, frozen=True, forbid_unknown_fields=True):
    errand: Annotated[str, Meta(description="What to do, complete in itself")]
    when: Annotated[str, Meta(description="Such as 'Friday 3pm'; by default now")] = ""
    goal: Id = ""


class End(Struct, frozen=True, forbid_unknown_fields=True):
    outcome: Annotated[str, Meta(description="achieved or dropped")]
    reason: str = ""
    goal: Id = ""


def _set(args: Set) -> Action:
    wish = args.wish
    content = {
        "Aim": wish.aim,
        "Constraints": wish.constraints,
        "Replans": "when the calendar changes" * wish.follow_calendar,
        "Speaks up": f"after {wish.silent_days} days without progress" * bool(wish.silent_days),
    }
    return Action(
        f"Set a goal{' that may edit the calendar' * args.edit_calendar}: {wish.aim[:100]}",
        content=tuple((label, text) for label, text in content.items() if text),
        needs=tuple(Need(x, Effect.UNDOABLE, account=args.account) for x in _EDITS)
        * args.edit_calendar,
        plans=True,
    )


def _plan(args: Plan) -> Action:
    steers = ANY_GOAL + args.goal.strip().removeprefix(ANY_GOAL)
    return Action("Record a plan", content=(("Plan", args.plan),), steers=steers)


def _step(args: Step) -> Action:
    errand = within("errand", args.errand, MAX_PLAN_CHARS)
    return Action(f"Start a step: {errand[:100]}", content=(("Errand", errand),), plans=True)


TOOLS = (
    Tool(
        "goal_set",
        "Set a goal that takes weeks or months. It is planned at once and reviewed from then on, by"
        " itself: make no plan, schedule or reminder for it.",
        Set,
        Effect.OWN,
        _set,
        InHost(f"{_HERE}.host:set_goal", preview=f"{_HERE}.worker:reviews"),
        cue=rf"{_GOAL}|\b(get|help|coach|train) me\b.{{0,80}}\b(weeks|months|year|by \w+)\b",
    ),
    Tool(
        "goal_show",
        "Show the owner's goals, or one with its plan, progress, steps and next review.",
        Show,
        Effect.READ,
        lambda args: Action(f"Show goal {args.goal[:20]}" if args.goal else "Show the goals"),
        InHost(f"{_HERE}.host:show"),
        cue=rf"{_GOAL}|\bmy (\w+ )?(plan|progress)\b",
    ),
    Tool(
        "goal_plan",
        "Record a new version of a goal's plan.",
        Plan,
        Effect.OWN,
        _plan,
        InHost(f"{_HERE}.host:plan"),
        cue=r"\breplan|\b(change|update|adjust)\b.{0,40}\bplan\b",
    ),
    Tool(
        "goal_progress",
        "Record progress that the owner has made towards a goal.",
        Progress,
        Effect.OWN,
        lambda args: Action(f"Record progress: {args.progress[:100]}"),
        InHost(f"{_HERE}.host:progress"),
        cue=rf"{_GOAL}|\bprogress\b",
    ),
    Tool(
        "goal_step",
        "Start a step of a goal: one errand that runs apart, now or later. Its result comes back to"
        " the goal.",
        Step,
        Effect.OWN,
        _step,
        InHost(f"{_HERE}.host:step", preview=f"{_HERE}.worker:step"),
    ),
    Tool(
        "goal_end",
        "End a goal for good, as achieved or dropped.",
        End,
        Effect.OWN,
        lambda args: Action(f"End a goal as {args.outcome[:20]}"),
        InHost(f"{_HERE}.host:end"),
        cue=r"\b(end|drop|give up|cancel|stop|reached|achieved|finished)\b.{0,60}\bgoal",
    ),
)
