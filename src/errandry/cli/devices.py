"""Commands that let a browser or a phone into the app, and sign it out again."""

import io

import click

from errandry.api.device_shapes import DeviceView, Invitation
from errandry.channels.shapes import ChannelView
from errandry.cli.browser import show_link
from errandry.cli.options import Listing
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import line, print_json, print_table
from errandry.core.channel import WEB_PUSH
from errandry.core.errors import ErrandryError

_NO_ADDRESS = (
    "A phone needs an https address that leads to this machine. Put a proxy in front of Errandry, "
    "as docs/phone.md shows, and then run `errandry config set app_url https://ADDRESS`."
)


@click.command("open")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@with_session()
def open_app(session: Session, no_browser: bool, as_json: bool) -> None:
    """Open the app, signed in by a one-time link. The daemon must be running."""
    made = _invite(session)
    return print_json(made) if as_json else show_link(made.link, session.env, not no_browser)


@click.command()
@with_session()
def pair(session: Session, as_json: bool) -> None:
    """Show a QR code that signs a phone in. The daemon must be running, and app_url set."""
    made = _invite(session)
    if not made.remote_link:
        raise ErrandryError(_NO_ADDRESS)
    if as_json:
        print_json(made)
        return
    click.echo(_qr_code(made.remote_link))
    click.echo(f"Scan it with the phone, or open {made.remote_link}")
    click.echo(f"In an installed app, type the code: {made.code}")
    click.echo(f"It works once, until {session.local(made.expires_at):%H:%M}.")


@click.group(cls=Listing)
def devices() -> None:
    """Show the browsers that are signed in to the app, and sign them out."""


@devices.command("list")
@with_session()
def list_devices(session: Session, as_json: bool) -> None:
    """List the devices, newest first."""
    found = session.call("GET", "/api/devices", list[DeviceView])
    if as_json:
        print_json(found)
        return
    channels = session.call("GET", "/api/channels", list[ChannelView])
    pushed = {one.owner: one.status for one in channels if one.kind == WEB_PUSH}
    rows = (
        (x.id, x.name, f"{session.local(x.seen_at):%b %d %H:%M}", pushed.get(x.id, "off"))
        for x in found
    )
    heads = ("Device", "Name", "Last seen", "Notifications")
    print_table(heads, rows, "No device is signed in. Try `errandry open`.")


@devices.command()
@click.argument("device", metavar="ID")
@with_session()
def remove(session: Session, device: str, as_json: bool) -> None:
    """Sign a device out at once, and end its notifications."""
    view = session.call("DELETE", path("/api/devices/{}", device), DeviceView)
    return print_json(view) if as_json else click.echo(f"Signed out {line(view.name)} ({view.id}).")


def _invite(session: Session) -> Invitation:
    return session.call("POST", "/api/devices/invitations", Invitation)


def _qr_code(link: str) -> str:
    """In colours of its own, so that it is dark on light in any terminal."""
    import segno

    drawn = io.StringIO()
    segno.make_qr(link, error="m").terminal(drawn, compact=True)
    rows = drawn.getvalue().splitlines()
    return "\n".join(click.style(row, fg=231, bg=16) for row in rows)


COMMANDS = (open_app, pair, devices)
