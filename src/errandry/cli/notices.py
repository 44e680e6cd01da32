"""`errandry inbox`, and a notice as the terminal shows it."""

import shutil
import sys

import click

from errandry.api.notice_shapes import MAX_LISTED, Inbox, NoticeView, Sighting
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import line, plain, print_json, wrapped
from errandry.core.notices.notice import UNSEEN
from errandry.core.quoting import BAR, quoted

_QUOTE_CHARS = 4000


def older(count: int) -> str:
    return f"{count:,} older notice{' is' if count == 1 else 's are'}"


def heading(session: Session, notice: NoticeView) -> str:
    state = notice.outcome or notice.status.replace("_", " ") * (notice.status not in UNSEEN)
    facts = f"{session.local(notice.at):%a %d %b %H:%M}", notice.topic, notice.id, state
    return line(" · ".join(filter(None, facts)))


def body(notice: NoticeView, whole: bool = False) -> str:
    quote = notice.quote if whole else notice.quote[:_QUOTE_CHARS]
    width = shutil.get_terminal_size((sys.maxsize, 0)).columns  # A pipe gets whole lines.
    cited = (row for part in plain(quote).splitlines() for row in wrapped(part, width - len(BAR)))
    rows = [*wrapped(line(notice.text, 2000), width), quoted("\n".join(cited))]
    rows += [f"See the rest with: errandry inbox {notice.id}"] * (quote != notice.quote)
    if notice.card and not notice.outcome:
        rows.append(f"See the whole card with: errandry show {notice.task}")
    return "\n".join(filter(None, rows))


@click.command()
@click.argument("notice", required=False)
@click.option("--all", "everything", is_flag=True, help="After the unseen ones, the others.")
@click.option(
    "--limit", type=click.IntRange(1, MAX_LISTED), default=20, show_default=True,
    help="Only the newest so many.",
)  # fmt: skip
@click.option("--peek", is_flag=True, help="Leave them unseen.")
@with_session()
def inbox(
    session: Session, notice: str | None, everything: bool, limit: int, peek: bool, as_json: bool
) -> None:
    """Show the notices that you have not seen, newest first, or one NOTICE in full."""
    if notice is None:
        found = session.call("GET", f"/api/notices?everything={everything:d}&limit={limit}", Inbox)
        notices, unseen = found.notices, found.unseen
    else:
        notices, unseen = [session.call("GET", path("/api/notices/{}", notice), NoticeView)], 0
    new = [one.id for one in notices if one.status in UNSEEN]

    if as_json:
        print_json(notices if notice is None else notices[0])
    else:
        for number, one in enumerate(notices):
            click.secho("\n" * bool(number) + heading(session, one), dim=True)
            click.echo(body(one, whole=notice is not None))
        if unseen > len(new):
            click.secho(f"\n{older(unseen - len(new))} unseen too.", dim=True)
        elif not notices:
            click.echo("No notices." if everything else "Nothing new. --all shows earlier notices.")
    if not peek and (shown := new if notice is None else [notice]):
        session.call("POST", "/api/notices/seen", list[NoticeView], Sighting(shown))


COMMANDS: tuple[click.Command, ...] = (inbox,)
