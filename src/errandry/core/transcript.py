"""What was said in a task, folded from event bodies: the model's view, and where URLs came from."""

import contextlib
import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec.structs import replace

from errandry.core import events as e
from errandry.core.context.history import History
from errandry.core.context.steps import is_errand, total
from errandry.core.conversation import Answer, Call, Message, Note, Said, Turn
from errandry.core.errors import InvalidInput
from errandry.core.events import FORGOTTEN
from errandry.core.http import Url
from errandry.core.quoting import named, one_line
from errandry.core.suspicion import Suspicion
from errandry.core.tool import Effect, Preview

MAX_INPUTS = 100
_INPUT_CHARS = 200
_EDIT_CHARS = 4000
_REWOUND = (
    "Errandry was restored from a backup. Before that, the next steps may have been done already,"
    " with no record here. Where you can, look before you send or change anything."
)
_EDITED = (
    "The owner edited your call before deciding on it. Its result is that of their version, so"
    " report theirs and not yours. These parts now read:"
)
_REST = r"[^\s<>\"，。、；！？「」（）]"
_TYPED_URL = re.compile(rf"https?://{_REST}+|(?<![\w@./-])(?:[\w-]+\.)+[a-z]{{2,}}(?:/{_REST}*)?")

Seen = Literal["typed", "search", "link", "offsite", "redirect", "new"]


def names(text: str, address: str) -> bool:
    """Whether the text has the whole of an address that is not a URL."""
    whole = rf"(?i)(?<![\w@.+/-]){re.escape(address)}(?![\w@/-]|\.\w)"
    return "://" not in address and re.search(whole, text) is not None


@dataclass
class Trail:
    """Where the task came by each URL. A URL that the model made up may carry data out."""

    words: list[str] = field(default_factory=list)
    people: dict[str, str] = field(default_factory=dict)  # mail address -> where it was first seen
    _seen: dict[str, tuple[Seen, str]] = field(default_factory=dict)

    def of(self, destination: str) -> tuple[Seen, str]:
        """How it was first seen, and in which source."""
        if destination in self._seen:
            return self._seen[destination]
        if any(names(text, destination) for text in self.words):
            return "typed", ""
        return "new", ""

    def has_words(self, text: str) -> bool:
        """Whether the owner said just this. A word or two could be picked to spell something."""
        wanted, said = " ".join(text.split()), [" ".join(words.split()) for words in self.words]
        return wanted in said or (len(wanted) >= 20 and any(wanted in words for words in said))

    def of_site(self, origin: str) -> tuple[Seen, str]:
        there = [how for url, how in self._seen.items() if url.startswith(f"{origin}/")]
        return min(there, key=lambda how: how[0] != "typed", default=("new", ""))

    def hear(self, text: str) -> None:
        self.words.append(text)
        for found in _TYPED_URL.findall(text):
            # Any of the punctuation at its end may belong to the sentence around it.
            bare = len(found.rstrip(".,;:!?'’”)]`*"))
            for spelling in (found[:end] for end in range(bare, min(len(found), bare + 4) + 1)):
                with contextlib.suppress(InvalidInput):
                    self._seen[str(Url.typed(spelling))] = ("typed", "")

    def vouch(self, addresses: Iterable[str]) -> None:
        """The owner has typed these, and nothing of the text around them."""
        self._seen |= dict.fromkeys(addresses, ("typed", ""))

    def meet(self, people: Iterable[tuple[str, str]]) -> None:
        for address, where in people:
            self.people.setdefault(address, where)

    def see(self, report: e.Report) -> None:
        self.meet(report.people)
        for link in report.links if report.links_are else ():
            how: Seen = "search"
            if report.links_are == "page":
                how = "link" if _site(link) == _site(report.source) else "offsite"
            if self._seen.get(link, ("offsite",))[0] == "offsite":
                self._seen[link] = (how, report.source)


def is_whole(call: e.Proposal | None) -> bool:
    """Whether forgetting has left it alone, so that it can still be undone."""
    return call is not None and call.salt not in ("", FORGOTTEN)


def changes_of(edit: e.Edit, most: int) -> str:
    """The parts that the owner changed, each cut to `most` characters."""
    return "\n".join(
        f"{label}: {text[:most] or '(none)'}{' […]' * (len(text) > most)}"
        for label, text in edit.changed
    )


def _site(url: str) -> str:
    return url.partition("://")[2].partition("/")[0].removeprefix("www.")


class Remark(NamedTuple):
    """A later message of the owner's, or a question that the agent put to them."""

    seq: int
    at: float
    by: Literal["owner", "agent"]
    text: str
    files: tuple[str, ...] = ()
    key: str = ""


class Called(NamedTuple):
    """A call of the latest turn, and the place of its answer. It is `reworded` by a hook."""

    call: Call
    place: int
    reworded: bool = False


@dataclass
class Transcript:
    request: e.Request = field(default_factory=lambda: e.Request(FORGOTTEN))
    trail: Trail = field(default_factory=Trail)
    suspicion: Suspicion = field(default_factory=Suspicion)
    status: str = ""
    status_at: float = 0
    question: str = ""
    reply: str = ""
    ending: str = ""
    trouble: str = ""
    remarks: list[Remark] = field(default_factory=list)
    proposals: dict[str, e.Proposal] = field(default_factory=dict)
    previews: dict[str, Preview] = field(default_factory=dict)
    previewed_at: dict[str, float] = field(default_factory=dict)
    marks: dict[str, dict[str, str]] = field(default_factory=dict)
    evidence: dict[str, str] = field(default_factory=dict)  # on lasting operations, for receipts
    results: dict[str, int] = field(default_factory=dict)  # recent operation -> its result's event
    inputs: dict[str, str] = field(default_factory=dict)  # what it has read: summary -> operation
    briefs: dict[str, str] = field(default_factory=dict)  # of the open subtasks
    outcome: Answer = field(default_factory=lambda: Answer("It was not carried out.", failed=True))

    # The model's latest (call, result) pairs, to notice when it goes in circles.
    recent: deque[tuple[int, int]] = field(default_factory=lambda: deque(maxlen=12))
    since_warning: int | None = None

    # For hooks: the latest request, the latest turn's calls by operation, and their last notes.
    errand: str = ""
    routed_by: str = ""
    calls: dict[str, Called] = field(default_factory=dict)
    advice: dict[str, str] = field(default_factory=dict)

    history: History = field(default_factory=History)
    # What comes up while the model works waits here, so that no call is split from its answer.
    _inbox: list[tuple[int, Said | Note]] = field(default_factory=list)
    _unanswered: list[tuple[int, str]] = field(default_factory=list)
    _free_slots: deque[Called] = field(default_factory=deque)
    _slots: dict[str, int] = field(default_factory=dict)
    _announced: dict[str, str] = field(default_factory=dict)
    _reading: set[str] = field(default_factory=set)

    def messages(self) -> list[Message]:
        return [*self.history.messages(), *(message for _, message in self._inbox)]

    @property
    def weight(self) -> int:
        """The tokens of `messages`, but for the images that `history` counts."""
        return self.history.weight + total([message for _, message in self._inbox], True)

    def unanswered(self) -> str:
        """The owner's words, or a run's errand, that the model has yet to see."""
        return "\n".join(text for _, text in self._unanswered)

    def summary(self, op: str) -> str:
        known = (self.previews.get(op), self.proposals.get(op))
        return next((one.action.summary for one in known if one and one.action), FORGOTTEN)

    def apply(self, seq: int, at: float, event: e.TaskEvent) -> None:
        self.suspicion.apply(seq, event)
        match event:
            case e.Opened():
                self.request = event.body or self.request
                for turn in self.request.earlier:
                    self.history.recall(turn.request, turn.answer)
                    self.trail.hear(turn.request)
                self._inbox += [(seq, replace(note, lasting=True)) for note in self.request.notes]
                for note in filter(is_errand, self.request.notes):
                    self._charge(seq, note.text)
                if event.routine or event.parent:
                    self.trail.hear(self.request.text)
                else:
                    self._hear(seq, self.request.text)
            case e.OwnerSaid():
                body = event.body or FORGOTTEN
                said = e.Request(body) if isinstance(body, str) else body
                self.remarks.append(Remark(seq, at, "owner", said.text, said.files, event.key))
                if said.text.strip():
                    self._hear(seq, said.text)
                self.recent.clear()
            case e.Resumed():
                self.recent.clear()
            case e.Noted():
                self.since_warning = 0 if event.warning else self.since_warning
                self._inbox.append((seq, Note(event.body or FORGOTTEN)))
            case e.Rewound():
                self._inbox.append((seq, Note(_REWOUND)))
            case e.Supplied() if event.body:
                self._inbox.append((seq, replace(event.body, lasting=True, aside=True)))
            case e.Replied():
                self._take_turn(seq, at, event)
            case e.Compacted():
                self._compact(event)
            case e.Hooked():
                self._heed(seq, event)
            case e.Asked():
                self.question = event.body or FORGOTTEN
                self.remarks.append(Remark(seq, at, "agent", self.question))
            case e.Ended():
                self.ending = event.body or ""
            case e.Delegated():
                self.briefs[event.subtask] = event.body or FORGOTTEN
            case e.Returned():
                brief = named(self.briefs.pop(event.subtask), 100)
                self._announced[event.subtask] = f"Subtask {event.subtask}, {brief}: {event.state}."
                self._bring(seq, event.subtask, event.body)
                self._tell(seq, event.subtask, event.body or e.Report(FORGOTTEN), failed=False)
            case e.Proposed():
                self._expect(event)
            case e.Edited():
                self._revise(seq, event)
            case e.Previewed() if event.body:
                self.previews[event.op], self.previewed_at[event.op] = event.body, event.as_of or at
                self.trail.meet(event.body.people)
            case e.Marked() if event.body is not None:
                self.marks.setdefault(event.op, {})[event.name] = event.body
            case e.ModelFailed() | e.Postponed() | e.Deferred():
                self.trouble = event.body or FORGOTTEN
            case e.Lost() | e.LookedUp() if event.op in self.evidence:
                earlier = self.evidence[event.op] if isinstance(event, e.LookedUp) else ""
                self.evidence[event.op] = f"{earlier} {event.body or ''}".strip()
            case e.Decided(verdict="deny"):
                self._close(seq, event.op, e.Report(f"Refused: {event.body}"), failed=True)
            case e.Declined():
                text = f"The owner said no. {event.body or ''}".strip()
                if event.op not in self._slots and event.op not in self._announced:
                    self._inbox.append((seq, Note(f"{self.summary(event.op)}: not sent. {text}")))
                self._close(seq, event.op, e.Report(text), failed=True)
            case e.Detached():
                self._bring(seq, event.op, event.body)
                self._tell(seq, event.op, event.body or e.Report(FORGOTTEN), failed=False)
                self._announced[event.op] = f"The background command {event.op} has ended."
            case e.Done() | e.Failed():
                report = event.body or e.Report(FORGOTTEN)
                self._bring(seq, event.op, event.body)
                if isinstance(event, e.Done) and event.op in self._reading:
                    self._keep_input(event.op)
                self._close(seq, event.op, report, failed=isinstance(event, e.Failed))

    def _hear(self, seq: int, text: str) -> None:
        self._inbox.append((seq, Said(text)))
        self.trail.hear(text)
        self._charge(seq, text)

    def _charge(self, seq: int, errand: str) -> None:
        self.errand = errand
        self._unanswered.append((seq, errand))

    def _take_turn(self, seq: int, at: float, event: e.Replied) -> None:
        for arrived, message in self._inbox:
            if arrived <= event.seen:
                self.history.add(message)
        if not event.hook:
            self._unanswered = [entry for entry in self._unanswered if entry[0] > event.seen]
        self._inbox = [entry for entry in self._inbox if entry[0] > event.seen]
        exchange = event.body or e.Exchange(Turn(FORGOTTEN))
        if exchange.status:
            self.status, self.status_at = exchange.status, at
            self.history.add(Note(exchange.status, status=True))
        self.history.add(exchange.turn, turn_of=seq)
        self.reply, self.routed_by, self.calls = exchange.turn.text, event.hook, {}
        self._free_slots = deque(
            Called(call, self.history.add(Answer("No result.", failed=True)))
            for call in exchange.turn.calls
        )

    def _compact(self, event: e.Compacted) -> None:
        """What was kept of calls that are over goes with them. The ledger still has it."""
        self.history.fold(event.until, event.body or FORGOTTEN, event.room)
        self.results = {op: seq for op, seq in self.results.items() if seq > event.until}
        for known in (self.previews, self.previewed_at, self.marks):
            for op in known.keys() - self.proposals.keys():
                del known[op]
        self.advice.clear()

    def _heed(self, seq: int, event: e.Hooked) -> None:
        text, source = FORGOTTEN if event.body is None else event.body, f"the hook {event.hook}"
        if not event.op:
            self.advice[event.hook] = text
            note = Note("From a hook:", text, source) if event.fenced else Note(text)
            self._inbox.append((seq, replace(note, aside=True)))
        elif (called := self.calls.get(event.op)) and isinstance(
            old := self.history.at(called.place), Answer
        ):
            self.calls[event.op] = called._replace(reworded=True)
            source = old.source or source * event.fenced
            self.history.answer(called.place, replace(old, text=text, source=source))

    def _expect(self, event: e.Proposed) -> None:
        proposal = self.proposals[event.op] = event.body or e.Proposal(FORGOTTEN)
        if event.effect and event.effect.lasting:
            self.evidence[event.op] = ""
        elif event.effect in (Effect.READ, Effect.VISIT, Effect.COMPUTE) and event.by != "command":
            self._reading.add(event.op)
        if event.by == "model" and self._free_slots:
            called = self.calls[event.op] = self._free_slots.popleft()
            self._slots[event.op] = called.place
        elif event.by == "page" and event.parent in self.calls:  # It completes that call's answer.
            self._slots[event.op] = self.calls[event.parent].place
        elif event.by in ("errandry", "page") and proposal.action:
            self._announced[event.op] = proposal.action.summary
        elif event.by == "script" and event.op in self.evidence:
            self._announced[event.op] = f"A command's call of {event.tool} has ended."

    def _revise(self, seq: int, event: e.Edited) -> None:
        edit, was = event.body or e.Edit(e.Proposal(FORGOTTEN), (), ()), self.summary(event.op)
        self.proposals[event.op] = edit.proposal
        self.previews.pop(event.op, None)
        self.trail.vouch(edit.typed)
        # It is quoted, since much of it may be the model's or a stranger's words, left standing.
        quote = f"Your call: {was}\n{changes_of(edit, _EDIT_CHARS)}"
        self._inbox.append((seq, Note(_EDITED, quote, "the edited call")))

    def _bring(self, seq: int, op: str, report: e.Report | None) -> None:
        """What is neither fenced nor read from somewhere is Errandry's own word.

        What a script is given reaches the model only if the script prints it.
        """
        if report and (report.source or op in self._reading):
            told = op in self._slots or op in self._announced
            source = report.source or self.summary(op)[:_INPUT_CHARS]
            report = report if told else e.Report("", hits=report.hits)
            self.suspicion.expect(seq, replace(report, source=source))

    def _keep_input(self, op: str) -> None:
        self.inputs.setdefault(one_line(self.summary(op), _INPUT_CHARS), op)
        if len(self.inputs) > MAX_INPUTS:
            del self.inputs[next(iter(self.inputs))]

    def _close(self, seq: int, op: str, report: e.Report, failed: bool) -> None:
        self._reading.discard(op)
        self.outcome = Answer(report.excerpt or report.text, failed)
        if op in self._slots:
            self.recent.append((hash(self.proposals[op].twin), hash(report.text)))
            self.since_warning = None if self.since_warning is None else self.since_warning + 1
        self._tell(seq, op, report, failed)
        if op in self.evidence:  # Its proposal is kept too, for the receipt and for undo.
            self.evidence[op] = report.text[:300]
        else:
            self.proposals.pop(op, None)

    def _tell(self, seq: int, op: str, report: e.Report, failed: bool) -> None:
        self.trail.see(report)
        text = report.excerpt or report.text
        if op in self._slots:
            answer = Answer(text, failed, report.source, report.images)
            self.history.answer(self._slots.pop(op), answer)
        elif op in self._announced:
            note = Note(self._announced.pop(op), text, report.source or op, report.images)
            self._inbox.append((seq, note))
        else:
            return
        self.results[op] = seq
