"""Drawing steps, cards, answers and logs for a person at a terminal."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import IO

from rich import box
from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from errandry.api import shapes as s
from errandry.cli.artifact_screen import CHECK_COLOURS, CHECK_WORDS
from errandry.cli.terminal import line, plain
from errandry.core.artifacts.drafts import KIND_WORDS
from errandry.core.task import State

_COLOURS = {"allow": "green", "approved": "green", "done": "green", "ask": "yellow"}
_COLOURS |= dict.fromkeys(("deny", "denied", "declined", "failed"), "red") | {"unknown": "magenta"}
_FLAGS = {"task": "--for task", "chat": "--for chat", "until": "--for 2h", "always": "--always"}
_WORDS = {"task": "task", "chat": "chat", "until": "2h", "always": "always"}
_PICTURED = "See the page in the app, under Needs you: errandry open"


class Screen:
    """In a `chat`, the hints name slash commands in place of shell commands."""

    def __init__(
        self,
        file: IO[str],
        local: Callable[[datetime], datetime],
        chat: bool = False,
        terminal: bool | None = None,
    ) -> None:
        self._console = Console(file=file, force_terminal=terminal, highlight=False, markup=False)
        self._local, self._chat = local, chat
        self._cards_shown: set[str] = set()

    def say(self, text: str, style: str = "dim") -> None:
        self._console.print(Text(plain(text), style), soft_wrap=True)

    def answer(self, text: str) -> None:
        if not self._console.is_terminal:
            self.say(text, "")
            return
        from rich.markdown import Markdown

        self._console.print(Markdown(plain(text), hyperlinks=False))

    def step(self, one: s.Happening) -> None:
        """One line as each call is proposed, and another only if something is the matter."""
        width = self._console.width - 6
        if one.kind == "proposal":
            indent = "    " if one.status in ("command", "page") else "  "
            self.say(f"{indent}· {line(one.text, width - 2)}")
        elif one.status in ("deny", "failed", "unknown", "model_failed") and one.kind != "end":
            self.say(f"    ✗ {line(one.text, width * 2)}", _COLOURS.get(one.status, "yellow"))
        elif one.status in ("subtask", "examined"):
            self.say(f"    {line(one.text, width)}")
        elif one.status == "screened":
            self.say(f"    ! {line(one.text, width * 3)}", "yellow")
        elif one.status == "deferred":
            self.say(f"    … held up: {line(one.text, width * 2)}", "yellow")
        elif one.status == "background":
            self.say("    … goes on in the background")

    def new_cards(self, view: s.TaskView) -> None:
        for card in view.cards:
            if card.id not in self._cards_shown:
                self._cards_shown.add(card.id)
                self.card(card)

    def card(self, card: s.CardView) -> None:
        parts: list[RenderableType] = []
        for item in card.items:
            grid = Table.grid(padding=(0, 2))
            grid.add_column(style="dim", no_wrap=True)
            grid.add_column(overflow="fold")
            goes = "Goes to" if any(field.label == "To" for field in item.content) else "To"
            for warning in item.warnings:
                grid.add_row(Text("Warning", "red"), Text(plain(warning, exact=True), "bold red"))
            rows = [(goes, f"{to.address}  ({to.origin})") for to in item.destinations]
            rows += [(field.label, field.text) for field in item.content]
            rows += [("Picture", _PICTURED)] * bool(item.picture)
            rows += [("Has read", ", ".join(item.private_sources))] * bool(item.private_sources)
            rows += [("Why ask", item.why)] + [("Item", item.op)] * (len(card.items) > 1)
            for label, text in rows:
                style = "bold yellow" if item.pays and label == "Total" else ""
                grid.add_row(Text(line(label, 20)), Text(plain(text, exact=True), style))
            parts += [Text(line(item.summary, 300), "bold"), grid, Text()]
        parts.append(Text(f"You asked: {line(card.request, 500)}", "dim"))
        if card.expires_at:
            parts.append(Text(f"Expires {self._local(card.expires_at):%a %d %b %H:%M}", "dim"))
        title = Text(f"Needs your approval · {card.id}", "bold yellow")
        width = min(self._console.width, 100)
        self._console.print(
            Panel(
                Group(*parts), title=title, title_align="left", border_style="yellow", width=width
            )
        )
        spelling = _WORDS if self._chat else _FLAGS
        of_sites = all(item.site for item in card.items)
        offers = [offer for offer in card.offers if not (of_sites and offer == "task")]
        more = " | ".join(spelling[offer] for offer in offers if offer in spelling)
        approve = self._command("approve", card.id) + (f" [{more}]" if more else "")
        approve += "  (allows the site for the whole errand)" * any(x.site for x in card.items)
        if card.wider:
            wide = f"{spelling['always']} {'wide' if self._chat else '--wide'}"
            approve += f"\n  {self._command('approve', card.id)} {wide}  (to {card.wider})"
        self.say(f"  {approve}\n  {self._command('deny', card.id)} [REASON]", "yellow")
        if any(item.draft for item in card.items) and not self._chat:
            self.say(f"  errandry edit {card.id}", "yellow")

    def ending(self, view: s.TaskView) -> None:
        """What stands beside the answer. It is drawn from the ledger, whatever the model claims."""
        if view.pruned:
            self.say("It was pruned: its words and its files are erased.")
        elif view.state is State.FAILED:
            self.say(f"Failed: {view.reason}", "red")
            self.say(f"Try again with: {self._command('resume', view.id)}")
        elif view.needs == "answer":
            self.say(f"The agent asks: {view.reason}", "bold")
            if view.handover:
                self.say(
                    "Take over the browser in the app, under Needs you: errandry open", "yellow"
                )
            if not self._chat:
                self.say(f'Answer with: errandry reply {view.id} "..."', "yellow")
        elif view.needs == "sign_in":
            self.say(f"{view.reason} The task then goes on by itself.", "yellow")
        elif view.needs == "budget":
            self.say(f"{view.reason} Go on with: {self._command('resume', view.id)}", "yellow")
        elif view.state is State.WAITING and view.paused:
            self.say(view.reason or "", "yellow")
        elif view.state is State.WAITING and view.wake_at:
            self.say(f"Waiting until {self._local(view.wake_at):%a %d %b %H:%M}. {view.reason}")
        elif view.state is State.CANCELLED:
            self.say("Stopped.", "")

        for made in view.artifacts:
            self._made(made)
        for receipt in view.receipts:
            if receipt.outcome != "pending":
                self._receipt(receipt)
        if sum(receipt.can_undo for receipt in view.receipts) > 1:
            self.say(f"Undo all of it with: {self._command('undo', view.id, keep=True)}")
        spent = view.spent
        facts = [f"Task {view.id} {view.state.replace('_', ' ')}"]
        facts += ["nothing sent or changed outside"] * all(
            receipt.outcome in ("pending", "denied") for receipt in view.receipts
        )
        facts += [*view.limits, f"{spent.steps} step{'s' * (spent.steps != 1)}"]
        facts.append(f"{spent.input_tokens + spent.output_tokens:,} tokens")
        facts += [f"${spent.cost_usd:.4f}"] if spent.cost_usd else []
        self.say(" · ".join(facts))

    def log(self, happenings: Sequence[s.Happening]) -> None:
        table = Table("Step", "Proposal", "Decision", "Outcome", box=box.SIMPLE_HEAD, expand=True)
        for column, ratio in zip(table.columns[1:], (4, 3, 4), strict=True):
            column.ratio, column.overflow = ratio, "fold"
        rows: dict[str, list[Text]] = {}
        step = 0
        for one in happenings:
            if one.kind == "model":
                step += 1
            if one.kind == "proposal":
                rows[one.op] = [Text(str(step), "dim"), Text(line(one.text, 300)), Text(), Text()]
                rows[one.op][1].append(f"  {one.op}", "dim")
                table.add_row(*rows[one.op])
            elif one.status == "examined":
                rows[one.op][1].plain = ""
                rows[one.op][1].append(line(one.text, 300)).append(f"  {one.op}", "dim")
            elif one.kind in ("decision", "outcome"):
                cell = rows[one.op][2 if one.kind == "decision" else 3]
                cell.append("\n" * bool(cell) + one.status, _COLOURS.get(one.status, ""))
                cell.append(f" {line(one.text, 200)}", "dim")
            elif one.kind != "card" and one.text and one.status != "completed":
                at = step + (one.status == "model_failed")
                who = {"owner": "You: ", "model": "Agent: "}.get(one.kind, "")
                words = Text(who + line(one.text, 400), "bold" if one.kind == "owner" else "italic")
                if one.kind == "end" or one.status == "model_failed":
                    label = "The task" if one.kind == "end" else "Call the model"
                    status = one.status.removeprefix("model_")
                    table.add_row(str(at), label, "", Text.assemble((f"{status} ", "red"), words))
                else:
                    table.add_row(Text(str(at), "dim"), words)
        self._console.print(table)

    def _made(self, made: s.MadeView) -> None:
        check, colour = "since revised", ""
        if made.verification:
            check, colour = CHECK_WORDS[made.verification], CHECK_COLOURS[made.verification]
        facts = f"{KIND_WORDS[made.kind]}, version {made.version}, {check}"
        self.say(f"Artifact ({facts}): {line(made.title)}", colour)
        self.say(f"  Get it with: errandry artifact save {made.id}")

    def _receipt(self, receipt: s.Receipt) -> None:
        colour = _COLOURS.get(receipt.outcome, "")
        self.say(f"Receipt: {receipt.outcome}: {line(receipt.summary, 200)}", colour)
        if receipt.can_undo:
            self.say(f"  Undo with: {self._command('undo', receipt.op, keep=True)}")
        if receipt.outcome == "unknown":
            self.say(f"  {line(receipt.evidence, 1000)} Check, then say what you found:")
            answers = "happened | not-happened"
            self.say(f"  {self._command('resolve', receipt.op, keep=True)} {answers}", "yellow")

    def _command(self, name: str, subject: str, keep: bool = False) -> str:
        if self._chat:
            return f"/{name} {subject}" if keep else f"/{name}"
        return f"errandry {name} {subject}"
