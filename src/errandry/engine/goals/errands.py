"""What the routines of a goal say and do. It is the one place where goals name any tool."""

from errandry.core.goals.events import Role
from errandry.core.goals.goal import Goal
from errandry.core.plurals import counted

REVIEW = (
    "Review the goal above. If it has no plan, make one that keeps to its constraints, and record"
    " it with goal_plan. If it has one, hold it against the progress and the results of its steps,"
    " and record a new version only if it no longer fits. Record with goal_progress what the owner"
    " has really achieved, if you find any; planning is not progress. For work that should be done"
    " apart or later, use goal_step. Then tell the owner in a few lines what is new."
)
REPLAN = (
    "The owner's calendar has changed, as shown above. If the plan of the goal no longer fits,"
    " record a new version with goal_plan, with the change as its reason, and tell the owner in a"
    " few lines. If it still fits, change nothing."
)
JUST_SET = "The goal has just been set."
JUST_AMENDED = "The owner has just changed the goal's aim or its constraints."
MAY_EDIT = (
    "The owner lets this goal add, change and delete its own calendar events. Read the calendar"
    " first, keep it in step with the plan, and leave all other events alone."
)
MAY_BE_PROGRESS = (
    "The owner is working towards a goal. If their words tell of progress, record it with"
    " goal_progress, or they may be reminded for nothing. goal_show says what the goals are."
)

HEARING = ("goal_progress", "goal_show")
TOOLS: dict[Role, tuple[str, ...]] = {
    "review": ("goal_plan", "goal_progress", "goal_step", "goal_end"),
    "calendar": ("goal_plan", "goal_step"),
    "step": ("goal_progress",),
}
CALENDAR_PROBE = "calendar_changes"
CALENDAR_READING = ("calendar_agenda", "calendar_free")

# These show what is planned or was said before, often by the goal itself, and not what was done.
NO_PROOF = (
    *CALENDAR_READING, "calendar_list", "calendar_read", "calendar_create", "calendar_change",
    "calendar_delete", "goal_show", "routine_list", "read_result",
)  # fmt: skip


def title(role: Role, aim: str) -> str:
    return f"{'Review' if role == 'review' else 'Replan'}: {aim}"


def silence(goal: Goal) -> str:
    days = counted(goal.silent_days, "day")
    return (
        f"No progress for {days} on your goal: {goal.aim.text}\nTell me what you have done, or use"
        f" `errandry goal progress {goal.id} TEXT`."
    )
