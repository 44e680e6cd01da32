"""The commands that are the same for schedules, watches and triggers."""

from typing import Any

import click

from errandry.api.routines import shapes as s
from errandry.api.shapes import Status
from errandry.cli.follow import see_through
from errandry.cli.routine_options import Options, check_filled, request_fields
from errandry.cli.routine_screen import print_check, print_history, print_list, print_routine
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import print_json, tell
from errandry.core.errors import InvalidInput
from errandry.core.routines.events import Kind

_ID = click.argument("routine", metavar="ID")
_SHOWN_HISTORY = 20


def add_routine(session: Session, kind: Kind, options: Options, as_json: bool) -> None:
    check_filled(options)
    new = s.NewRoutine(kind=kind, **request_fields(options))
    view = session.call("POST", "/api/routines", s.RoutineView, new)
    print_json(view) if as_json else print_routine(view)


def edit_routine(
    session: Session, kind: Kind, routine: str, options: Options, as_json: bool
) -> None:
    edit, target = s.Edit(**request_fields(options)), path("/api/routines/{}", routine)
    _check_fit(session.call("GET", target, s.RoutineView), kind, options)
    view = session.call("PATCH", target, s.RoutineView, edit)
    print_json(view) if as_json else print_routine(view)
    _warn_if_down(session, view)


def add_verbs(group: click.Group, kind: Kind) -> None:
    @group.command("list")
    @click.option("--all", "ended", is_flag=True, help="Also those that have ended.")
    @with_session()
    def list_routines(session: Session, ended: bool, as_json: bool) -> None:
        """List them, with their state and their next time."""
        target = f"/api/routines?kind={kind}&ended={str(ended).lower()}"
        found = session.call("GET", target, list[s.RoutineView])
        print_json(found) if as_json else print_list(found, f"No {kind} is set up.")
        _warn_if_down(session, *found)

    for command in (show, pause, resume, run, remove):
        group.add_command(command)


@click.command()
@_ID
@click.option(
    "--last",
    metavar="N",
    type=click.IntRange(1, s.MAX_HISTORY),
    default=_SHOWN_HISTORY,
    show_default=True,
    help="How much of the history to show.",
)
@with_session()
def show(session: Session, routine: str, last: int, as_json: bool) -> None:
    """Show one, with its grants and its history."""
    target = path("/api/routines/{}", routine)
    view = session.call("GET", target, s.RoutineView)
    history = session.call("GET", f"{target}/history?limit={last}", s.History)
    if as_json:
        print_json({"routine": view, "history": history.entries})
    else:
        print_routine(view)
        print_history(history)
    _warn_if_down(session, view)


@click.command()
@_ID
@with_session()
def pause(session: Session, routine: str, as_json: bool) -> None:
    """Pause one."""
    _change_state(session, "POST", path("/api/routines/{}/pause", routine), as_json)


@click.command()
@_ID
@with_session()
def resume(session: Session, routine: str, as_json: bool) -> None:
    """Have a paused one go on."""
    _change_state(session, "POST", path("/api/routines/{}/resume", routine), as_json)


@click.command()
@_ID
@with_session()
def remove(session: Session, routine: str, as_json: bool) -> None:
    """End one, and its grants. Its history stays."""
    _change_state(session, "DELETE", path("/api/routines/{}", routine), as_json)


@click.command()
@_ID
@with_session(works=True)
def run(session: Session, routine: str, as_json: bool) -> None:
    """Run a schedule now, or have a watch or a trigger check now.

    Exits 1 if the check fails.
    """
    ran = session.call("POST", path("/api/routines/{}/run", routine), s.Ran)
    checks = ran.routine.kind != "schedule"
    if ran.task:
        see_through(session, ran.task, as_json)
    if as_json:
        print_json(ran)
    elif checks:
        print_check(ran.routine, ran.news)
    elif not ran.task:
        click.echo(f"The {ran.routine.name} has been given.")
    _warn_if_down(session, ran.routine)
    raise click.exceptions.Exit(1 if checks and ran.routine.trouble else 0)


def _check_fit(view: s.RoutineView, kind: Kind, options: Options) -> None:
    """Any group's `edit` takes any id, but only with options that the id's own group has."""
    has_a_page = view.kind == "schedule" and view.check is not None and view.check.url
    if view.kind == kind or (kind == "watch" and has_a_page):
        return
    root: Any = click.get_current_context().find_root().command
    fitting = {option.name for option in root.commands[view.kind].commands["edit"].params}
    for name, value in options.items():
        if value is not None and name not in fitting:
            raise InvalidInput(
                f"`{name}` is for a {kind}, and this is the {view.name}. "
                f"See what it takes with `errandry {view.kind} edit --help`."
            )


def _change_state(session: Session, method: str, target: str, as_json: bool) -> None:
    view = session.call(method, target, s.RoutineView)
    print_json(view) if as_json else print_list([view], "")


def _warn_if_down(session: Session, *views: s.RoutineView) -> None:
    """After one is added or resumed, the host says this itself."""
    active = any(view.state == "active" for view in views)
    if active and not session.call("GET", "/api/status", Status).daemon:
        tell("Errandry is not up, so nothing will run until you start `errandry up`.")
