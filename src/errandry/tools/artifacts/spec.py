"""Declarations for the tools that make and show artifacts."""

from typing import Any

from errandry.core.artifacts.drafts import KIND_WORDS
from errandry.core.errors import InvalidInput
from errandry.core.places import folders_named_in, folders_of, place
from errandry.core.quoting import named
from errandry.core.tool import Action, Effect, InHost, Publishing, Tool
from errandry.tools.artifacts import arguments as a
from errandry.tools.artifacts.dashboard import declaration as dashboard
from errandry.tools.artifacts.events import declaration as events

_HERE = "errandry.tools.artifacts"
_LIST = r"\b(check|shopping|packing|grocery|to-?do) ?lists?\b|чек-?лист|список (покупок|дел)|清单"
_THING = (
    r"\b(artifacts?|itinerar(y|ies)|minutes (with|of|from|for)|into minutes|spreadsheets?|xlsx|docx"
    r"|word (doc\w*|file)|(a|as|to|into|in) (an? )?(pdf|excel|markdown)"
    r"|pdf (of|with|itinerary|report))\b"
    r"|\b(make|write|create|draft|build|prepare|update)\b.{0,30}"
    r"\b(document|report|web ?page|handout|plan|list|notes?)\b"
    r"|маршрут|протокол|таблиц|документ|行程|纪要|表格|文档"
)


def _describe_make(args: a.Make) -> Action:
    title = a.checked_title(args.title)
    if bool(args.content.strip()) == bool(args.path):
        raise InvalidInput("Give either its content, or the path of a file that holds it.")
    verb, source = "Revise" if args.artifact else "Make", f" from {place(args.path)}"
    summary = f"{verb} the {KIND_WORDS[args.kind]} {named(title, 80)}{source * bool(args.path)}"
    shown = folders_named_in(args.content) if args.kind in ("pdf", "word", "page") else []
    return Action(summary, folders=folders_of([args.path, *shown]))


def _describe_ticks(args: a.Ticks) -> Action:
    if not args.items:
        raise InvalidInput("Name the items.")
    items = ", ".join(args.items)[:200]
    return Action(f"{'Tick' if args.done else 'Untick'} in {args.artifact[:40]}: {items}")


TOOLS: tuple[Tool[Any], ...] = (
    Tool(
        name="artifact_make",
        description="Make a file for the owner to keep, or a new version of one: a Markdown note, "
        "a checklist that they tick, a PDF (itinerary, report), a Word document, an Excel "
        "spreadsheet, or a self-contained web page. It is checked, and shown in their app.",
        args=a.Make,
        effect=Effect.OWN,
        describe=_describe_make,
        work=Publishing(f"{_HERE}.worker:make", check=f"{_HERE}.worker:check"),
        cue=f"{_THING}|{_LIST}",
        timeout=120,
    ),
    Tool(
        name="artifact_show",
        description="Find or list the artifacts made earlier (documents, lists, dashboards): "
        "their ids and files, and which items of a checklist the owner has ticked.",
        args=a.Show,
        effect=Effect.READ,
        describe=lambda args: Action(f"Look for artifacts {args.artifact[:80]}".strip()),
        work=InHost(f"{_HERE}.host:show"),
        cue=rf"{_LIST}|\b(artifacts?|(my|the|that) (\w+ )?(list|itinerary|dashboard|minutes))\b",
    ),
    Tool(
        name="checklist_tick",
        description="Tick items of a checklist off as done, or untick them.",
        args=a.Ticks,
        effect=Effect.OWN,
        describe=_describe_ticks,
        work=InHost(f"{_HERE}.host:tick"),
        cue=r"\b(un)?tick\b|\b(check|cross|strike)\b.{0,40}\boff\b|вычеркни|отметь|勾",
    ),
    Tool(
        name="dashboard_schedule",
        description="Have a dashboard that reads a shared folder update itself regularly.",
        args=a.Renewals,
        effect=Effect.OWN,
        describe=lambda args: Action(
            f"Have dashboard {args.artifact[:40]} updated: {args.when[:80]}"
        ),
        work=InHost(f"{_HERE}.host:schedule", preview=f"{_HERE}.worker:preview_times"),
        cue=dashboard.CUE,
    ),
    *dashboard.TOOLS,
    *events.TOOLS,
)
