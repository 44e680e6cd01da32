"""Commands for extensions: MCP servers, and connectors that are written for a service."""

import os
import textwrap
from pathlib import Path
from typing import Any, get_args

import click

from errandry.api.extensions import shapes as s
from errandry.cli.asking import confirm
from errandry.cli.connector_folder import read_connector
from errandry.cli.options import Listing
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import line, plain, print_json, print_table, tell
from errandry.core.errors import InvalidInput
from errandry.core.extensions.terms import Class, hosts_in_words

_HOST = click.option(
    "--host", "hosts", multiple=True, help="A host that it may reach, *.DOMAIN, or * for any."
)
_FOLDER = click.option(
    "--folder", "folders", multiple=True, help="A folder that it may read, at the same path."
)


@click.group(cls=Listing)
def mcp() -> None:
    """Add MCP servers, and say what their tools do."""


@click.group(cls=Listing)
def connectors() -> None:
    """Manage the connectors that you or the agent wrote. For accounts, see `connect`."""


@mcp.command("add")
@click.argument("name")
@click.argument("command", nargs=-1, metavar="URL | -- COMMAND...")
@_HOST
@click.option("--secret", "secrets", multiple=True, help="A secret whose surrogate it gets.")
@click.option("--env", multiple=True, metavar="NAME=VALUE", help="${NAME} stands for a secret.")
@click.option(
    "--header", "headers", multiple=True, metavar="NAME:VALUE", help="The same for a URL."
)
@_FOLDER
@click.option("--about", default="", help="What it is for, in a line for the agent.")
@click.option("--private/--public", default=None, help="Whether its results are your private data.")
@click.option("--seconds", type=click.IntRange(1, 600), default=60, help="For each call.")
@click.option("--memory", "memory_mb", type=click.IntRange(128, 4096), default=1024, help="In MB.")
@click.option("--off", is_flag=True, help="Only record it, and do not start it.")
@click.option("--replace", is_flag=True, help="Take the place of one of this name.")
@with_session(works=True)
def add_server(
    session: Session, command: tuple[str, ...], off: bool, as_json: bool, **given: Any
) -> None:
    """Add a server. Try: errandry mcp add time -- uvx mcp-server-time"""
    at_url = len(command) == 1 and command[0].startswith(("http://", "https://"))
    start = command[0] if len(command) == 1 else list(command)
    given |= {"url" if at_url else "command": start, "folders": _full(given["folders"])}
    given |= {"env": _pairs(given["env"], "="), "headers": _pairs(given["headers"], ":")}
    if not (off or as_json):
        tell("Starting it, to see its tools…")
    body = s.NewServer(enabled=not off, **given)
    _show(session.call("POST", "/api/mcp", s.ExtensionView, body), as_json, briefly=True)


@mcp.command("class")
@click.argument("name")
@click.argument("to", metavar="CLASS", type=click.Choice(get_args(Class), case_sensitive=False))
@click.argument("tools", nargs=-1, required=True)
@with_session()
def set_class(session: Session, name: str, to: Class, tools: list[str], as_json: bool) -> None:
    """Say what TOOLS do. They are names, or patterns such as 'get_*'.

    \b
    read       Only reads, by GET. Runs without asking
    query      Only reads, but may POST to do so
    minor      Makes a small change in your own account. Runs without asking
    outward    Sends, or changes for good. Asks, unless a grant covers it
    payment    Asks each time
    off        Hidden from the agent
    unclassed  As at first: asks
    """
    target, body = path("/api/extensions/{}/classes", name), s.Classing(to, tools)
    _show(session.call("POST", target, s.ExtensionView, body), as_json, briefly=True)


@mcp.command("enable")
@click.argument("name")
@_HOST
@_FOLDER
@click.option("--update", is_flag=True, help="Install its package anew.")
@with_session(works=True)
def enable_server(
    session: Session, name: str, hosts: list[str], folders: list[str], update: bool, as_json: bool
) -> None:
    """Start a server, list its tools anew, and switch it on."""
    _enable(session, name, s.Enabling(hosts, _full(folders), update), as_json)


@connectors.command("add")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--yes", is_flag=True, help="Approve it unseen.")
@with_session(works=True)
def add_connector(session: Session, folder: Path, yes: bool, as_json: bool) -> None:
    """Add the connector in FOLDER as it is now, in place of any of its name."""
    manifest = read_connector(folder)
    if not yes:
        body = s.NewConnector(manifest, dry_run=True)
        click.echo(_terms(session.call("POST", "/api/connectors", s.ExtensionView, body)), err=True)
        confirm("Add it?", "Nothing was added. To approve this, run it again with --yes.")
    added = session.call("POST", "/api/connectors", s.ExtensionView, s.NewConnector(manifest))
    _show(added, as_json, briefly=True)


@connectors.command("enable")
@click.argument("name")
@with_session(works=True)
def enable_connector(session: Session, name: str, as_json: bool) -> None:
    """Load a connector's code, and switch it on."""
    _enable(session, name, s.Enabling(), as_json)


def _add_shared_commands(group: click.Group, kind: str, none: str) -> None:
    @group.command("list")
    @with_session()
    def list_them(session: Session, as_json: bool) -> None:
        """List them."""
        every = session.call("GET", "/api/extensions", list[s.ExtensionView])
        found = [one for one in every if one.kind == kind]
        rows = ((x.name, x.status, str(len(x.tools)), hosts_in_words(x.hosts)) for x in found)
        heads = ("Name", "Status", "Tools", "Hosts")
        return print_json(found) if as_json else print_table(heads, rows, none)

    @group.command()
    @click.argument("name")
    @with_session()
    def show(session: Session, name: str, as_json: bool) -> None:
        """Show one, with all that it may do and all that the agent is told of it."""
        _show(session.call("GET", path("/api/extensions/{}", name), s.ExtensionView), as_json)

    @group.command()
    @click.argument("name")
    @with_session()
    def disable(session: Session, name: str, as_json: bool) -> None:
        """Switch one off."""
        view = session.call("POST", path("/api/extensions/{}/disable", name), s.ExtensionView)
        return print_json(view) if as_json else click.echo(f"{view.name} is off.")

    @group.command()
    @click.argument("name")
    @with_session()
    def remove(session: Session, name: str, as_json: bool) -> None:
        """Remove one, with its grants."""
        view = session.call("DELETE", path("/api/extensions/{}", name), s.ExtensionView)
        return print_json(view) if as_json else click.echo(f"Removed {view.name}.")


def _enable(session: Session, name: str, body: s.Enabling, as_json: bool) -> None:
    view = session.call("POST", path("/api/extensions/{}/enable", name), s.ExtensionView, body)
    _show(view, as_json, briefly=True)


def _show(view: s.ExtensionView, as_json: bool, briefly: bool = False) -> None:
    if as_json:
        print_json(view)
        return
    click.secho(f"{view.name} is {view.status}.", bold=True)
    if view.trouble:
        click.echo(textwrap.indent(plain(view.trouble), "  "))
    if briefly and view.tools:
        rows = ((x.name, x.classed, line(x.description, 60)) for x in view.tools)
        print_table(("Tool", "Class", "Description"), rows, "")
    elif not briefly:
        click.echo(_terms(view))
        for tool in view.tools if view.kind == "mcp" else ():
            hint = ", and says that it only reads" * tool.read_only_hint
            click.secho(f"\n{line(tool.name, 128)}: {tool.classed}{hint}", bold=True)
            click.echo(textwrap.indent(plain(f"{tool.description}\n{tool.schema}", True), "  "))
    if any(tool.classed == "unclassed" for tool in view.tools):
        tell(f"An unclassed tool asks first. Try: errandry mcp class {view.name} read TOOL")


def _terms(view: s.ExtensionView) -> str:
    """Every further line is indented, so that no text can pass for a part of its own."""
    parts = [(one.label, plain(one.text, exact=True)) for one in view.terms]
    parts += [("Its results are private to", ", ".join(view.private))] * bool(view.private)
    parts += [("Written by task", view.task)] * bool(view.task)
    return "\n".join(
        f"{label}:\n{textwrap.indent(text, '  ')}" if "\n" in text else f"{label}: {text}"
        for label, text in parts
    )


def _pairs(typed: list[str], sign: str) -> dict[str, str]:
    if any(sign not in one for one in typed):
        raise InvalidInput(
            f"Write {'a header' if sign == ':' else 'a variable'} as NAME{sign}VALUE."
        )
    return {name.strip(): value.strip() for name, value in (one.split(sign, 1) for one in typed)}


def _full(folders: list[str]) -> list[str]:
    return [os.path.realpath(os.path.expanduser(folder)) for folder in folders]


_add_shared_commands(mcp, "mcp", "No MCP server is added. See `errandry mcp add --help`.")
_add_shared_commands(connectors, "connector", "There are none. Try `errandry new connector NAME`.")
COMMANDS = (mcp, connectors)
