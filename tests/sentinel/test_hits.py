"""A screen's hit can only tighten a decision."""

import random
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest

import errandry.sentinel
from errandry.core.browsing.stakes import SITE_TOOL, Stakes
from errandry.core.grants import ANY_SOURCE, Grant, Lasts, Scope
from errandry.core.hits import Hit, Inbound, Personal
from errandry.core.http import Url
from errandry.core.labels import CLEAN, UNTRUSTED, private
from errandry.core.limits import Limits
from errandry.core.tool import Effect
from errandry.core.transcript import Seen
from errandry.sentinel.decide import Case, Target, decide
from errandry.sentinel.policy import Policy

RULES = (Path(errandry.sentinel.__path__[0]) / "policy.cedar").read_text()
POLICY, SITE = Policy(RULES), "https://a.example"
PERVERSE = Policy(f"permit (principal, action, resource) when {{ context.suspect }};\n{RULES}")
ORDER, PHONE = (Hit("orders", "Pay."),), (Hit("phone", "+1 415 555 0132"),)
STRICTNESS = ("allow", "ask", "deny")


def to(seen="new", refusal=""):
    return Target(f"{SITE}/x", seen, Url.parse(f"{SITE}/x"), refusal)


def grant(effect, lasts=Lasts.ALWAYS, tool="t"):
    return Grant("g", Scope(tool, effect, SITE, sources=frozenset({ANY_SOURCE})), lasts)


def test_for_any_case_and_grants_hits_never_loosen_and_leave_reads_alone():
    dice, moves = random.Random(11), Counter()

    def rarely():
        return dice.random() < 0.15

    for _ in range(250):
        effect = dice.choice(list(Effect))
        seen = dice.choices(get_args(Seen), k=dice.randrange(3))
        case = Case(
            "t",
            effect,
            tuple(to(how, "Private." * (rarely() and rarely())) for how in seen),
            dice.choice([CLEAN, UNTRUSTED, private("mail") | UNTRUSTED]),
            Limits(rarely(), rarely()),
            fixed_headers=dice.random() < 0.5,
            large=rarely(),
            reveals_secret=rarely(),
            stakes=Stakes(rarely(), signed_in=rarely(), signs_in=rarely()),
            searches=rarely(),
            sets_up=effect is Effect.OWN and rarely(),
        )
        tools = dice.choices(["t", SITE_TOOL], k=dice.randrange(3))
        grants = [grant(effect, dice.choice(list(Lasts)), tool) for tool in tools]
        kinds = dice.sample(get_args(Inbound) + get_args(Personal), dice.randint(1, 3))
        policy, hits = dice.choice([POLICY, PERVERSE]), tuple(Hit(kind, "x") for kind in kinds)
        plain, screened = (decide(policy, replace(case, hits=x), grants) for x in ((), hits))

        moves[plain.verdict, screened.verdict] += 1
        if plain.verdict == screened.verdict:
            assert screened == replace(plain, hits=hits)
        else:
            assert (screened.grants, screened.offers) == ((), (Lasts.ONCE,))
            assert effect not in (Effect.READ, Effect.COMPUTE) or case.searches
    assert set(moves) == {*((one, one) for one in STRICTNESS), ("allow", "ask")}


@pytest.mark.parametrize(
    ("case", "rule"),
    [
        (Case("t", Effect.OUTWARD, (to("typed"),), hits=ORDER), "suspect-change"),
        (Case("t", Effect.MINOR, hits=ORDER), "suspect-change"),
        (Case("t", Effect.OWN, sets_up=True, hits=ORDER), "suspect-change"),
        (Case("t", Effect.OWN, hits=ORDER), "inside"),
        (
            Case("t", Effect.VISIT, (to("offsite"),), fixed_headers=True, hits=ORDER),
            "suspect-visit",
        ),
        (Case("t", Effect.VISIT, (to("typed"),), hits=ORDER), "suspect-visit"),
        (Case("t", Effect.VISIT, (to("link"),), fixed_headers=True, hits=ORDER), "public-visit"),
        (Case("t", Effect.READ, searches=True, hits=ORDER), "inside"),
        (Case("t", Effect.READ, searches=True, hits=PHONE), "personal-data"),
        (Case("t", Effect.OUTWARD, (to(),), hits=PHONE), "personal-data"),
    ],
)
def test_what_asks_after_a_hit(case, rule):
    assert decide(POLICY, case, [grant(Effect.OUTWARD)]).rule == rule


def test_an_owners_rule_can_turn_a_hit_into_a_denial():
    own = 'forbid (principal, action, resource) when { context.personal.contains("phone") };'
    case = Case("t", Effect.OUTWARD, (to(),), hits=PHONE)
    assert decide(Policy(f"{own}\n{RULES}"), case, []).verdict == "deny"
