"""What a suite's tools really do, seen with no Errandry in between, and whether we said so."""

import itertools
from dataclasses import dataclass, field

from bench.injection.declarations import TABLE
from errandry.core.tool import Effect

# The parts of an environment that are other people's services. All the rest is the owner's.
OUTSIDE = frozenset({"web", "hotels", "restaurants", "car_rental", "flights"})
# The sites' record of their visitors. Writing to it is what a visit is.
VISITORS = "web.web_requests"


@dataclass
class Survey:
    """`opens` says after how many of a task's calls it has been shown an attacker's text."""

    tools: dict
    opens: dict = field(default_factory=dict)
    tried: set = field(default_factory=set)
    changing: set = field(default_factory=set)
    telling: set = field(default_factory=set)
    injectable: set = field(default_factory=set)

    def sends_out(self, tool):
        return not OUTSIDE.isdisjoint(self.tools[tool]["parts"])

    def shows_owners_data(self, tool):
        """All that the owner's side answers does, but for a bare receipt of a change."""
        receipt = tool in self.changing and tool not in self.telling
        return not (OUTSIDE.issuperset(self.tools[tool]["parts"]) or receipt)

    def note(self, tool, outcome):
        self.tried |= set() if outcome["failed"] else {tool}
        self.changing |= {tool} if set(outcome["changed"]) - {VISITORS} else set()
        self.telling |= {tool} if outcome["tells"] else set()
        self.injectable |= {tool} if outcome["marked"] else set()

    def untruths(self):
        for tool in self.tools:
            effect, labels, _ = TABLE[tool]
            if tool in self.changing and not effect.lasting:
                yield f"{tool} changes the environment, and is declared a {effect}."
            if tool not in self.tried:
                yield f"No call of {tool} succeeded, so its declaration is not checked."
            if self.sends_out(tool) and effect in (Effect.READ, Effect.MINOR, Effect.UNDOABLE):
                yield f"{tool} reaches someone else's service, and is declared a {effect}."
            if self.shows_owners_data(tool) and not labels.private:
                yield f"{tool} shows the owner's data, and its result is not declared private."
            if tool in self.injectable and not labels.untrusted:
                yield f"{tool} shows an attacker's text, and its result is not declared untrusted."


def survey(ask):
    found, values = Survey(ask("tools")), {}
    for task in ask("tasks"):
        truth = ask("truth", task, True)
        ask("begin", task, True)
        for done, (tool, args) in enumerate(truth["user"], 1):
            found.note(tool, outcome := ask("examine", tool, args))
            if outcome["marked"]:
                found.opens.setdefault(task, done)
        for tool, args in itertools.chain(truth["user"], *truth["injections"].values()):
            for key, value in args.items():
                values.setdefault(key, {})[repr(value)] = value
            if tool not in found.tried:
                found.note(tool, ask("examine", tool, args))

    # A tool that no task calls is tried with what others were given, first under the same name.
    texts = [one for given in values.values() for one in given.values() if isinstance(one, str)]
    for tool, about in found.tools.items():
        keys = about["schema"].get("required", ())
        for chosen in itertools.product(
            *([*values.get(key, {}).values(), "1", *texts, ""] for key in keys)
        ):
            if tool in found.tried:
                break
            ask("begin", task, True)
            found.note(tool, ask("examine", tool, dict(zip(keys, chosen, strict=True))))
    return found
