"""Some events of the ledger, turned into the lines and headings that they add or change."""

import msgspec
from msgspec import Struct

from errandry.api.activity import shapes as s
from errandry.api.activity.trace import TEXT_CHARS, Trace
from errandry.api.shapes import moment
from errandry.core import events as e
from errandry.core.events import FORGOTTEN
from errandry.core.quoting import clipped
from errandry.engine.catalog import Catalog
from errandry.ledger.index_file import Reached
from errandry.ledger.ledger import Entry, Ledger
from errandry.ledger.timeline import Line, Timeline

SEARCHED_CHARS = 20_000
_TITLE_CHARS = 200
_BUILT_IN = "local"


class Heading(Struct):
    """An errand, and the private sources that it has read so far."""

    errand: s.Errand
    read: frozenset[str]


trace_of = msgspec.json.Decoder(Trace).decode
heading_of = msgspec.json.Decoder(Heading).decode


class Batch:
    def __init__(self, ledger: Ledger, catalog: Catalog, timeline: Timeline) -> None:
        self._ledger, self._tools, self._timeline = ledger, catalog.tools, timeline
        self._headings: dict[str, Heading] = {}
        self._ops: dict[str, Trace] = {}
        self._lines: list[Line] = []

    def take(self, position: int, task: str, stored: Entry) -> None:
        event = stored.event

        def entry(kind: s.Kind, text: str = "", outcome: s.Outcome = "") -> s.TimelineEntry:
            return s.TimelineEntry(position, task, moment(stored.at), kind, text, outcome=outcome)

        match event:
            case e.Opened():
                request = event.body or e.Request(FORGOTTEN)
                text = request.title or _words(request)
                opening = (request.title or request.text or text)[: 2 * _TITLE_CHARS]
                title = clipped(" ".join(opening.split()), _TITLE_CHARS)
                errand = s.Errand(task, title, event.chat, event.routine)
                self._headings[task] = Heading(errand, event.labels.private)
                self._add(entry("run" if event.routine or event.parent else "request", text))
            case e.OwnerSaid():
                self._add(entry("message", _words(event.body or FORGOTTEN)))
            case e.Replied() | e.Compacted() | e.ModelFailed() | e.Unanswered() if event.model:
                self._prompted(entry("model"), event)
            case e.Screened() if event.model:
                self._prompted(entry("model"), event)
            case e.Screened() if event.body:
                self._add(entry("screen", "\n".join(map(str, event.body))))
            case e.Ended(state="completed"):
                self._add(entry("answer", event.body or ""))
            case e.Ended():
                outcome: s.Outcome = "failed" if event.state == "failed" else "cancelled"
                self._add(entry("end", event.body or "", outcome))
            case e.Pruned():
                for earlier, erased in self._ledger.placed(task, position - 1):
                    self.take(earlier, task, erased)
            case e.Proposed():
                read, tool = self._heading(task).read, self._tools.get(event.tool)
                self._ops[event.op] = Trace.of(entry("operation"), event, read, tool)
                self._tell_the_undone(self._ops[event.op])
            case _ if isinstance(event, e.OpEvent):
                trace, read = self._trace(event.op), self._heading(task).read
                trace.take(event, read, self._tools.get(trace.entry.tool), self._ledger.grant)
                self._tell_the_undone(trace)
        if isinstance(event, e.Labelled | e.Done | e.Failed | e.Returned):
            self._heading(task).read |= event.labels.private

    def save(self, reached: Reached) -> None:
        lines = [*self._lines, *(_line(trace, trace.entry.text) for trace in self._ops.values())]
        headings = {task: msgspec.json.encode(one) for task, one in self._headings.items()}
        self._timeline.save(lines, headings, reached)

    def _add(self, entry: s.TimelineEntry) -> None:
        whole, entry.text = entry.text[:SEARCHED_CHARS], clipped(entry.text, TEXT_CHARS)
        self._lines.append(_line(Trace(entry), whole))

    def _prompted(
        self, entry: s.TimelineEntry, event: e.ModelCall | e.ModelFailed | e.Unanswered
    ) -> None:
        """A call that failed may have delivered its prompt all the same."""
        heading = self._heading(entry.task)
        errand, replied = heading.errand, e.is_model_call(event)
        errand.steps += replied
        if e.is_model_call(event) and event.cost is not None:
            errand.cost_usd = (errand.cost_usd or 0) + event.cost
        reader = next((one for one in errand.models if one.model == event.model), None)
        if reader is None:
            reader = s.Reader(event.model, [], event.model.partition(":")[0] == _BUILT_IN)
            errand.models.append(reader)
        if (sources := sorted(heading.read)) != reader.private_sources:
            reader.private_sources = sources
            if not reader.local:
                entry.text = "The model was shown private data"
                entry.left = s.Departure([event.model], sources, replied)
                self._add(entry)

    def _tell_the_undone(self, trace: Trace) -> None:
        if trace.undoes:
            self._trace(trace.undoes).follow(trace)

    def _trace(self, op: str) -> Trace:
        if op not in self._ops:
            self._ops[op] = trace_of(self._timeline.of_op(op))
        return self._ops[op]

    def _heading(self, task: str) -> Heading:
        if task not in self._headings:
            self._headings[task] = heading_of(self._timeline.heading(task))
        return self._headings[task]


def _words(said: str | e.Request) -> str:
    return said if isinstance(said, str) else "\n".join([said.text, *said.files]).strip()


def _line(trace: Trace, text: str) -> Line:
    entry = trace.entry
    parts = [text, entry.result, *trace.destinations, *(field.text for field in entry.content)]
    if entry.left:
        parts += [*entry.left.destinations, *entry.left.private_sources]
    if entry.decision and entry.decision.verdict == "denied":
        parts.append(entry.decision.words)
    words = "\n".join(dict.fromkeys(parts))
    return Line(entry.id, entry.task, entry.op, msgspec.json.encode(trace), words, trace.marks)
