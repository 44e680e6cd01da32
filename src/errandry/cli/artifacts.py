"""Commands for artifacts."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import get_args
from urllib.parse import urlencode

import click

from errandry.api.artifacts import shapes as s
from errandry.api.routines.shapes import RoutineView
from errandry.api.shapes import Status, TaskView
from errandry.cli import artifact_screen as screen
from errandry.cli.asking import confirm
from errandry.cli.errands import upload
from errandry.cli.follow import follow
from errandry.cli.options import Listing
from errandry.cli.routine_screen import print_list
from errandry.cli.saving import place_for, writing
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import line, plain, print_json, tell
from errandry.core.artifacts.drafts import KIND_WORDS, Kind
from errandry.core.errors import InvalidInput
from errandry.core.ids import new_id

_ARTIFACT = click.argument("key", metavar="ARTIFACT")
_ITEMS = click.argument("items", metavar="ITEM...", nargs=-1, required=True)
_VERSION = click.option(
    "--version", type=click.IntRange(1), metavar="N", help="By default, the latest."
)
_LIMIT = click.option(
    "--limit", type=click.IntRange(1, s.MAX_PAGE), default=50, show_default=True,
    help="Only the newest so many.",
)  # fmt: skip
_SKIP = click.option("--skip", type=click.IntRange(0), default=0, help="Leave out the newest N.")


@click.command()
@click.argument("words", nargs=-1)
@click.option("--kind", type=click.Choice(get_args(Kind)))
@_LIMIT
@_SKIP
@with_session()
def artifacts(
    session: Session, words: tuple[str, ...], kind: str | None, limit: int, skip: int, as_json: bool
) -> None:
    """List what errands have made, or only what has the WORDS in its title."""
    query = _query(words=" ".join(words), kind=kind, limit=limit, skip=skip)
    found = session.call("GET", f"/api/artifacts{query}", list[s.ArtifactSummary])
    if as_json:
        return print_json(found)
    first = 'No artifacts. Try `errandry run "make me a packing list for a weekend"`.'
    screen.print_artifacts(found, session.local, "None found." if words or kind or skip else first)
    return tell(f"For older ones, add --skip {skip + limit}.") if len(found) == limit else None


@click.group(cls=Listing)
def artifact() -> None:
    """Documents, checklists, pages and dashboards that errands have made."""


artifact.add_command(artifacts, "list")


@artifact.command()
@_ARTIFACT
@_VERSION
@with_session()
def show(session: Session, key: str, version: int | None, as_json: bool) -> None:
    """Show an artifact: its checks, what it came from, and what it says."""
    view = _view(session, key)
    shown = _version(session, view, version)
    if as_json:
        return print_json(shown if version else view)
    screen.print_facts(view, shown, session.local)
    click.echo()
    if view.items and shown is view.latest:
        return screen.print_items(view.items)
    target = _route(key, "/text", version=shown.number)
    screen.print_text(session.call("GET", target, s.ArtifactText))
    older = f" --version {shown.number}" * (shown is not view.latest)
    return tell(f"Get the file with: errandry artifact save {view.id}{older}")


@artifact.command()
@_ARTIFACT
@click.argument("wanted", metavar="[PATH]", default=".")
@_VERSION
@click.option("--force", is_flag=True, help="Replace a file that is there.")
@with_session()
def save(
    session: Session, key: str, wanted: str, version: int | None, force: bool, as_json: bool
) -> None:
    """Save its file as PATH, or into that folder. With - as PATH, write it to a pipe."""
    if wanted == "-" and (as_json or sys.stdout.isatty()):
        raise click.UsageError("With - the file goes to a pipe: no terminal, and no --json.")
    view = _view(session, key)
    shown = _version(session, view, version)
    target = _route(key, "/file", version=shown.number)
    if wanted == "-":
        return session.download(target, sys.stdout.buffer)
    place = place_for(shown.file, wanted)
    with writing(place, force) as file:
        session.download(target, file)
    if as_json:
        return print_json({"id": view.id, "version": shown.number, "path": str(place.absolute())})
    click.echo(f"Saved version {shown.number} as {plain(str(place))}.")
    return None if shown.verification == "verified" else tell(line(shown.verdict, 500))


@artifact.command()
@_ARTIFACT
@_LIMIT
@_SKIP
@with_session()
def versions(session: Session, key: str, limit: int, skip: int, as_json: bool) -> None:
    """List its versions, newest first."""
    target = _route(key, "/versions", limit=limit, skip=skip)
    found = session.call("GET", target, list[s.ArtifactVersion])
    return print_json(found) if as_json else screen.print_versions(found, session.local)


@artifact.command()
@_ARTIFACT
@_VERSION
@click.option("--against", type=click.IntRange(1), metavar="N", help="By default, the one before.")
@with_session()
def diff(
    session: Session, key: str, version: int | None, against: int | None, as_json: bool
) -> None:
    """Show how the text of a version differs from that of another."""
    target = _route(key, "/differences", version=version, against=against)
    found = session.call("GET", target, s.Differences)
    return print_json(found) if as_json else screen.print_differences(found)


@artifact.command()
@_ARTIFACT
@_ITEMS
@with_session()
def tick(session: Session, key: str, items: tuple[str, ...], as_json: bool) -> None:
    """Tick items of a checklist. An ITEM is its number in `show`, or words of its text."""
    _set_ticks(session, key, items, True, as_json)


@artifact.command()
@_ARTIFACT
@_ITEMS
@with_session()
def untick(session: Session, key: str, items: tuple[str, ...], as_json: bool) -> None:
    """Take ticks back."""
    _set_ticks(session, key, items, False, as_json)


@artifact.command()
@_ARTIFACT
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)  # fmt: skip
@with_session(works=True)
def add(session: Session, key: str, files: tuple[Path, ...], as_json: bool) -> None:
    """Add data to a dashboard. Output and exit codes are those of run."""
    _view(session, key)  # A mistyped id is better found before the uploads.
    _renew(session, key, s.NewData(upload(session, files), id=new_id()), as_json)


@artifact.command()
@_ARTIFACT
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@with_session(works=True)
def drop(session: Session, key: str, names: tuple[str, ...], as_json: bool) -> None:
    """Take data files or feeds out of a dashboard, by their names in `show`."""
    _renew(session, key, s.NewData(drop=list(names), id=new_id()), as_json)


@artifact.command()
@_ARTIFACT
@with_session(works=True)
def update(session: Session, key: str, as_json: bool) -> None:
    """Have a dashboard read its feeds now."""
    _renew(session, key, s.NewData(id=new_id()), as_json)


@artifact.command()
@_ARTIFACT
@click.argument("when", nargs=-1, required=True)
@click.option("--tz", "zone", metavar="ZONE", default="", help="By default, your own.")
@with_session()
def schedule(session: Session, key: str, when: tuple[str, ...], zone: str, as_json: bool) -> None:
    """Have a dashboard read its feeds at set times, such as "Sundays at 18:00"."""
    body = s.Renewals(" ".join(when), zone)
    view = session.call("POST", _route(key, "/schedules"), s.ArtifactView, body)
    if as_json:
        return print_json(view)
    routes = (path("/api/routines/{}", routine) for routine in view.schedules)
    print_list([session.call("GET", route, RoutineView) for route in routes], "")
    if not session.call("GET", "/api/status", Status).daemon:
        tell("It is updated only while `errandry up` runs.")
    return None


@artifact.command()
@_ARTIFACT
@with_session(works=True)
def check(session: Session, key: str, as_json: bool) -> None:
    """Check the latest version again. Exits 1 unless it is verified."""
    view = session.call("POST", _route(key, "/check"), s.ArtifactView)
    if as_json:
        print_json(view)
    else:
        screen.print_facts(view, view.latest, session.local)
    raise click.exceptions.Exit(int(view.latest.verification != "verified"))


@artifact.command()
@_ARTIFACT
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_session()
def remove(session: Session, key: str, yes: bool, as_json: bool) -> None:
    """Erase an artifact with all its versions, and end its schedules."""
    view = _view(session, key)
    name = f"the {KIND_WORDS[view.kind]} “{line(view.latest.title)}”"
    if not yes:
        refusal = f"This erases {name} for good. Add --yes to do so."
        confirm(f"Erase {name} with all its versions?", refusal)
    gone = session.call("DELETE", _route(key), s.ArtifactSummary)
    return print_json(gone) if as_json else click.echo(f"Removed {name}.")


def _query(**given: str | int | None) -> str:
    return f"?{urlencode({name: value for name, value in given.items() if value})}".rstrip("?")


def _route(key: str, rest: str = "", **query: int | None) -> str:
    return path("/api/artifacts/{}", key) + rest + _query(**query)


def _view(session: Session, key: str) -> s.ArtifactView:
    return session.call("GET", _route(key), s.ArtifactView)


def _version(session: Session, view: s.ArtifactView, number: int | None) -> s.ArtifactVersion:
    if number in (None, view.latest.number):
        return view.latest
    return session.call("GET", _route(view.id, f"/versions/{number}"), s.ArtifactVersion)


def _set_ticks(session: Session, key: str, typed: Sequence[str], done: bool, as_json: bool) -> None:
    view = _view(session, key)
    if not view.items:
        raise InvalidInput(f"Only a checklist has items, and this is a {KIND_WORDS[view.kind]}.")
    for item in [_item(view.items, words) for words in typed]:
        target = _route(key, path("/items/{}", item.key))
        view = session.call("PUT", target, s.ArtifactView, s.Tick(done))
    return print_json(view) if as_json else screen.print_items(view.items)


def _item(items: Sequence[s.ChecklistItem], typed: str) -> s.ChecklistItem:
    words, numbered = typed.strip().casefold(), {str(n): x for n, x in enumerate(items, start=1)}
    if words in numbered:
        return numbered[words]
    found = [n for n, one in numbered.items() if words in (one.key, one.text.casefold())]
    if not found and words and not words.isdigit():
        found = [n for n, one in numbered.items() if words in one.text.casefold()]
    if len(found) == 1:
        return numbered[found[0]]
    if not found:
        raise InvalidInput(f"There is no item {line(typed)!r}. `errandry artifact show` has them.")
    some = "".join(f"\n  {n} {line(numbered[n].text, 70)}" for n in found[:10])
    raise InvalidInput(f"{line(typed)!r} fits {len(found)} items. Give its number:{some}")


def _renew(session: Session, key: str, body: s.NewData, as_json: bool) -> None:
    follow(session, session.call("POST", _route(key, "/renew"), TaskView, body).id, 0, as_json)


COMMANDS = (artifacts, artifact)
