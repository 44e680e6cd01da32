"""The commands for watches and triggers."""

from typing import Any, get_args

import click

from errandry.api.routines.hook_shapes import Hook, NewHook
from errandry.api.routines.shapes import RoutineView
from errandry.cli import routine_options as o
from errandry.cli.options import Listing
from errandry.cli.routine_screen import print_fields, print_routine
from errandry.cli.routine_verbs import add_routine, add_verbs, edit_routine
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import print_json, tell
from errandry.core.routines.conditions import Wanted
from errandry.core.routines.sources import Arrival, Web

_browser = click.option(
    "--browser/--no-browser",
    default=None,
    help="For price, stock or text: run the page's scripts first, in a browser.",
)


@click.group(cls=Listing)
def watch() -> None:
    """Watch a price, stock, a page, a JSON value, a feed or a command."""


@watch.command("add")
@click.argument("what", metavar="WHAT", type=click.Choice([*get_args(Web), "command"]))
@click.argument("target", metavar="URL|COMMAND")
@_browser
@o.values
@o.words
@o.how_often
@o.times
@o.title
@o.on_news
@o.runs
@o.chat
@with_session(works=True)
def add_watch(session: Session, what: str, target: str, as_json: bool, **options: Any) -> None:
    """Watch something, every hour unless told otherwise, and make the first check now.

    WHAT is price, stock, text, json, feed or command.
    """
    source = {"what": what, "command" if what == "command" else "url": target}
    add_routine(session, "watch", options | source, as_json)


@watch.command("edit")
@click.argument("routine", metavar="ID")
@click.option("--url", help="Another page.")
@click.option("--command", help="Another command.")
@_browser
@o.values
@o.words
@o.how_often
@o.times
@o.title
@o.on_news
@o.runs
@with_session(works=True)
def edit_watch(session: Session, routine: str, as_json: bool, **options: Any) -> None:
    """Change one. An empty value, as in --below '', clears."""
    edit_routine(session, "watch", routine, options, as_json)


@click.group(cls=Listing)
def trigger() -> None:
    """Act on new mail, a coming event, a new file or a webhook."""


@trigger.command("add")
@click.argument("what", metavar="WHAT", type=click.Choice([*get_args(Arrival), "webhook"]))
@click.argument("folder", required=False)
@o.arrivals
@o.words
@o.how_often
@o.times
@o.title
@o.on_news
@o.runs
@o.chat
@with_session(works=True)
def add_trigger(session: Session, what: str, as_json: bool, **options: Any) -> None:
    """Set up a trigger. What is there already is no news.

    WHAT is mail, event, calendar, webhook, or file with a FOLDER such as /shared/inbox.
    """
    if what == "webhook":
        _add_hook(session, options, as_json)
    else:
        add_routine(session, "trigger", options | {"what": what}, as_json)


@trigger.command("edit")
@click.argument("routine", metavar="ID")
@click.option("--folder", metavar="/shared/NAME", help="For file: another folder.")
@o.arrivals
@o.words
@o.how_often
@o.times
@o.title
@o.on_news
@o.runs
@with_session(works=True)
def edit_trigger(session: Session, routine: str, as_json: bool, **options: Any) -> None:
    """Change one. An empty value, as in --subject '', clears."""
    edit_routine(session, "trigger", routine, options, as_json)


@trigger.command()
@click.argument("routine", metavar="ID")
@with_session(works=True)
def secret(session: Session, routine: str, as_json: bool) -> None:
    """Give a webhook a new secret. The old one stops working at once."""
    hook = session.call("POST", path("/api/hooks/{}/secret", routine), Hook)
    _print_hook(session, hook, as_json)


def _add_hook(session: Session, options: o.Options, as_json: bool) -> None:
    fields = o.request_fields(options)
    check, condition = fields.pop("check"), fields.pop("condition")
    if check or condition != Wanted() or fields.keys() - set(NewHook.__struct_fields__):
        raise click.UsageError(
            "A webhook takes all that it is sent: it has no filter and no times."
        )
    hook = session.call("POST", "/api/hooks", Hook, NewHook(**fields))
    if not as_json:
        print_routine(session.call("GET", path("/api/routines/{}", hook.id), RoutineView))
    _print_hook(session, hook, as_json)


def _print_hook(session: Session, hook: Hook, as_json: bool) -> None:
    if as_json:
        print_json(hook)
        return
    where = "Path", f"{hook.path}, at the address of `errandry up`"
    if session.remote:
        where = "Address", session.remote.url.rstrip("/") + hook.path
    print_fields([where, ("Secret", hook.secret)])
    tell("The secret is shown only now. Sign with it as Standard Webhooks or GitHub does.")


add_verbs(watch, "watch")
add_verbs(trigger, "trigger")
