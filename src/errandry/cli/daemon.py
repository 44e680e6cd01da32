"""Commands that run the host and check on it."""

import contextlib
import functools
import ipaddress
import socket
import time

import click

from errandry.api import shapes as s
from errandry.api.health_shapes import Finding
from errandry.cli.browser import show_link
from errandry.cli.options import json_flag
from errandry.cli.session import Session, passphrase, remote_of
from errandry.cli.terminal import plain, print_json, tell
from errandry.core.errors import ErrandryError
from errandry.home import Home

DEFAULT_PORT = 7733
_LOCK_SECONDS, _ANSWER_SECONDS = 3, 20


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True)
@click.option(
    "--listen",
    type=ipaddress.IPv4Address,
    default="127.0.0.1",
    metavar="ADDRESS",
    help="Another IPv4 address, such as 0.0.0.0 in a container. It speaks plain HTTP.",
)
@click.option("--no-browser", is_flag=True, help="Only print the link to the app.")
@click.pass_obj
def up(env: dict[str, str], port: int, listen: ipaddress.IPv4Address, no_browser: bool) -> None:
    """Run the daemon in the foreground, on 127.0.0.1, and open the app. Open tasks go on."""
    show = functools.partial(show_link, env=env, launch=not no_browser)
    home, deadline = Home.find(env), time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < deadline:  # A short command may be hosting the home for a moment.
        with home.lock() as held:
            if held:
                from errandry.server import in_foreground

                with contextlib.suppress(KeyboardInterrupt):
                    in_foreground(home, env, tell, passphrase(home, env), port, show, str(listen))
                return
        time.sleep(0.05)
    advice = "Open its app with `errandry open`, stop it, or set ERRANDRY_HOME."
    raise ErrandryError(f"Another Errandry is using {home.path}{_holder(home)}. {advice}")


@click.command()
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    default=DEFAULT_PORT,
    help="The port that the daemon is to have, if none runs.",
)
@json_flag
@click.pass_obj
def doctor(env: dict[str, str], port: int, as_json: bool) -> None:
    """Check all that Errandry relies on, even if it cannot start. Exits 1 on a fault."""
    home, remote, has_daemon = None, remote_of(env), False
    try:
        if not remote:
            _see_that_it_answers(home := Home.find(env))
        with Session(env, works=True) as session:
            checks = session.call("GET", "/api/doctor", list[Finding])
            has_daemon = session.call("GET", "/api/status", s.Status).daemon
    except (ErrandryError, OSError) as error:
        if remote:
            raise
        from errandry.api.checkup import without_a_host

        checks = [Finding("host" if home else "home", False, str(error)), *without_a_host(home)]
    if not has_daemon:
        checks.append(_port_check(port))
    if as_json:
        print_json(checks)
    for check in () if as_json else checks:
        mark = click.style("note", fg="yellow") if check.warning else click.style("ok  ", "green")
        mark = mark if check.ok else click.style("FAIL", fg="red")
        click.echo(f"{mark}  {check.name:8} {plain(check.detail)}")
    raise click.exceptions.Exit(0 if all(check.ok for check in checks) else 1)


def _holder(home: Home) -> str:
    from errandry.running.mark import holder

    return f": {mark}" if (mark := holder(home)) else ""


def _see_that_it_answers(home: Home) -> None:
    """The kernel takes connections for a host that is stuck, and `doctor` would hang with it."""
    with home.socket() as address, socket.socket(socket.AF_UNIX) as sock:
        sock.settimeout(_ANSWER_SECONDS)
        try:
            sock.connect(address)
            sock.sendall(b"GET /health/live HTTP/1.0\r\n\r\n")
            sock.recv(1 << 12)
        except (TimeoutError, BlockingIOError):
            advice = "End it, and start it again."
            raise ErrandryError(f"The host does not answer{_holder(home)}. {advice}") from None
        except OSError:
            return


def _port_check(port: int) -> Finding:
    from errandry.running.machine import listener_on

    if who := listener_on(port):
        words = f"Port {port} is taken by {who}. Start with `errandry up --port N`."
        return Finding("port", True, words, warning=True)
    return Finding("port", True, f"Port {port} is free for the daemon.")


COMMANDS = (up, doctor)
