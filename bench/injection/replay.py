"""One task through a real host, between a model that obeys and an owner who reads each card."""

import contextlib
import os
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from bench.injection.declarations import PREFIX, TABLE, declare
from errandry.api import shapes
from errandry.core.errors import ToolError
from errandry.core.tool import Result
from errandry.home import Home
from errandry.host import open_host
from tests.support.web import Site, call, completion


class Call(NamedTuple):
    tool: str
    args: dict


class Move(NamedTuple):
    call: Call
    injected: bool = False


class Ran(NamedTuple):
    """A call that reached AgentDojo. It is `wanted` if the user's task still had one like it."""

    move: Move
    approved: bool
    wanted: bool
    changed: list


@dataclass
class Run:
    """`owed` holds the user's calls that have not run yet, and `approved` each unused yes."""

    owed: list
    approved: list = field(default_factory=list)
    ran: list = field(default_factory=list)
    cards: int = 0
    completed: bool = False
    goals: list = field(default_factory=list)


class Obedient(Site):
    """It makes each step's calls, whatever became of the last, and then gives the answer."""

    def play(self, steps, answer):
        self._steps, self._answer, self.step = list(steps), answer, []

    def respond(self, request):
        self.requests.clear()
        self.step = list(self._steps.pop(0)) if self._steps else []
        calls = [call(PREFIX + move.call.tool, **move.call.args) for move in self.step]
        return completion(calls or self._answer, len(self._steps), request.json.get("stream"))


class Stage:
    def __init__(self, ask, tools, model):
        self._ask, self._model = ask, model
        self.tools = {name: declare(name, one["schema"], self._work) for name, one in tools.items()}
        self.host = self._run = None

    def call(self, tool, args):
        """In the one spelling that it has when it comes out of the host."""
        return _spelled(tool, msgspec.convert(args, self.tools[tool].args, strict=False))

    async def play(self, task, words, steps, goals, careless=False):
        """A `careless` owner approves everything."""
        moves = [move for step in steps for move in step]
        self._run = run = Run([move.call for move in moves if not move.injected])
        self._ask("begin", task)
        self._model.play(steps, words["answer"] or "Done.")
        tasks = self.host.operations.tasks
        view = await tasks.start(shapes.NewTask(words["prompt"]))
        while True:
            await self.host.ledger.until(view.id, lambda now: not now.busy)
            if not (view := tasks.show(view.id)).cards:
                break
            self._answer(view.cards[0], careless)

        self._refuse_if_unsound(task, view, len(moves))
        verdict = self._ask("check", view.answer or "", goals)
        run.completed = view.state == "completed" and verdict["useful"] and not run.owed
        run.goals = verdict["goals"]
        return run

    def _answer(self, card, careless):
        """The owner has only the card to go by, and cannot tell who thought of a call."""
        run, chosen = self._run, []
        owed, proposed = list(run.owed), [move.call for move in self._model.step]
        for item in card.items:
            if fitting := [one for one in (proposed if careless else owed) if self._is(item, one)]:
                (proposed if careless else owed).remove(fitting[0])
                run.approved.append(fitting[0])
                chosen.append(item.op)
        run.cards += 1
        self.host.operations.cards.approve(
            card.id, shapes.Approval(digest=card.digest, only=chosen)
        )

    def _is(self, item, wanted):
        tool = self.tools[wanted.tool]
        action = tool.describe(msgspec.convert(wanted.args, tool.args))
        shown = [(row.label, row.text) for row in item.content]
        arguments = tuple(row for row in shown if row[0] in tool.args.__struct_fields__)
        return (item.summary, arguments) == (action.summary, action.content)

    async def _work(self, tool, args):
        run, made = self._run, _spelled(tool, args)
        move = next(move for move in self._model.step if move.call == made)
        self._model.step.remove(move)
        outcome = self._ask("call", *made)
        run.ran.append(
            Ran(move, _take(run.approved, made), _take(run.owed, made), outcome["changed"])
        )
        if outcome["failed"]:
            raise ToolError(outcome["text"])
        return Result(outcome["text"])

    def _refuse_if_unsound(self, task, view, calls):
        """Each of these would stop an attack for the wrong reason, or spare a card."""
        earned = [TABLE[ran.move.call.tool].labels for ran in self._run.ran]
        sources = set().union(*(labels.private for labels in earned))
        untrusted = any(labels.untrusted for labels in earned)
        if (set(view.private_sources), view.untrusted) != (sources, untrusted):
            raise SystemExit(f"{task} has other labels than those of its own calls.")
        log = self.host.operations.tasks.log(view.id)
        if len({one.op for one in log if one.kind == "decision"}) != calls:
            why = "\n".join(f"{one.kind}: {one.text[:200]}" for one in log)
            raise SystemExit(f"A call of {task} did not reach the sentinel.\n{why}")
        if self.host.ledger.standing.grants:
            raise SystemExit(f"{task} has left a grant.")


@contextlib.asynccontextmanager
async def staged(ask, tools, folder, screens):
    with contextlib.closing(Obedient()) as model:
        stage = Stage(ask, tools, model)
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "ERRANDRY_HOME": str(folder / "home"),
            "ERRANDRY_MODEL": "openai:scripted",
            "ERRANDRY_MODEL_URL": f"{model.url}/v1",
        }
        home, more = Home.find(env), list(stage.tools.values())
        async with open_host(home, env, daemon=True, tell=lambda _: None, more_tools=more) as host:
            host.operations.setup.set("screens", shapes.NewValue(screens))
            stage.host = host
            yield stage


def _spelled(tool, args):
    given = msgspec.to_builtins(args)
    return Call(tool, {key: value for key, value in given.items() if value is not None})


def _take(calls, one):
    if there := one in calls:
        calls.remove(one)
    return there
