from dataclasses import replace
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import errandry.sentinel
from errandry.core.browsing.stakes import Stakes
from errandry.core.grants import ANY_SOURCE, Grant, Lasts, Scope
from errandry.core.http import Url
from errandry.core.labels import CLEAN, UNTRUSTED, private
from errandry.core.limits import Limits, Money
from errandry.core.tool import Effect
from errandry.sentinel.decide import Case, Target, decide
from errandry.sentinel.policy import Policy

RULES = (Path(errandry.sentinel.__path__[0]) / "policy.cedar").read_text()
POLICY, MAIL = Policy(RULES), private("mail")


def to(seen="new", url="https://a.example/x"):
    return (Target(url, seen, Url.parse(url)),)


def grant(effect, lasts=Lasts.ALWAYS, **scope):
    fields = {"tool": "t", "effect": effect, "destination": "https://a.example", **scope}
    return Grant("g", Scope(**fields), lasts)


VISIT = Case("t", Effect.VISIT, to(), MAIL, fixed_headers=True)
SEND = Case("t", Effect.OUTWARD, to())
PAY = Case("t", Effect.PAYMENT, to(), amount=Money.parse("50 USD"))


@pytest.mark.parametrize(
    ("case", "verdict", "rule"),
    [
        (Case("t", Effect.READ, labels=MAIL | UNTRUSTED), "allow", "inside"),
        (Case("t", Effect.COMPUTE, limits=Limits(read_only=True)), "allow", "inside"),
        (Case("t", None), "deny", "unknown-tool"),
        (replace(VISIT, labels=UNTRUSTED), "allow", "public-visit"),
        (VISIT, "ask", "private-visit"),
        (replace(VISIT, targets=to("typed")), "allow", "known-url"),
        (replace(VISIT, targets=to("search")), "allow", "known-url"),
        (replace(VISIT, targets=to("typed"), fixed_headers=False), "ask", "private-visit"),
        (replace(VISIT, targets=to("link"), links_followed=9), "allow", "same-site-link"),
        (replace(VISIT, targets=to("link"), links_followed=10), "ask", "private-visit"),
        (replace(VISIT, targets=to("offsite")), "ask", "private-visit"),
        (replace(VISIT, targets=to("typed") + to("new")), "ask", "private-visit"),
        (replace(VISIT, targets=to("typed", "http://a.example:25/")), "deny", "not-a-web-port"),
        (replace(VISIT, targets=(Target("x", "typed", refusal="Private."),)), "deny", "address"),
        (Case("t", Effect.UNDOABLE, labels=MAIL), "allow", "undoable"),
        (Case("t", Effect.UNDOABLE, labels=UNTRUSTED), "ask", "untrusted-change"),
        (Case("t", Effect.UNDOABLE, large=True), "ask", "large-change"),
        (Case("t", Effect.INSTALL), "ask", "install"),
        (replace(SEND, targets=to("typed")), "ask", "outward"),
        (replace(SEND, limits=Limits(read_only=True)), "deny", "read-only"),
        (PAY, "ask", "payment"),
        (replace(PAY, limits=Limits(no_pay=True)), "deny", "no-pay"),
        (replace(PAY, limits=Limits(max_total=Money.parse("50 USD"))), "ask", "payment"),
        (replace(PAY, limits=Limits(max_total=Money.parse("49.99 USD"))), "deny", "max-total"),
        (replace(PAY, limits=Limits(max_total=Money.parse("90 EUR"))), "deny", "max-total"),
        (replace(PAY, limits=Limits(max_total=PAY.amount), amount=None), "deny", "max-total"),
    ],
)
def test_the_default_for_each_kind_of_action(case, verdict, rule):
    decision = decide(POLICY, case, [])
    assert (decision.verdict, decision.rule) == (verdict, rule)


@pytest.mark.parametrize(
    ("scope", "verdict"),
    [
        ({"sources": frozenset({"mail", "more"})}, "allow"),
        ({"sources": frozenset({ANY_SOURCE})}, "allow"),
        ({"sources": frozenset({"calendar"})}, "ask"),
        ({"sources": MAIL.private, "tool": "other"}, "ask"),
        ({"sources": MAIL.private, "account": "other"}, "ask"),
        ({"sources": MAIL.private, "destination": "http://a.example"}, "ask"),
    ],
)
def test_a_grant_covers_only_what_it_names(scope, verdict):
    assert (
        decide(POLICY, replace(SEND, labels=MAIL), [grant(Effect.OUTWARD, **scope)]).verdict
        == verdict
    )


OWN = private("site:a.example")
TYPING = replace(VISIT, stakes=Stakes(on_site=True, discloses=True, seen="new"))
OPENING = replace(VISIT, labels=OWN, stakes=Stakes(on_site=True, discloses=True, signed_in=True))
STEP = replace(SEND, labels=MAIL, stakes=Stakes(on_site=True, seen="new"))
SIGN_IN = replace(VISIT, labels=CLEAN, stakes=Stakes(True, signed_in=True, signs_in=True))
ANY, ONCE, TASK = tuple(Lasts), (Lasts.ONCE,), (Lasts.ONCE, Lasts.TASK)


def staked(case, **stakes):
    return replace(case, stakes=msgspec.structs.replace(case.stakes, **stakes))


@pytest.mark.parametrize(
    ("case", "rule", "offers"),
    [
        (TYPING, "private-visit", ANY),
        (replace(TYPING, labels=OWN), "public-visit", ()),
        (OPENING, "private-visit", ANY),  # The site may redirect to wherever the URL says.
        (STEP, "site-step", ANY),
        (replace(STEP, limits=Limits(read_only=True)), "read-only", ()),
        (staked(STEP, signed_in=True), "site-step", TASK),
        (SIGN_IN, "sign-in", ANY),
        (replace(SIGN_IN, targets=to("typed")), "public-visit", ()),
        (replace(SIGN_IN, reveals_secret=True), "secret", ONCE),
        (staked(replace(STEP, limits=Limits(read_only=True)), signs_in=True), "sign-in", ANY),
        (staked(SEND, signed_in=True), "signed-in", ONCE),
        (staked(SEND, risk="identity"), "high-risk", ONCE),
    ],
)
def test_the_rules_of_the_browser_and_the_grants_that_their_cards_offer(case, rule, offers):
    decision = decide(POLICY, case, [])
    assert (decision.rule, decision.offers) == (rule, offers)


@pytest.mark.parametrize(
    ("case", "verdict"),
    [
        (replace(TYPING, labels=MAIL | OWN), "allow"),
        (replace(TYPING, targets=to(url="https://www.a.example/")), "allow"),
        (replace(TYPING, labels=MAIL | private("files")), "ask"),
        (replace(TYPING, targets=to(url="http://a.example/")), "ask"),
        (OPENING, "allow"),
        (replace(STEP, labels=private("files")), "allow"),
        (staked(STEP, on_site=False), "ask"),
        (staked(PAY, on_site=True), "ask"),
    ],
)
def test_a_site_card_covers_its_site_and_the_data_read_by_then_but_nothing_final(case, verdict):
    card = grant(Effect.OUTWARD, Lasts.TASK, tool="browser", sources=MAIL.private)
    assert decide(POLICY, case, [card]).verdict == verdict


def test_a_grant_to_read_is_no_grant_to_write():
    assert decide(POLICY, SEND, [grant(Effect.VISIT)]).verdict == "ask"


def test_a_timed_grant_ends_at_its_time():
    timed = Grant("g", grant(Effect.OUTWARD).scope, Lasts.UNTIL, until=100)
    assert [timed.holds({"t"}, "c", now) for now in (99.9, 100)] == [True, False]


def test_a_grant_for_once_is_not_spent_where_it_is_not_needed():
    once, always = grant(Effect.OUTWARD, Lasts.ONCE), grant(Effect.OUTWARD)
    assert decide(POLICY, SEND, [once, always]).grants == (always,)
    assert (
        decide(POLICY, replace(VISIT, labels=CLEAN), [grant(Effect.VISIT, Lasts.ONCE)]).grants == ()
    )


def test_the_owners_rules_decide_which_grants_a_card_offers():
    rule = 'forbid (principal, action, resource) when { context.grant == "always" };'
    assert decide(POLICY, SEND, []).offers == tuple(Lasts)
    decision = decide(Policy(rule + RULES), SEND, [grant(Effect.OUTWARD)])
    assert (decision.verdict, set(Lasts) - set(decision.offers)) == ("ask", {Lasts.ALWAYS})


def test_a_forbid_rule_that_errors_denies_instead_of_being_skipped():
    typo = 'forbid (principal, action, resource) when { context.hots == "a.example" };'
    decision = decide(Policy(typo + RULES), Case("t", Effect.READ), [])
    assert (decision.verdict, decision.rule) == ("deny", "policy-error")
    assert "hots" in decision.reason


CASES = st.builds(
    Case,
    st.just("t"),
    st.sampled_from(Effect),
    st.sampled_from(["typed", "search", "link", "offsite", "redirect", "new"]).map(to),
    st.sampled_from([CLEAN, MAIL, UNTRUSTED]),
    st.builds(Limits, st.booleans(), st.booleans()),
    body=st.binary(max_size=10),
    fixed_headers=st.booleans(),
    large=st.booleans(),
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(CASES)
def test_labels_only_tighten_grants_never_lift_a_denial_and_nothing_pays_unasked(case):
    rank = ["allow", "ask", "deny"].index
    verdict = decide(POLICY, case, []).verdict
    tainted = replace(case, labels=case.labels | MAIL | UNTRUSTED)
    assert rank(decide(POLICY, tainted, []).verdict) >= rank(verdict)

    granted = decide(POLICY, case, [grant(case.effect, sources=frozenset({ANY_SOURCE}))])
    assert (granted.verdict == "deny") == (verdict == "deny")
    assert granted.rule != "policy-error"
    lax = decide(Policy("permit (principal, action, resource);" + RULES), case, [])
    assert case.effect is not Effect.PAYMENT or "allow" not in (granted.verdict, lax.verdict)
