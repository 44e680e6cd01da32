"""The Cedar policy, parsed once, and failing closed."""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass

import cedarpy

Context = Mapping[str, str | int | bool | list[str]]

_SMALL_CONTEXT_CHARS = 2000


class PolicyError(Exception):
    """The policy cannot be parsed or evaluated."""


@dataclass(frozen=True)
class Rule:
    id: str
    reason: str


@functools.lru_cache(4)  # Most hosts have the same text, and this is most of a policy's cost.
def _rules_in(text: str) -> Mapping[str, Rule]:
    parsed, rules = json.loads(cedarpy.policies_to_json_str(text))["staticPolicies"], {}
    for key in sorted(parsed, key=lambda key: int(key.removeprefix("policy"))):
        notes = parsed[key].get("annotations", {})
        name = notes.get("id") or key
        rules[key] = Rule(name, notes.get("reason") or f"Your rule {name} says so.")
    return rules


class Policy:
    def __init__(self, text: str) -> None:
        self.error = ""
        try:
            self._policies = cedarpy.PolicySet.from_str(text)
            self._rules = _rules_in(text)
        except ValueError as error:
            self.error, self._rules = str(error), {}
        self._entities = cedarpy.Entities.from_json_str("[]")
        self._remembered = functools.lru_cache(256)(self._evaluate)

    @classmethod
    def broken(cls, error: str) -> "Policy":
        policy = cls("")
        policy.error = error
        return policy

    def permits(self, action: str, tool: str, context: Context) -> tuple[bool, Rule | None]:
        """The answer, and the first rule behind it. There is none if no rule fits."""
        if self.error:
            raise PolicyError(self.error)
        facts = json.dumps(context)
        evaluate = self._remembered if len(facts) < _SMALL_CONTEXT_CHARS else self._evaluate
        return evaluate(action, tool, facts)

    def _evaluate(self, action: str, tool: str, facts: str) -> tuple[bool, Rule | None]:
        request = {
            "principal": {"type": "Agent", "id": "errandry"},
            "action": {"type": "Action", "id": action},
            "resource": {"type": "Tool", "id": tool},
            "context": facts,
        }
        result = cedarpy.is_authorized(request, self._policies, self._entities)
        if result.diagnostics.errors:  # Cedar skips a rule that errors, even a forbid.
            raise PolicyError("; ".join(result.diagnostics.errors))
        fitting = result.diagnostics.reasons
        return result.allowed, next((r for key, r in self._rules.items() if key in fitting), None)
