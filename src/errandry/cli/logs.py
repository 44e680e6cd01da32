"""Commands for watching a daemon: its logs, and the outside monitor."""

import contextlib
import datetime as dt
import itertools
from collections.abc import Mapping

import click

from errandry.api import shapes as s
from errandry.api.health_shapes import MonitorView
from errandry.cli.asking import read_secret
from errandry.cli.session import Session, with_session
from errandry.cli.terminal import json_text, plain, print_json
from errandry.home import Home

_EMPTY = {
    "error": "Nothing has gone wrong.",
    "audit": "Nothing has happened yet.",
    "debug": "The debug log is empty. It is written while ERRANDRY_DEBUG=1 is set for the host.",
}
_SAID_APART = ("at", "level", "event", "message", "traceback", "part", "crashed", "position")


@click.command()
@click.argument("kind", type=click.Choice(list(_EMPTY)), default="error")
@click.option("--limit", "-n", type=click.IntRange(1, 10**6), default=50, show_default=True)
@click.option("--follow", "-f", is_flag=True, help="Go on printing new lines, until Ctrl-C.")
@click.option("--json", "as_json", is_flag=True, help="A list; with --follow, one line each.")
@click.pass_obj
def logs(env: dict[str, str], kind: str, limit: int, follow: bool, as_json: bool) -> None:
    """Show the end of the error log, or of the audit or debug log. It needs no host."""
    from errandry.running.logfile import LogFile

    file = LogFile.of(Home.find(env), kind)
    coming = file.from_now_on() if follow else ()
    lines = list(itertools.islice(file.newest_first(), limit))[::-1]
    if as_json and not follow:
        print_json(lines)
        return
    if not lines and not follow:
        click.echo(_EMPTY[kind])
    with contextlib.suppress(KeyboardInterrupt):
        for line in itertools.chain(lines, coming):
            click.echo(json_text(line) if as_json else plain(_worded(line)))


def _worded(line: Mapping[str, object]) -> str:
    words = []
    with contextlib.suppress(ValueError):
        words.append(f"{dt.datetime.fromisoformat(str(line.get('at'))).astimezone():%F %T}")
    words += [str(line[name]) for name in ("level", "event", "message") if name in line]
    for name, value in line.items():
        if name not in _SAID_APART:
            words.append(f"{name}={value if isinstance(value, str) else json_text(value)}")
    return "  ".join(words) + (f"\n{line['traceback']}" if "traceback" in line else "")


@click.group()
def monitor() -> None:
    """Have an outside monitor notice when the daemon is dead, stuck or not ready."""


@monitor.command("set")
@with_session(works=True)
def set_url(session: Session, as_json: bool) -> None:
    """Take a ping URL of healthchecks.io or a push URL of Uptime Kuma, typed or piped in."""
    url = read_secret("The URL to ping")
    _show(session, session.call("PUT", "/api/monitor", MonitorView, s.NewValue(url)), as_json)


@monitor.command()
@with_session(works=True)
def show(session: Session, as_json: bool) -> None:
    """Say which monitor is pinged, and how that goes."""
    _show(session, session.call("GET", "/api/monitor", MonitorView), as_json)


@monitor.command()
@with_session(works=True)
def remove(session: Session, as_json: bool) -> None:
    """Stop pinging. Pause the check at the monitor too, or it raises the alarm."""
    _show(session, session.call("DELETE", "/api/monitor", MonitorView), as_json)


def _show(session: Session, view: MonitorView, as_json: bool) -> None:
    if as_json:
        return print_json(view)
    if not view.host:
        return click.echo("No monitor is set. Set one with: errandry monitor set")
    last = f" The last ping was at {session.local(view.pinged_at):%F %T}." if view.pinged_at else ""
    words = f"{view.host} is pinged while a daemon runs and is ready.{last} {view.trouble}"
    return click.echo(plain(words.rstrip()))


COMMANDS = (logs, monitor)
