"""The commands that check, export and prune the owner's data."""

import math
import os
import re
import sys
from pathlib import Path
from urllib.parse import quote

import click

from errandry.api.data import shapes as s
from errandry.cli.backup import unwind_when_stopped
from errandry.cli.session import Session, with_session
from errandry.cli.terminal import line, plain, print_json
from errandry.core.plurals import counted

_DAYS = {"d": 1, "w": 7, "mo": 30.5, "y": 365.25}
_AGE = re.compile(r"([0-9]{1,6}) ?(?:(d)(?:ays?)?|(w)(?:eeks?)?|(mo)(?:nths?)?|(y)(?:ears?)?)")
_FAULTS_SHOWN = 50


def _days(context: click.Context, _: click.Parameter, typed: str | None) -> int | None:
    if typed is None:
        return None
    found = _AGE.fullmatch(typed.strip().lower())
    days = math.ceil(int(found[1]) * _DAYS[found[found.lastindex or 0]]) if found else 0
    if not 1 <= days <= s.MAX_DAYS:
        raise click.BadParameter("Give from a day to 100 years, such as 90d, 12w, 6mo or 1y.")
    return days


@click.group()
def audit() -> None:
    """Check the record of what Errandry has done."""


@audit.command()
@click.option("--against", default="", metavar="DIGEST", help="One that an earlier check printed.")
@with_session()
def verify(session: Session, against: str, as_json: bool) -> None:
    """Check every hash chain, and print a digest of the log to note elsewhere. Exits 1 on a fault.

    It changes nothing, and needs no host.
    """
    from errandry.api.data.audit import Verdict, audit

    if session.remote:
        verdict = session.call("GET", f"/api/audit?against={quote(against)}", Verdict)
    else:
        verdict = audit(session.home, against)
    if as_json:
        print_json(verdict)
    elif verdict.ok:
        erased = f" Bodies that were forgotten or pruned: {verdict.erased:,}." * bool(
            verdict.erased
        )
        click.echo(f"The log is whole: {counted(verdict.events, 'event')}.{erased}")
        if verdict.matches:
            click.echo(f"Up to position {against.partition(':')[0]}, it is what it was.")
        if verdict.reworded:
            click.echo(
                f"But forgetting has since changed words in {counted(verdict.reworded, 'event')}."
            )
        click.echo(
            f"Digest: {verdict.digest}\nThe chains are not signed: whoever can write to the home"
            " could make them anew, or cut off\nthe latest events. To see that, keep the digest"
            " elsewhere and give it later with --against."
        )
    else:
        for fault in verdict.faults[:_FAULTS_SHOWN]:
            click.echo(line(fault, 400))
        count = len(verdict.faults) + verdict.unnamed
        more = " --json names more of them." * (count > _FAULTS_SHOWN)
        click.echo(f"Found {counted(count, 'fault')}.{more} Keep a copy of the home as it is now.")
        click.echo("`errandry restore` fills a new home from a backup.")
    sys.exit(0 if verdict.ok else 1)


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@with_session()
def export(session: Session, folder: Path, as_json: bool) -> None:
    """Write all your data to a new folder, in formats that need no Errandry. It has no secrets."""
    os.umask(0o077)
    unwind_when_stopped()
    if session.remote:
        from errandry.cli.fetching import fetch_export

        made = fetch_export(session, folder)
    else:
        from errandry.api.data.export import export

        made = export(session.home, folder)
    if as_json:
        return print_json(made)
    counts = (
        f"{name} {getattr(made, name):,}"
        for name in ("events", "chats", "memories", "receipts", "skills", "artifacts", "files")
    )
    click.echo(plain(f"Exported to {made.folder}: {', '.join(counts)}."))
    if made.left_out:
        click.echo(f"Not copied, such as links: {made.left_out:,}. left-out.jsonl names them.")
    click.echo("It holds no secrets of the vault, and is not encrypted. README.md has its layout.")
    return None


@click.command()
@click.option(
    "--older-than", "days", metavar="AGE", callback=_days,
    help="Such as 90d, 6mo or 1y. By default, the setting keep_days.",
)  # fmt: skip
@click.option("--dry-run", is_flag=True, help="Only say what would be erased.")
@click.option("--compact", is_flag=True, help="Then shrink the files. All tasks wait meanwhile.")
@with_session()
def prune(session: Session, days: int | None, dry_run: bool, compact: bool, as_json: bool) -> None:
    """Erase for good the words and the files of old tasks and notices.

    That each task ran, what it cost and that it had receipts all stay on record.
    """
    done = session.call("POST", "/api/prune", s.Pruned, s.Prune(days, dry_run, compact))
    if as_json:
        return print_json(done)
    before = f"from before {session.local(done.before):%d %b %Y}"
    if done.tasks or done.notices:
        what = f"{counted(done.tasks, 'task')} and {counted(done.notices, 'notice')} {before}"
        size = f"{math.ceil(done.text_bytes / 1000):,} kB of text, and the tasks' files"
        click.echo(f"{'This would prune' if dry_run else 'Pruned'} {what}: {size}.")
    else:
        click.echo(f"There is nothing to prune {before}.")
    for why, count in done.kept.items():
        click.echo(f"Kept: {counted(count, 'task')} {why}.")
    return None


COMMANDS = (audit, export, prune)
