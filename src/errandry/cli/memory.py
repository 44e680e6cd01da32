"""`errandry memory`: seeing, changing, searching and forgetting what is remembered."""

import io
import sys
from collections.abc import Iterable, Iterator
from typing import IO, get_args
from urllib.parse import urlencode

import click

from errandry.api.memory import shapes as s
from errandry.cli.options import Listing
from errandry.cli.saving import place_for, writing
from errandry.cli.session import Session, with_session
from errandry.cli.terminal import json_text, line, plain, print_json, print_table, tell
from errandry.core.errors import ErrandryError
from errandry.core.quoting import BAR

_topics = click.option(
    "--topic", "topics", multiple=True, metavar="WORDS", help="An occasion on which it matters."
)


def _at(route: str, **query: object) -> str:
    return f"/api/{route}?{urlencode(query)}"


def _marks(memory: s.MemoryView | s.Found) -> str:
    if isinstance(memory, s.Found):
        return memory.kind
    status = {"current": "", "superseded": "out of date"}.get(memory.status, memory.status)
    return ", ".join(filter(None, [status, "untrusted" * memory.untrusted]))


def _print_rows(session: Session, found: Iterable[s.MemoryView | s.Found], empty: str) -> None:
    rows = ((x.id, f"{session.local(x.at):%Y-%m-%d}", _marks(x), x.text) for x in found)
    print_table(("ID", "DATE", "", "TEXT"), rows, empty)


def _print(session: Session, memory: s.MemoryView, as_json: bool) -> None:
    if as_json:
        print_json(memory)
        return
    day = f"{session.local(memory.at):%Y-%m-%d}"
    about = [memory.id, day, memory.source and f"from {memory.source}", _marks(memory)]
    click.secho(line(" · ".join(filter(None, about)), 600), dim=True)
    click.echo(plain(memory.text, exact=memory.untrusted))
    facts = {
        "Matters for": ", ".join(memory.topics),
        "Learned with": ", ".join(memory.private_sources),
        "Asks to replace": memory.asks_to_replace,
        "Asks to be in": "your profile" * memory.asks_for_profile,
        "Replaced by": memory.superseded_at
        and f"{memory.superseded_by} on {session.local(memory.superseded_at):%Y-%m-%d}",
    }
    for title, words in facts.items():
        if words:
            click.secho(line(f"{title}: {words}", 2000), dim=True)


@click.group(cls=Listing)
def memory() -> None:
    """What Errandry remembers across chats."""


@memory.command("list")
@click.option("--only", type=click.Choice(get_args(s.Shelf)), default="all")
@click.option("--limit", type=click.IntRange(1, s.MAX_LISTED), default=50, show_default=True)
@with_session()
def list_(session: Session, only: str, limit: int, as_json: bool) -> None:
    """List memories, the latest first."""
    page = session.call("GET", _at("memories", only=only, limit=limit), s.MemoryPage)
    if as_json:
        print_json(page.memories)
        return
    _print_rows(session, page.memories, "No memories. Add one with: errandry memory add TEXT")
    if page.older:
        click.secho("There are more. Raise --limit, search, or export them all.", dim=True)


@memory.command()
@click.argument("key", metavar="ID")
@with_session()
def show(session: Session, key: str, as_json: bool) -> None:
    """Show one memory, and where it came from."""
    _print(session, session.call("GET", _at("memory", memory=key), s.MemoryView), as_json)


@memory.command()
@click.argument("text")
@_topics
@click.option("--replaces", metavar="ID", default="", help="The memory that it outdates.")
@click.option("--profile", is_flag=True, help="Put it in every prompt. It is then not private.")
@with_session()
def add(
    session: Session, text: str, topics: list[str], replaces: str, profile: bool, as_json: bool
) -> None:
    """Remember TEXT."""
    new = s.NewMemory(text, list(topics), replaces, profile)
    _print(session, session.call("POST", "/api/memories", s.MemoryView, new), as_json)


@memory.command()
@click.argument("key", metavar="ID")
@click.argument("text", required=False)
@_topics
@click.option("--profile/--no-profile", default=None, help="Put it in every prompt, or not.")
@with_session()
def edit(
    session: Session,
    key: str,
    text: str | None,
    topics: list[str],
    profile: bool | None,
    as_json: bool,
) -> None:
    """Correct a memory. With nothing else given, it opens in your editor."""
    route = _at("memory", memory=key)
    if text is None and profile is None and not topics:
        if not sys.stdin.isatty():
            raise click.UsageError("Give the new TEXT, --topic, --profile or --no-profile.")
        text = click.edit(session.call("GET", route, s.MemoryView).text, extension=".md")
    change = s.MemoryEdit(text, list(topics) or None, profile)
    _print(session, session.call("PATCH", route, s.MemoryView, change), as_json)


@memory.command()
@click.argument("key", metavar="ID")
@with_session()
def accept(session: Session, key: str, as_json: bool) -> None:
    """Take a memory as your own words, and do what it asks for."""
    _print(session, session.call("POST", _at("memory/accept", memory=key), s.MemoryView), as_json)


@memory.command()
@click.argument("key", metavar="ID")
@with_session()
def decline(session: Session, key: str, as_json: bool) -> None:
    """Refuse what a memory asks for. It stays, with its labels."""
    _print(session, session.call("POST", _at("memory/decline", memory=key), s.MemoryView), as_json)


@memory.command()
@click.argument("query")
@click.option("--limit", type=click.IntRange(1, s.MAX_FOUND), default=10, show_default=True)
@click.option("--among", type=click.Choice(get_args(s.Among)), default="all")
@with_session()
def search(session: Session, query: str, limit: int, among: str, as_json: bool) -> None:
    """Search memories and past chats. With - as the QUERY, each line of the input is one."""
    told = {""}
    for words in _lines() if query == "-" else [query]:
        route = _at("memories/search", query=words[: s.MAX_QUERY_CHARS], limit=limit, among=among)
        findings = session.call("GET", route, s.Findings)
        if findings.shortfall not in told:
            told.add(findings.shortfall)
            tell(findings.shortfall)
        if as_json:
            print_json(findings.found)
        else:
            _print_rows(
                session, (one.memory or one for one in findings.found), "Nothing was found."
            )


def _lines() -> Iterator[str]:
    return (row.decode("utf-8-sig", "replace").strip() for row in sys.stdin.buffer)


@memory.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--source", default="", help="All memories from this source.")
@click.option("--words", default="", help="Every sentence of past tasks with these words in a row.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@with_session()
def forget(
    session: Session,
    ids: list[str],
    source: str,
    words: str,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Erase memories for good, with their copies in past tasks."""

    def ask(dry: bool) -> s.Forgotten:
        wanted = s.Forget(list(ids), source, words, dry)
        return session.call("POST", "/api/memories/forget", s.Forgotten, wanted)

    if sys.stdin.isatty() and not (yes or dry_run):
        click.echo("\n".join(_erasure(ask(dry=True), dry=True)), err=True)
        click.confirm("This cannot be undone. Forget it?", abort=True, err=True)
    done = ask(dry_run)
    if as_json:
        print_json(done)
        return
    click.echo("\n".join([*_erasure(done, dry_run), "Out of reach:"]))
    for place in done.left:
        click.echo(f"  {line(place, 3000)}")


def _erasure(done: s.Forgotten, dry: bool) -> Iterator[str]:
    yield f"Memories {'to erase' if dry else 'erased'}: {len(done.memories):,}"
    yield from (f"  {BAR}{line(text, 300)}" for text in done.texts)
    yield f"Tasks {'to change' if dry else 'changed'}: {len(done.tasks):,}"
    yield f"Sentences {'to strike' if dry else 'struck'}: {done.sentences:,}"
    yield from (f"  {BAR}{line(example, 200)}" for example in done.examples)


@memory.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--untrusted", is_flag=True, help="Someone else may have written some of it.")
@with_session()
def import_(session: Session, file: IO[bytes], untrusted: bool, as_json: bool) -> None:
    """Take in a FILE with lines of {"id", "text", "at", "source"}."""
    route = _at("memories/import/file", untrusted=int(untrusted))
    try:
        done = session.call("POST", route, s.Imported, io.BytesIO(file.read(s.MAX_FILE_BYTES + 1)))
    except ErrandryError as error:
        raise ErrandryError(f"{file.name}: {error}") from None
    if as_json:
        print_json(done)
        return
    counts = {"Added": done.added, "There already": done.known, "Forgotten": done.forgotten}
    click.echo(" ".join(f"{title}: {n:,}." for title, n in counts.items() if n))


@memory.command()
@click.argument("file", required=False)
@click.option("--force", is_flag=True, help="Write over a file that is there.")
@with_session()
def export(session: Session, file: str | None, force: bool, as_json: bool) -> None:
    """Write all memories as Markdown, or with --json in a form that `import` takes."""
    if as_json:
        pages = [session.call("GET", _at("memories", limit=s.MAX_LISTED), s.MemoryPage)]
        while pages[-1].older:
            route = _at("memories", limit=s.MAX_LISTED, before=pages[-1].older)
            pages.append(session.call("GET", route, s.MemoryPage))
        text = json_text([one for page in pages for one in page.memories][::-1]) + "\n"
    else:
        text = session.call("GET", "/api/memories/export", s.Exported).markdown
    if file in (None, "-"):
        click.echo(text.encode(), nl=False)
        return
    place = place_for("memories.json" if as_json else "memories.md", file or "")
    with writing(place, force) as out:
        out.write(text.encode())
    if as_json:
        print_json({"path": str(place.absolute())})


memory.add_command(forget, "delete")
memory.add_command(forget, "remove")

COMMANDS = (memory,)
