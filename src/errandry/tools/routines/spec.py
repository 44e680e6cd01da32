"""Declarations for the tools that set up reminders, schedules, watches and triggers."""

from typing import Any

from errandry.core.errors import InvalidInput
from errandry.core.quoting import one_line
from errandry.core.routines.events import Terms
from errandry.core.routines.sources import Source
from errandry.core.routines.terms import usual_title
from errandry.core.tool import Action, Effect, InHost, Tool
from errandry.tools.routines import arguments as a

_HERE = "errandry.tools.routines"
_ADD = InHost(f"{_HERE}.host:add", preview=f"{_HERE}.worker:preview_new")

_REMIND = r"\bremind (me|us)\b|\b(a|set) reminder|(n't|not) let me forget|напомни|напоминай|提醒"
_PERIOD = r"(morning|afternoon|evening|night|\w*day|week(end)?|month|year|hour|minute)s?\b"
_SCHEDULE = (
    rf"\b(every|each) (\w+ )?{_PERIOD}|\b(hourly|daily|nightly|weekly|monthly)(?= at| on|[.,;]|$)"
    r"|\bon (\w+days|weekends)\b|\bweekdays at\b|\bon a schedule\b"
    r"|\bкажд\w+ (\w+ )?(утр|день|дн|вечер|недел|месяц|час|мин"
    r"|понед|втор|сред|четв|пятн|субб|воскр)"
    r"|\bеже(дневно|недельно|месячно)|\bпо (утрам|вечерам|будням|расписанию)"
    r"|每(天|日|早|晚|周|个?星期|个?月|个?小时|隔)|定时"
)
_TELL_ME = (
    r"\b((tell|alert|notify|ping|warn) me|let me know) (when|if|once|as soon)"
    r"|(сообщи|скажи|уведоми|дай знать)(те)?( мне)?,? (когда|если|как только)"
    r"|(时|的时候|就|了)[，,]?(告诉|通知)我"
)
_WATCH = (
    r"\b(watch|monitor)\b|\btrack\b.{0,40}\b(price|stock)|\bkeep an eye on|\bback in stock"
    r"|\b(по)?следи|отслежива|монитор(ь|ить)|监控|监视|盯着|留意|降价"
)
_ARRIVES = r"(mail|message from|file|invoice|meeting|event)"
_TRIGGER = (
    rf"\b(when(ever)?|each time|every time|as soon as)\b.{{0,50}}({_ARRIVES}|\bwrites\b)"
    r"|\bbefore (each|every|my) (\w+ )?(meetings?|events?|calls?|appointments?)"
    r"|(когда|как только|если).{0,40}(письм|файл|напишет)|перед каждой встреч"
    r"|收到.{0,20}邮件.{0,6}[时就]|新(邮件|文件).{0,6}[时就]|每[次个]会议"
)
_EXISTING = (
    r"\b(reminders|watches|triggers|schedules)\b|\b(my|the|that|this) (\w+ ){0,2}"
    r"(reminder|watch|trigger|briefing)\b|\b(stop|pause|resume) (remind|watch|monitor|the|that)"
    r"|\bare you watching|напоминани|(перестань|хватит|прекрати) (следить|напоминать)"
    r"|(取消|暂停|停止|恢复|哪些|我的).{0,10}(提醒|监控|定时)"
)


def summary(terms: Terms) -> str:
    plain = terms.kind == "schedule" and not terms.errand
    title = one_line(terms.title, 100) or usual_title(terms)
    return f"Set up a {'reminder' if plain else terms.kind}: {title}"


def _describe_new(args: a.New) -> Action:
    terms = args.terms()
    source = Source.of(terms.probe)
    urls = (source.url,) if source and source.url else ()
    runs = bool(terms.errand) or (source is not None and source.what == "command")
    return Action(summary(terms), urls, needs=args.needs(), runs=runs)


def _describe_change(args: a.Change) -> Action:
    if args.action == "change" and not args.changes:
        raise InvalidInput("Give what is to change: when, until, title, or a bound.")
    given = {name: str(getattr(args, name)) for name in args.__struct_fields__[2:]}
    stretches = args.action == "resume" or (args.changes and args.action != "end")
    return Action(
        f"{args.action.capitalize()} the routine {args.id[:40]}",
        content=tuple((name.capitalize(), value) for name, value in given.items() if value),
        steers=a.bare_id(args.id) * stretches,
    )


TOOLS: tuple[Tool[Any], ...] = (
    Tool(
        name="remind",
        description="Set a reminder: send the owner a message at a later time, once or repeating.",
        args=a.Remind,
        effect=Effect.OWN,
        describe=_describe_new,
        work=_ADD,
        cue=_REMIND,
    ),
    Tool(
        name="schedule_errand",
        description="Schedule an errand for you to do later or regularly, such as a briefing every "
        "morning or a weekly report. Its answer is sent to the owner. Name the sites and addresses "
        "that it will need, so that the owner is asked only once.",
        args=a.Schedule,
        effect=Effect.OWN,
        describe=_describe_new,
        work=_ADD,
        cue=_SCHEDULE,
    ),
    Tool(
        name="watch_page",
        description="Watch, monitor or track a URL for days: a price, stock, the text of a page, a "
        "JSON value or a news feed. Alerts the owner when it changes, or meets the condition. "
        "Checks every hour.",
        args=a.WatchPage,
        effect=Effect.VISIT,
        describe=_describe_new,
        work=_ADD,
        cue=f"{_WATCH}|{_TELL_ME}",
    ),
    Tool(
        name="watch_command",
        description="Watch or monitor what a shell command prints, and alert the owner when that "
        "changes or meets the condition. It has no /work: only the /shared and /folders it names.",
        args=a.WatchCommand,
        effect=Effect.OWN,
        describe=_describe_new,
        work=_ADD,
        cue=rf"({_WATCH}|{_TELL_ME}).{{0,80}}(command|output|script|disk|\blog|команд|命令|`)",
    ),
    Tool(
        name="trigger_add",
        description="Set a trigger: whenever new mail arrives, an event or meeting is about to "
        "start, the calendar changes or a file appears, notify the owner or do an errand.",
        args=a.Trigger,
        effect=Effect.OWN,
        describe=_describe_new,
        work=_ADD,
        cue=_TRIGGER,
    ),
    Tool(
        name="routine_list",
        description="List the reminders, schedules, watches and triggers that are set up, with "
        "their ids, next times and latest values.",
        args=a.Listing,
        effect=Effect.READ,
        describe=lambda _: Action("List the reminders, schedules, watches and triggers"),
        work=InHost(f"{_HERE}.host:listing"),
        cue=_EXISTING,
    ),
    Tool(
        name="routine_change",
        description="Change, move, pause, resume or end (stop, cancel, delete) a reminder, "
        "schedule, watch or trigger. Give only what changes; 'none' clears. For another errand or "
        "URL, end it and set up a new one.",
        args=a.Change,
        effect=Effect.OWN,
        describe=_describe_change,
        work=InHost(f"{_HERE}.host:change", preview=f"{_HERE}.worker:preview_change"),
        cue=_EXISTING,
    ),
)
