"""`errandry chat`: the prompt stays live while the agent works, so that typing steers it."""

import contextlib
import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from errandry.api import shapes as s
from errandry.cli.chat_notices import ChatNotices
from errandry.cli.decisions import span
from errandry.cli.errands import undo_route, upload
from errandry.cli.follow import at_rest, updates
from errandry.cli.screen import Screen
from errandry.cli.session import Session, path
from errandry.cli.terminal import plain
from errandry.core.errors import ErrandryError, InvalidInput
from errandry.core.ids import new_id
from errandry.core.task import OPEN, State

_HELP = """\
/approve [task|chat|2h|always]  approve the card     /file PATH  attach to your next message
/deny [REASON]                  deny the card        /new        start a fresh chat
/stop, or Ctrl-C                stop the errand      /resume     try it again
/undo OP, /resolve OP OUTCOME   as a receipt offers  /quit, or Ctrl-D"""


def finished_blocks(text: str) -> int:
    """How much of a growing Markdown text is final: up to the last blank line outside code."""
    done, at, fenced = 0, 0, False
    for row in text.splitlines(keepends=True):
        at += len(row)
        fenced ^= row.lstrip().startswith(("```", "~~~"))
        done = at if row == "\n" and not fenced else done
    return done


class Chat:
    def __init__(self, session: Session, name: str) -> None:
        self._session, self._name = session, name
        self._screen = Screen(sys.stdout, session.local, chat=True)
        self._notices = ChatNotices(session, lambda text, style: self._screen.say(text, style))
        self._files: list[Path] = []
        self._view: s.TaskView | None = None
        self._follower: threading.Thread | None = None
        self._resting = threading.Event()
        self._resting.set()
        self._drawn = self._draft = ""
        self._redraw: Callable[[], None] = lambda: None

    def run(self) -> None:
        self._session.call("POST", "/api/prepare", s.Status)
        with contextlib.suppress(EOFError), contextlib.closing(self._notices):
            if sys.stdin.isatty() and sys.stdout.isatty():
                self._converse()
            else:
                self._rejoin()
                self._resting.wait()
                for typed in sys.stdin:
                    self._take(typed.strip())
                    self._resting.wait()

    def _converse(self) -> None:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.formatted_text import StyleAndTextTuples
        from prompt_toolkit.patch_stdout import patch_stdout

        def prompt() -> StyleAndTextTuples:
            draft = "\n".join(plain(self._draft).strip().splitlines()[-12:])
            doing = "" if self._resting.is_set() else "working; type to steer, Ctrl-C to stop\n"
            return [("", f"{draft}\n" if draft else ""), ("ansibrightblack", doing), ("bold", "› ")]

        reader = PromptSession[str](prompt, erase_when_done=True)
        self._redraw = reader.app.invalidate
        with patch_stdout(raw=True):
            self._screen = Screen(sys.stdout, self._session.local, chat=True, terminal=True)
            self._screen.say("What shall I do? /help lists the commands.")
            self._rejoin()
            while True:
                try:
                    typed = reader.prompt().strip()
                except KeyboardInterrupt:
                    typed = "/stop" if self._open_task() else ""
                if typed:
                    self._screen.say(f"\n› {typed}", "bold")
                    self._take(typed)

    def _rejoin(self) -> None:
        """Show what has come in, and pick up the owner's last errand if it is still open."""
        latest = path("/api/tasks?limit=20&chat={}", self._name)
        tasks = self._session.call("GET", latest, list[s.TaskSummary])
        last = next((task for task in tasks if not task.routine), None)
        unfinished = [last] if last and last.state in OPEN else []
        self._notices.followed.update(task.id for task in unfinished)
        self._notices.open(self._name)
        for task in unfinished:
            self._screen.say(f"Still open: {task.title}", "bold")
            view = self._session.task(task.id)
            self._follow(view, view.seq)

    def _take(self, typed: str) -> None:
        word, _, rest = typed.partition(" ")
        try:
            self._notices.confirm(self._name)
            if word.startswith("/") and word[1:].isalpha():
                self._obey(word[1:], rest.strip())
            elif typed:
                files, self._files = upload(self._session, self._files), []
                if task := self._open_task():
                    self._post("/api/tasks/{}/messages", task, s.Message(typed, files))
                    return
                new = s.NewTask(typed, files, key := new_id(), self._name)
                self._notices.followed.add(key)
                self._follow(self._session.call("POST", "/api/tasks", s.TaskView, new), 0)
        except ErrandryError as error:
            self._screen.say(str(error), "red")

    def _obey(self, command: str, rest: str) -> None:
        last = self._view.id if self._view else ""
        match command, rest.split():
            case "approve", _:
                card, lasts = self._card(), rest.removesuffix(" wide")
                how_long = span(lasts or "once", self._session)
                answer = s.Approval(*how_long, digest=card.digest, wide=lasts != rest)
                self._post("/api/approvals/{}/approve", card.id, answer)
            case "deny", _:
                self._post("/api/approvals/{}/deny", self._card().id, s.Denial(rest))
            case "stop", [] if self._open_task():
                self._post("/api/tasks/{}/cancel", last)
            case "resume", [] if last:
                self._post("/api/tasks/{}/resume", last)
            case "undo", [op]:
                self._session.call("POST", undo_route(op), s.TaskView)
                self._screen.say("Undone.", "green")
            case "resolve", [op, "happened" | "not-happened" as outcome]:
                self._post("/api/operations/{}/resolve", op, s.Resolution(outcome == "happened"))
            case "file", [_, *_]:
                if not (file := Path(rest.strip("'\"")).expanduser()).is_file():
                    raise InvalidInput(f"{file} is not a file.")
                self._files.append(file)
                self._screen.say(f"{file.name} goes with your next message.")
            case "new", [] if not self._open_task():
                self._name, self._view = new_id(), None
                self._screen.say("A fresh chat. Nothing said before is in it.")
            case "quit" | "exit", _:
                raise EOFError
            case _:
                self._screen.say(_HELP)

    def _open_task(self) -> str:
        return self._view.id if self._view and self._view.state in OPEN else ""

    def _card(self) -> s.CardView:
        if not self._view or not self._view.cards:
            raise InvalidInput("No card is open.")
        return self._view.cards[-1]

    def _post(self, template: str, subject: str, body: Struct | None = None) -> None:
        self._resting.clear()
        try:
            self._session.call("POST", path(template, subject), dict, body)
        except ErrandryError:
            self._resting.set()
            raise
        if self._view and not (self._follower and self._follower.is_alive()):
            self._follow(self._view, self._view.seq)

    def _follow(self, view: s.TaskView, after: int) -> None:
        self._view = view
        self._resting.clear()
        self._follower = threading.Thread(target=self._draw, args=(view.id, after), daemon=True)
        self._follower.start()

    def _draw(self, task: str, after: int) -> None:
        try:
            for update in updates(self._session, task, after):
                if isinstance(update, str):
                    self._draft += update
                    self._flush(finished_blocks(self._draft))
                elif isinstance(update, s.Happening):
                    self._happened(update)
                elif self._shown(update):
                    break
                self._redraw()
        except ErrandryError as error:
            self._screen.say(str(error), "red")
        self._resting.set()
        self._redraw()

    def _happened(self, one: s.Happening) -> None:
        if one.kind == "model":
            # The record has the whole reply, of which the stream may have brought only a part.
            whole = one.text.strip()
            self._draft = whole.removeprefix(self._drawn.strip())
            self._flush(len(self._draft))
        if one.kind in ("model", "end") or one.status == "model_failed":
            self._drawn = self._draft = ""
        self._screen.step(one)

    def _flush(self, size: int) -> None:
        block, self._draft = self._draft[:size], self._draft[size:]
        if block.strip():
            if self._drawn and not re.match(r"\s*([-*+] |\d+\. |```)", block):  # Those bring a gap.
                self._screen.say("")
            self._screen.answer(block.strip("\n"))
        self._drawn += block

    def _shown(self, view: s.TaskView) -> bool:
        """Draw what is new in a task's state. Returns whether it has ended."""
        self._screen.new_cards(view)
        self._view = view
        if at_rest(view) and view.state is not State.NEEDS_APPROVAL:
            self._screen.ending(view)
        if view.state in OPEN:
            (self._resting.set if at_rest(view) else self._resting.clear)()
        return view.state not in OPEN
