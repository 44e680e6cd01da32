"""Commands for the owner's own Python code around each step."""

import codecs
from importlib.util import decode_source
from pathlib import Path

import click

from errandry.api.agent_hook_shapes import AgentHook, HookSource
from errandry.cli.options import Listing
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import line, plain, print_json, print_table
from errandry.core.errors import InvalidInput
from errandry.core.hook import MAX_SOURCE_CHARS

_ONE = "/api/agent-hooks/{}"


@click.group(cls=Listing)
def hooks() -> None:
    """Run your own Python before a step, after a result, or in place of the model.

    For webhooks, see `errandry trigger`.
    """


@hooks.command("list")
@with_session()
def list_hooks(session: Session, as_json: bool) -> None:
    """List the hooks, in the order in which they run."""
    found = session.call("GET", "/api/agent-hooks", list[AgentHook])
    if as_json:
        return print_json(found)
    rows = ((x.name, ", ".join(x.points), line(f"{x.status} {x.trouble}")) for x in found)
    return print_table(("Hook", "Defines", "State"), rows, "No hooks. Try `errandry hooks add`.")


@hooks.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--name", default="", help="By default, that of the file.")
@with_session()
def add(session: Session, file: Path, name: str, as_json: bool) -> None:
    """Copy a hook in from a Python file, or replace the one of that name, and switch it on.

    The file defines any of route(step), before_step(step) and after_result(result).
    """
    where = path(_ONE, name or "-".join(file.stem.split()))
    _told(session.call("PUT", where, AgentHook, HookSource(_source(file))), as_json)


@hooks.command()
@click.argument("name")
@with_session()
def show(session: Session, name: str, as_json: bool) -> None:
    """Print a hook's code."""
    hook = session.call("GET", path(_ONE, name), AgentHook)
    return print_json(hook) if as_json else click.echo(plain(hook.source.rstrip()))


@hooks.command()
@click.argument("name")
@with_session()
def enable(session: Session, name: str, as_json: bool) -> None:
    """Switch a hook on, whether you had switched it off or it broke."""
    _told(session.call("POST", path(f"{_ONE}/enable", name), AgentHook), as_json)


@hooks.command()
@click.argument("name")
@with_session()
def disable(session: Session, name: str, as_json: bool) -> None:
    """Switch a hook off, and keep its code."""
    _told(session.call("POST", path(f"{_ONE}/disable", name), AgentHook), as_json)


@hooks.command()
@click.argument("name")
@with_session()
def remove(session: Session, name: str, as_json: bool) -> None:
    """Remove a hook."""
    _told(session.call("DELETE", path(_ONE, name), AgentHook), as_json)


def _source(file: Path) -> str:
    """As Python reads it, or as UTF-16, which some Windows editors save."""
    with file.open("rb") as opened:
        data = opened.read(MAX_SOURCE_CHARS + 1)
    if len(data) > MAX_SOURCE_CHARS:
        raise InvalidInput(f"{file} is over {MAX_SOURCE_CHARS:,} bytes. Split it into several.")
    try:
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return data.decode("utf-16").replace("\r\n", "\n")
        return decode_source(data)
    except (SyntaxError, UnicodeError, LookupError):
        raise InvalidInput(f"{file} cannot be read as Python text. Save it as UTF-8.") from None


def _told(hook: AgentHook, as_json: bool) -> None:
    defines = f" It defines {', '.join(hook.points)}." * (hook.status == "on")
    words = f"The hook {hook.name} is {hook.status}.{defines}"
    return print_json(hook) if as_json else click.echo(words)


COMMANDS = (hooks,)
