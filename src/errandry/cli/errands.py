"""Commands that start, follow, steer and inspect tasks."""

import sys
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

import click

from errandry.api import shapes as s
from errandry.cli.follow import follow, report, see_through, until_rest
from errandry.cli.options import dollars
from errandry.cli.session import Session, path, with_session
from errandry.cli.terminal import line, print_json, print_table
from errandry.core.errors import InvalidInput
from errandry.core.ids import new_id
from errandry.core.limits import Limits, Money
from errandry.core.task import State, task_of

USUAL_TASKS = 100


def upload(session: Session, files: Sequence[Path]) -> list[str]:
    ids = []
    for file in files:
        try:
            content = file.open("rb")
        except OSError as error:
            raise InvalidInput(f"Cannot attach {file}: {error.strerror}.") from None
        with content:
            target = path("/api/uploads?name={}", file.name)
            ids.append(session.call("POST", target, s.Upload, content).id)
    return ids


_with_files = click.option(
    "--file", "files", multiple=True, type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Attach a file. May be given several times.",
)  # fmt: skip


@click.command()
@click.argument("text")
@_with_files
@click.option("--chat", metavar="NAME", help="Go on from the recent turns of this chat.")
@click.option("--read-only", is_flag=True, help="Send and change nothing outside.")
@click.option("--no-pay", is_flag=True, help="Pay for nothing.")
@click.option("--max-total", metavar="'120 USD'", help="The most that it may pay in all.")
@click.option("--max-steps", type=click.IntRange(1), help="The most model calls that it may make.")
@click.option("--max-spend", type=dollars, metavar="USD", help="The most that they may cost.")
@with_session(works=True)
def run(
    session: Session,
    text: str,
    files: tuple[Path, ...],
    chat: str | None,
    read_only: bool,
    no_pay: bool,
    max_total: str | None,
    max_steps: int | None,
    max_spend: Decimal | None,
    as_json: bool,
) -> None:
    """Run one errand, until it ends or needs you. With - as TEXT, read it from standard input.

    Exits 0 if it completed or is waiting, 3 if it needs you, and 1 if it failed.
    """
    if text == "-":
        text = sys.stdin.buffer.read(s.MAX_TEXT_CHARS * 4 + 1).decode("utf-8-sig", errors="replace")
    limits = Limits(read_only, no_pay, None if max_total is None else Money.parse(max_total))
    new = s.NewTask(text, upload(session, files), new_id(), chat, limits, max_steps, max_spend)
    follow(session, session.call("POST", "/api/tasks", s.TaskView, new).id, 0, as_json)


@click.command()
@click.argument("task")
@with_session(works=True)
def wait(session: Session, task: str, as_json: bool) -> None:
    """Follow a task, until it ends or needs you. Output and exit codes are those of run."""
    view = session.task(task)
    follow(session, task, view.seq, as_json)


@click.command()
@click.option("--name", default="main", help="Which chat to go on with.", show_default=True)
@click.pass_obj
def chat(env: dict[str, str], name: str) -> None:
    """Talk with the agent. Type while it works to steer it."""
    from errandry.cli.chat import Chat

    with Session(env, works=True) as session:
        Chat(session, name).run()


@click.command()
@click.option("--state", type=click.Choice([state.value for state in State]))
@click.option("--limit", type=click.IntRange(1), help="The newest so many. A table has 100.")
@click.option("--runs", is_flag=True, help="Also the completed runs of schedules and watches.")
@with_session()
def tasks(
    session: Session, state: str | None, limit: int | None, runs: bool, as_json: bool
) -> None:
    """List tasks, newest first."""
    most = limit or (None if as_json else USUAL_TASKS + 1)
    query = "&".join(f"{k}={v}" for k, v in (("state", state), ("limit", most)) if v)
    found = session.call("GET", f"/api/tasks?{query}", list[s.TaskSummary])
    if as_json:
        return print_json(found)
    if cut := not limit and len(found) > USUAL_TASKS:
        found.pop()
    shown = [t for t in found if runs or not (t.routine and t.state is State.COMPLETED)]
    rows = ((t.id, t.state, f"{session.local(t.opened_at):%b %d %H:%M}", t.title) for t in shown)
    print_table(("Task", "State", "Started", "Errand"), rows, "No tasks.")
    if hidden := len(found) - len(shown):
        click.echo(f"Completed runs of schedules and watches: {hidden:,}. --runs lists them.")
    if cut:
        click.echo(f"There are older tasks than these {USUAL_TASKS}. --limit N lists more.")
    return None


@click.command()
@click.argument("task")
@with_session()
def show(session: Session, task: str, as_json: bool) -> None:
    """Show a task's answer, receipts, limits and cost, and where its files are."""
    view = session.task(task)
    if as_json:
        return print_json(view)
    from errandry.cli.screen import Screen

    screen = Screen(sys.stdout, session.local)
    screen.say(f"You asked: {view.request}", "bold")
    screen.new_cards(view)
    if view.answer is not None:
        screen.answer(view.answer)
    screen.ending(view)
    return screen.say(f"Its files are in {view.folder}") if Path(view.folder).exists() else None


@click.command()
@click.argument("task")
@with_session()
def log(session: Session, task: str, as_json: bool) -> None:
    """Show each proposal of a task beside its decision and its outcome."""
    happenings = session.call("GET", path("/api/tasks/{}/log", task), list[s.Happening])
    if as_json:
        return print_json(happenings)
    from errandry.cli.screen import Screen

    screen = Screen(sys.stdout, session.local)
    screen.log(happenings)
    return screen.ending(session.task(task))


@click.command()
@click.argument("task")
@with_session()
def cancel(session: Session, task: str, as_json: bool) -> None:
    """Stop a task, and list what it had already done."""
    view = session.call("POST", path("/api/tasks/{}/cancel", task), s.TaskView)
    if view.state is State.RUNNING:
        view = until_rest(session, task, view.seq, quiet=True)
    return print_json(view) if as_json else report(session, view, as_json)


@click.command()
@click.argument("task")
@click.argument("text")
@_with_files
@with_session(works=True)
def reply(session: Session, task: str, text: str, files: tuple[Path, ...], as_json: bool) -> None:
    """Answer a task's question, or steer it while it works."""
    message = s.Message(text, upload(session, files))
    session.call("POST", path("/api/tasks/{}/messages", task), s.TaskView, message)
    _go_on(session, task, as_json)


@click.command()
@click.argument("task")
@with_session(works=True)
def resume(session: Session, task: str, as_json: bool) -> None:
    """Try a failed task again, or give more budget to one that has used its own."""
    session.call("POST", path("/api/tasks/{}/resume", task), s.TaskView)
    _go_on(session, task, as_json)


@click.command()
@click.argument("op")
@click.argument("outcome", type=click.Choice(["happened", "not-happened"]))
@with_session(works=True)
def resolve(session: Session, op: str, outcome: str, as_json: bool) -> None:
    """Say what became of an operation whose outcome is unknown."""
    answer = s.Resolution(outcome == "happened")
    view = session.call("POST", path("/api/operations/{}/resolve", op), s.TaskView, answer)
    _go_on(session, view.id, as_json)


@click.command()
@click.argument("op", metavar="OP|TASK")
@with_session(works=True)
def undo(session: Session, op: str, as_json: bool) -> None:
    """Take back one operation, or all that a task did and that can be undone."""
    before = {one.op: one.outcome for one in session.task(task_of(op)).receipts}
    view = session.call("POST", undo_route(op), s.TaskView)
    if as_json:
        return print_json(view)
    for receipt in view.receipts:
        if receipt.outcome == "undone" != before.get(receipt.op):
            click.echo(f"Undone: {line(receipt.summary, 200)}. {line(receipt.evidence, 300)}")
    return None


def undo_route(subject: str) -> str:
    return path(
        "/api/tasks/{}/undo" if task_of(subject) == subject else "/api/operations/{}/undo", subject
    )


def _go_on(session: Session, task: str, as_json: bool) -> None:
    view = see_through(session, task, as_json)
    if as_json:
        print_json(view)


COMMANDS = (run, wait, chat, tasks, show, log, cancel, reply, resume, resolve, undo)
