"""Commands for skills."""

import os
import shlex
import sys
from pathlib import Path

import click

from errandry.api.skills import shapes as s
from errandry.cli.options import Listing, json_flag
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import line, plain, print_json, print_table, tell
from errandry.core.errors import InvalidInput
from errandry.core.quoting import BAR
from errandry.core.skills.bundle import MANUAL, File, written

_ONE = "/api/skills/{}"
_STEPS = """\
Replace these steps with your own. The agent reads them when a request fits the description above.

1. Find the file that the owner means. If there is none, use `ask_owner`.
2. Run `/skills/{name}/scripts/count.py FILE` with `shell`.
3. Reply with the result in one sentence.
"""
_SCRIPT = '''\
#!/usr/bin/env python3
"""Count the words in a file. A skill's scripts run in the sandbox, like any other command."""

import sys
from pathlib import Path

print(len(Path(sys.argv[1]).read_text().split()), "words")
'''


@click.group(cls=Listing)
def skills() -> None:
    """Manuals that the agent reads when an errand calls for one."""


@skills.command("list")
@with_session()
def list_skills(session: Session, as_json: bool) -> None:
    """List the skills, and the drafts that wait for you."""
    found = session.call("GET", "/api/skills", list[s.SkillSummary])
    rows = ([x.id, x.name, x.status, x.by, line(x.description, 50)] for x in found)
    heads = ["ID", "NAME", "STATUS", "BY", "DESCRIPTION"]
    return print_json(found) if as_json else print_table(heads, rows, "No skills.")


@skills.command()
@click.argument("skill")
@with_session()
def show(session: Session, skill: str, as_json: bool) -> None:
    """Show a skill and all its files, by name or id."""
    view = session.call("GET", path(_ONE, skill), s.SkillView)
    return print_json(view) if as_json else _print_whole(view)


@skills.command()
@click.argument("folder")
@click.option("--untrusted", is_flag=True, help="Treat it like a web page, if it is not your own.")
@with_session()
def add(session: Session, folder: str, untrusted: bool, as_json: bool) -> None:
    """Add a copy of the skill in FOLDER, in place of any with its name."""
    if not folder:
        raise InvalidInput("Name the skill's folder.")
    body = s.NewSkill(os.path.abspath(os.path.expanduser(folder)), untrusted=untrusted)
    if session.remote:
        from errandry.api.skills.intake import to_send

        text, files, left_out = to_send(Path(body.path))
        body = s.NewSkill(text=text, untrusted=untrusted, files=tuple(files))
        if left_out:
            tell(f"Left out: {line(', '.join(sorted(left_out)), 200)}.")
    view = session.call("POST", "/api/skills", s.SkillView, body)
    if as_json:
        print_json(view)
        return
    beside = line(", ".join(file.path for file in view.files[1:]), 200)
    click.echo(f"Added {view.name}, with {beside}." if beside else f"Added {view.name}.")
    for remark in view.remarks:
        click.echo(plain(remark))


@skills.command()
@click.argument("skill")
@click.option("--digest", help="That of the draft which you have read. Nothing is then asked.")
@with_session()
def approve(session: Session, skill: str, digest: str | None, as_json: bool) -> None:
    """Read a draft, and let tasks use it."""
    if digest is None:
        view = session.call("GET", path(f"{_ONE}?draft=true", skill), s.SkillView)
        if view.status != "draft":
            raise InvalidInput(f"{view.name} is no draft, so it needs no approval.")
        if not as_json:
            _print_whole(view)
        if as_json or not sys.stdin.isatty():
            again = f"errandry skills approve {view.id} --digest"
            shown = "DIGEST" if as_json else view.digest[: s.LEAST_DIGEST_CHARS]
            raise InvalidInput(f"Once you have read it, approve it with `{again} {shown}`.")
        click.confirm("Approve it?", abort=True)
        skill, digest = view.id, view.digest
    target = path(f"{_ONE}/approve", skill)
    _told(session.call("POST", target, s.SkillSummary, s.SkillApproval(digest)), as_json)


@skills.command()
@click.argument("skill")
@with_session()
def off(session: Session, skill: str, as_json: bool) -> None:
    """Keep a skill, but let no task find it."""
    _told(session.call("PATCH", path(_ONE, skill), s.SkillSummary, s.SkillSwitch(False)), as_json)


@skills.command()
@click.argument("skill")
@with_session()
def on(session: Session, skill: str, as_json: bool) -> None:
    """Switch a skill on again."""
    _told(session.call("PATCH", path(_ONE, skill), s.SkillSummary, s.SkillSwitch(True)), as_json)


@skills.command()
@click.argument("skill")
@with_session()
def remove(session: Session, skill: str, as_json: bool) -> None:
    """Remove a skill or turn a draft down, and erase its text."""
    _told(session.call("DELETE", path(_ONE, skill), s.SkillSummary), as_json)


@skills.command()
@click.argument("skill")
@click.option("--to", "parent", default=".", metavar="DIR", help="Where to make its folder.")
@with_session()
def export(session: Session, skill: str, parent: str, as_json: bool) -> None:
    """Write a skill to a new folder with its name."""
    view = session.call("GET", path(_ONE, skill), s.SkillView)
    files = [File(x.path, x.text or "", x.data or b"", x.executable) for x in view.files]
    folder = _write(parent, view.name, files)
    return print_json({"path": str(folder)}) if as_json else click.echo(plain(f"Wrote {folder}."))


@click.command("skill")
@click.argument("name")
@click.option("--to", "parent", default=".", metavar="DIR", help="Where to make its folder.")
@json_flag
def new_skill(name: str, parent: str, as_json: bool) -> None:
    """Make a folder with a small working skill, to change into your own."""
    about = "Count the words in a text file. Use it when the owner asks how long a text is."
    name = written(name, about, "").name
    manual = written(name, about, _STEPS.format(name=name))
    files = [File(MANUAL, manual.text), File.of("scripts/count.py", _SCRIPT.encode())]
    folder = _write(parent, name, files)
    then = f"errandry skills add {shlex.quote(str(folder))}"
    told = f"Wrote {folder}. Edit its {MANUAL}, then run `{then}`."
    return print_json({"path": str(folder)}) if as_json else click.echo(plain(told))


def _write(parent: str, name: str, files: list[File]) -> Path:
    folder = Path(os.path.expanduser(parent), name)
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        raise InvalidInput(f"{folder} exists. Name another place with --to.") from None
    for file in files:
        (place := folder / file.path).parent.mkdir(parents=True, exist_ok=True)
        place.touch(0o777 if file.executable else 0o666)
        place.write_bytes(file.content)
    return folder


def _told(view: s.SkillSummary, as_json: bool) -> None:
    return print_json(view) if as_json else click.echo(f"{view.name} is {view.status}.")


def _print_whole(view: s.SkillView) -> None:
    """Each line of a file stands behind a bar, with all that would not show spelled out."""
    by = f"{view.by}, in task {view.task}" if view.task else view.by
    click.secho(f"{view.name} ({view.id}): {view.status}, by {by}", bold=True)
    for file in view.files:
        click.secho(f"\n{plain(file.path, exact=True)}", bold=True)
        if file.text is None:
            click.echo(f"{file.size:,} bytes that are not text")
        for row in file.text.removesuffix("\n").split("\n") if file.text else ():
            click.echo(BAR + plain(row, exact=True))
    labels = [f"private ({source})" for source in view.private_sources]
    labels += ["untrusted"] * view.untrusted
    said = [*view.remarks]
    said += [f"A task that reads it becomes {' and '.join(labels)}."] * bool(labels)
    said += [f"It would replace the present {view.name} ({view.replaces})."] * bool(view.replaces)
    click.echo(plain("\n".join(["", *said, f"Digest: {view.digest}"])))


skills.add_command(on, "enable")
skills.add_command(off, "disable")
COMMANDS = (skills,)
