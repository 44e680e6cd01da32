"""The options that reminders, schedules, watches and triggers share, and the request they make."""

from typing import Any

import click
from msgspec import Struct

from errandry.cli.options import dollars, together
from errandry.core.errors import InvalidInput
from errandry.core.limits import Limits, Money
from errandry.core.routines.allowances import Allowances
from errandry.core.routines.conditions import Wanted
from errandry.core.routines.sources import Source

Options = dict[str, Any]


chat = click.option(
    "--chat", metavar="NAME", default="main", show_default=True, help="The chat that it speaks in."
)
title = click.option("--title", help="What to call it.")
on_news = click.option(
    "--errand", metavar="TEXT", help="What the agent does on news. Without, you are just told."
)
how_often = click.option("--when", help='How often it checks, such as "every 2 hours".')
times = together(
    click.option("--start", metavar="WHEN", help="Not before this day or time."),
    click.option("--end", metavar="WHEN", help='A day, a length such as "7 days", or never.'),
    click.option("--tz", "zone", metavar="ZONE", help="The time zone. By default, your own."),
)
slots = together(
    click.option("--only-if", metavar="COMMAND", help="Act only when this command exits with 0."),
    click.option(
        "--missed",
        type=click.Choice(["once", "skip"]),
        help="If Errandry was not running: act once, late (the default), or skip it.",
    ),
)
words = together(
    click.option("--contains", metavar="TEXT", help="It is news only if it has these words."),
    click.option("--lacks", metavar="TEXT", help="It is news only if it does not."),
)
values = together(
    click.option("--near", metavar="WORDS", help="For text: watch only the part beside these."),
    click.option("--path", help="For json: which value, such as items.0.price."),
    click.option("--below", metavar="AMOUNT", help="Such as 600, '$600' or '600 EUR'."),
    click.option("--above", metavar="AMOUNT", help="The same, the other way."),
    click.option("--percent", metavar="N", help="How far a number must move to be news."),
    click.option("--equals", metavar="TEXT", help="It is news when it is just this."),
)
arrivals = together(
    click.option("--account", metavar="NAME", help="Which account, if there are several."),
    click.option("--from", "sender", metavar="TEXT", help="For mail: only from this sender."),
    click.option("--subject", metavar="TEXT", help="For mail: only with this in the subject."),
    click.option("--words", metavar="TEXT", help="For event: only those with these words."),
    click.option("--minutes", type=int, metavar="N", help="For event: how long before it."),
    click.option("--days", type=int, metavar="N", help="For calendar: how far ahead to look."),
    click.option("--pattern", metavar="GLOB", help="For file: only names like '*.pdf'."),
)
runs = together(
    click.option("--site", "sites", metavar="URL", multiple=True, help="Let it read this site."),
    click.option("--mail-to", metavar="ADDRESS", multiple=True, help="Let it mail this address."),
    click.option("--edit-calendar", is_flag=True, help="Let it add and change events."),
    click.option("--mail-account", metavar="NAME", help="For --mail-to, if there are several."),
    click.option("--calendar-account", metavar="NAME", help="The same for --edit-calendar."),
    click.option("--read-only", is_flag=True, help="Send and change nothing outside."),
    click.option("--no-pay", is_flag=True, help="Pay for nothing."),
    click.option("--max-total", metavar="'120 USD'", help="The most that all its runs may pay."),
    click.option(
        "--daily-steps", type=click.IntRange(1), metavar="N", help="Model calls a day (200)."
    ),
    click.option("--daily-spend", type=dollars, metavar="USD", help="Their cost a day (2)."),
)


def check_filled(options: Options) -> None:
    """In a new one, an empty value is most likely a shell variable that was not set."""
    for name in (*Wanted.__struct_fields__, *Source.__struct_fields__, "only_if", "end"):
        if isinstance(value := options.get(name), str) and not value.strip():
            raise InvalidInput(f"`{name}` is empty. Give it a value.")


def request_fields(options: Options) -> Options:
    """The fields of an Edit or a NewRoutine, from the options that were given."""
    given = {name: value for name, value in options.items() if value is not None}

    def take(kind: type[Struct]) -> Options:
        return {name: given.pop(name) for name in kind.__struct_fields__ if name in given}

    if (command := given.pop("only_if", None)) is not None:
        given |= {"what": "command", "command": command}
    for account, leave in (("mail_account", "mail_to"), ("calendar_account", "edit_calendar")):
        if given.get(account) and not given.get(leave):
            raise InvalidInput(f"`{account}` is only for `{leave}`. Give both, or neither.")
    if (cap := given.pop("max_total", None)) is not None:
        given["max_total"] = Money.parse(cap)
    source = take(Source)
    parts = {
        "check": Source(**source) if source else None,
        "condition": Wanted(**take(Wanted)),
        "limits": Limits(**take(Limits)),
        "allow": Allowances(**take(Allowances)),
    }
    return parts | given
