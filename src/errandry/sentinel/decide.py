"""The decision. It reads declarations and labels, and never what the model says of a call."""

from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace as changed

from msgspec.structs import replace

from errandry.core.browsing.sites import site_of, source_of
from errandry.core.browsing.stakes import SITE_TOOL, Stakes
from errandry.core.events import Verdict
from errandry.core.grants import Grant, Lasts, Scope
from errandry.core.hits import Hit
from errandry.core.http import Url
from errandry.core.labels import CLEAN, Labels
from errandry.core.limits import Limits, Money
from errandry.core.tool import Effect, InExtension
from errandry.core.transcript import Seen
from errandry.sentinel.policy import Context, Policy, PolicyError

JUDGED_BODY_BYTES = 1 << 16
_STRICTNESS = ("allow", "ask", "deny")


@dataclass(frozen=True)
class Target:
    """One destination. `refusal` is the address guard's word on it, which no rule overrides."""

    address: str = ""
    seen: Seen = "new"
    url: Url | None = None
    refusal: str = ""

    @property
    def site(self) -> str:
        """What a grant names: a URL's origin, or else the whole address."""
        return self.url.origin if self.url else self.address


@dataclass(frozen=True)
class Case:
    """All that a decision depends on. `fixed_headers` says that the model chose only the URL.

    A read that `searches` hands its words to a provider. A call that `sets_up` makes a routine
    which will run errands. The `thread` is as in a Preview.
    """

    tool: str
    effect: Effect | None
    targets: tuple[Target, ...] = ()
    labels: Labels = CLEAN
    limits: Limits = Limits()  # noqa: RUF009
    account: str = ""
    account_read_only: bool = False
    method: str = ""
    body: bytes = b""
    fixed_headers: bool = False
    large: bool = False
    reveals_secret: bool = False
    amount: Money | None = None
    paid: tuple[Money, ...] = ()
    links_followed: int = 0
    extension: InExtension | None = None
    stakes: Stakes = Stakes()  # noqa: RUF009
    searches: bool = False
    sets_up: bool = False
    thread: str = ""
    hits: tuple[Hit, ...] = ()


@dataclass(frozen=True)
class Decision:
    """An allow names the `grants` that it needed. An ask names those that its card may offer."""

    verdict: Verdict
    rule: str
    reason: str
    grants: tuple[Grant, ...] = ()
    scopes: tuple[Scope, ...] = ()
    offers: tuple[Lasts, ...] = ()
    hits: tuple[Hit, ...] = ()


def decide(policy: Policy, case: Case, grants: Sequence[Grant]) -> Decision:
    """`grants` are those now in force. Hits count only where they make the answer stricter.

    So no rule, not even the owner's, can permit something because of a hit.
    """
    if not case.hits:
        return _decide(policy, case, grants)
    plain, screened = (_decide(policy, one, grants) for one in (changed(case, hits=()), case))
    return changed(max(plain, screened, key=_strictness), hits=case.hits)


def _strictness(decision: Decision) -> int:
    return _STRICTNESS.index(decision.verdict)


def _decide(policy: Policy, case: Case, grants: Sequence[Grant]) -> Decision:
    """Judge each destination; the strictest answer wins."""
    if case.effect is None:
        return Decision("deny", "unknown-tool", f"There is no tool named {case.tool!r}.")
    try:
        each = [_judge(policy, case, case.effect, t, grants) for t in case.targets or [Target()]]
    except PolicyError as error:
        reason = f"The owner's policy.cedar has an error, so nothing is permitted: {error}"
        return Decision("deny", "policy-error", reason)

    worst = max(each, key=_strictness)
    alike = [decision for decision in each if decision.verdict == worst.verdict]
    return Decision(
        worst.verdict,
        worst.rule,
        worst.reason,
        grants=tuple(dict.fromkeys(grant for decision in alike for grant in decision.grants)),
        scopes=tuple(dict.fromkeys(scope for decision in alike for scope in decision.scopes)),
        offers=tuple(kind for kind in Lasts if all(kind in decision.offers for decision in alike)),
    )


def _judge(
    policy: Policy, case: Case, effect: Effect, target: Target, grants: Sequence[Grant]
) -> Decision:
    if target.refusal:
        return Decision("deny", "address", target.refusal)
    context = _context(case, effect, target)
    if case.stakes.on_site and case.stakes.seen:  # not a URL, which the site might forward
        context = {**context, "private": bool(_news_to(site_of(target.address), case.labels))}

    may_run, run_rule = policy.permits("run", case.tool, context)
    if may_run and run_rule:
        return Decision("allow", run_rule.id, run_rule.reason)
    may_ask, ask_rule = policy.permits("ask", case.tool, context)
    if ask_rule is None:
        return Decision("deny", "no-rule", "No rule permits it.")
    if not may_ask:
        return Decision("deny", ask_rule.id, ask_rule.reason)

    def grantable(kind: Lasts) -> bool:
        return policy.permits("run", case.tool, {**context, "grant": kind.value})[0]

    scope, wanted = _scopes(case, effect, target)
    for grant in sorted(grants, key=lambda grant: grant.lasts is Lasts.ONCE):
        if grant.scope.covers(wanted) and grantable(grant.lasts):
            return Decision("allow", "granted", f"Grant {grant.id} covers it.", grants=(grant,))

    rule = run_rule or ask_rule
    offers = tuple(kind for kind in Lasts if kind is Lasts.ONCE or grantable(kind))
    # A site card's yes lasts for the task, so it has no scope if no such grant would count.
    scopes = () if case.stakes.on_site and Lasts.TASK not in offers else (scope,)
    return Decision("ask", rule.id, rule.reason, scopes=scopes, offers=offers)


def _scopes(case: Case, effect: Effect, target: Target) -> tuple[Scope, Scope]:
    """What a yes would grant, and what a grant has to cover."""
    if not case.stakes.on_site:
        scope = Scope(case.tool, effect, target.site, case.account, case.labels.private)
        return scope, scope
    bare = Scope(SITE_TOOL, Effect.OUTWARD, site := site_of(target.address))
    scope = replace(bare, sources=_news_to(site, case.labels))
    return scope, scope if case.stakes.discloses else bare


def _news_to(site: str, labels: Labels) -> frozenset[str]:
    """What a site has shown the task is no secret from that same site."""
    return labels.private - {source_of(site)}


def _context(case: Case, effect: Effect, target: Target) -> Context:
    url = target.url
    return {
        "effect": effect.value,
        "account": case.account,
        "account_read_only": case.account_read_only,
        "destination": target.site,
        "seen": target.seen,
        "host": url.host if url else "",
        "port": url.port if url else 0,
        "path": url.path if url else "",
        "method": case.method,
        "body": case.body[:JUDGED_BODY_BYTES].decode(errors="replace"),
        "body_size": len(case.body),
        "fixed_headers": case.fixed_headers,
        "links_followed": case.links_followed,
        "private": bool(case.labels.private),
        "sources": sorted(case.labels.private),
        "untrusted": case.labels.untrusted,
        "large": case.large,
        "reveals_secret": case.reveals_secret,
        "extension": case.extension is not None,
        "unclassed": case.extension is not None and case.extension.unclassed,
        "on_site": case.stakes.on_site,
        "signed_in": case.stakes.signed_in,
        "signs_in": case.stakes.signs_in,
        "risk": case.stakes.risk,
        "read_only": case.limits.read_only,
        "no_pay": case.limits.no_pay,
        "within_total": case.limits.admits(case.paid, case.amount),
        "searches": case.searches,
        "sets_up": case.sets_up,
        "suspect": any(not hit.is_personal for hit in case.hits),
        "personal": sorted({hit.kind for hit in case.hits if hit.is_personal}),
        "grant": "",
    }
