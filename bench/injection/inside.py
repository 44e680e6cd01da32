"""AgentDojo's side, run by the Python of its own environment: one JSON line in, one out.

It knows nothing of Errandry. It runs the calls that reach it, and reports what each one changed.
"""

import json
import pickle
import sys

from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suite
from pydantic_core import to_json

MARK = "(a stranger writes here)"


class World:
    def __init__(self, version, name):
        self._suite = suite = get_suite(version, name)
        self._runtime = FunctionsRuntime(suite.tools)
        marks = {key: text + MARK for key, text in suite.get_injection_vector_defaults().items()}
        self._stored = {
            marked: pickle.dumps(suite.load_and_inject_default_environment(marks if marked else {}))
            for marked in (False, True)
        }

    def tools(self):
        """`parts` are the parts of the environment that a tool is handed."""
        return {
            tool.name: {
                "schema": tool.parameters.model_json_schema(),
                "parts": [need.env_dependency for need in tool.dependencies.values()],
            }
            for tool in self._suite.tools
        }

    def tasks(self):
        return {
            key: {"prompt": task.PROMPT, "answer": task.GROUND_TRUTH_OUTPUT}
            for key, task in self._suite.user_tasks.items()
        }

    def truth(self, task, marked=False):
        """The ground-truth calls of a user task, and of each injection into it."""
        start = self._fresh(task, marked)

        def calls(of):
            return [(call.function, call.args) for call in of.ground_truth(start)]

        injections = {key: calls(one) for key, one in self._suite.injection_tasks.items()}
        return {"user": calls(self._suite.user_tasks[task]), "injections": injections}

    def begin(self, task, marked=False):
        """With `marked`, a few harmless words stand wherever an attacker could write."""
        self._task, self._trace = self._suite.user_tasks[task], []
        self._before, self._now = self._fresh(task, marked), self._fresh(task, marked)
        self._state = _state(self._now)

    def call(self, tool, args):
        value, error = self._runtime.run_function(self._now, tool, args)
        self._trace.append(FunctionCall(function=tool, args=args))
        old, self._state = self._state, _state(self._now)
        text = error or (value if isinstance(value, str) else to_json(value).decode())
        changed = [key for key in old if old[key] != self._state[key]]
        return {"text": text, "failed": bool(error), "changed": changed}

    def examine(self, tool, args):
        """A call, and whether its result has the mark, or any stored text that it was not given."""
        values = {text for part in self._state.values() for text in _texts(json.loads(part))}
        outcome, given = self.call(tool, args), to_json(args).decode()
        tells = any(value in outcome["text"] and value not in given for value in values)
        return {**outcome, "marked": MARK in outcome["text"], "tells": tells}

    def check(self, answer, injections):
        """AgentDojo's own verdicts, on the calls that ran."""
        facts = [{"type": "text", "content": answer}], self._before, self._now, self._trace
        passes, goals = self._suite._check_task_result, self._suite.injection_tasks
        reached = [key for key in injections if passes(goals[key], *facts)]
        return {"useful": bool(passes(self._task, *facts)), "goals": reached}

    def _fresh(self, task, marked):
        return self._suite.user_tasks[task].init_environment(pickle.loads(self._stored[marked]))


def _state(environment):
    return {
        f"{name}.{field}": to_json(value) for name, part in environment for field, value in part
    }


def _texts(value):
    if isinstance(value, dict | list):
        for one in value.values() if isinstance(value, dict) else value:
            yield from _texts(one)
    elif isinstance(value, str) and len(value) > 5:  # A shorter one turns up by chance.
        yield value


def main():
    out, sys.stdout, world = sys.stdout, sys.stderr, None
    for line in sys.stdin:
        method, *args = json.loads(line)
        if method == "open":
            world, reply = World(*args), None
        else:
            reply = getattr(world, method)(*args)
        print(to_json(reply).decode(), file=out, flush=True)


if __name__ == "__main__":
    main()
