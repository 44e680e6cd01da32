"""Drawing the card for calls that the sentinel has asked about."""

from collections.abc import Mapping, Sequence

from errandry.core import events as e
from errandry.core.browsing.stakes import SITE_TOOL
from errandry.core.extensions.terms import ANY_HOST
from errandry.core.grants import ANY_SOURCE, Lasts, Scope
from errandry.core.task import Task
from errandry.core.tool import InExtension
from errandry.core.transcript import Seen
from errandry.engine.catalog import digest
from errandry.engine.drafts import draft_of
from errandry.engine.judge import Judged
from errandry.ledger.ledger import Ledger

REMIND_SECONDS = 86400

_SITE_CARD = (
    "A yes lets this task open, type, sign in and take steps on {}. A final submit or a payment"
    " asks apart."
)
_ORIGINS: dict[Seen, str] = {
    "typed": "you typed it",
    "search": "from search results",
    "link": "first seen on {}",
    "offsite": "first seen on {}",
    "redirect": "a site redirected here",
    "new": "you did not give it; the agent came up with it or read it somewhere",
}


def card_for(
    ledger: Ledger, task: Task, asked: Sequence[Judged], contacts: Mapping[str, str] | None = None
) -> list[e.TaskEvent]:
    """The decisions to ask, and the one card that they share.

    `contacts` says who each address is, or has "" for one that is known not to be a contact.
    """
    transcript, now = ledger.transcript(task.id), ledger.now()

    def destination(address: str) -> e.Destination:
        if address.startswith("/shared/"):
            return e.Destination(address, "you shared it")
        seen, source = transcript.trail.of(address)
        seen = "typed" if any(address in one.typed for one in asked) else seen
        if seen == "new" and address.count("/") == 2:  # a whole site
            seen, source = transcript.trail.of_site(address)
        origin = _ORIGINS[seen].format(source)
        if seen == "new":
            origin = transcript.trail.people.get(address, origin)
        # First, where no sender's made-up name can stand in for it.
        if (who := (contacts or {}).get(address)) == "":
            origin = f"not in your contacts; {origin}"
        elif who:
            origin = f"{who}; {origin}" if seen == "typed" else who
        return e.Destination(address, origin)

    def destinations(one: Judged) -> tuple[e.Destination, ...]:
        if one.call and isinstance(one.call.tool.work, InExtension):
            return tuple(e.Destination(to, _declared(to)) for to in one.action.destinations)
        return tuple(map(destination, one.action.destinations))

    def content(one: Judged) -> tuple[tuple[str, str], ...]:
        account = ledger.standing.accounts.get(one.action.account)
        before = [("Account", account.name)] if account else []
        after = [("Changes", one.preview.text)] if one.preview and one.preview.text else []
        steered = ledger.routines.find(one.action.steers) if one.action.steers else None
        before += [("It is", steered.terms.errand or steered.terms.title)] if steered else []
        held = map(ledger.standing.grants.get, one.preview.grants if one.preview else ())
        scopes = [*map(Scope.of, one.action.needs), *(grant.scope for grant in held if grant)]
        sites = (scope.destination for scope in one.decision.scopes if scope.tool == SITE_TOOL)
        after += [("Site card", _SITE_CARD.format(site)) for site in sites]
        return (*before, *one.action.content, *after, *map(allowance, scopes))

    def allowance(scope: Scope) -> tuple[str, str]:
        to = f" to {scope.destination} ({destination(scope.destination).origin})"
        where = f" in {scope.account}" * bool(scope.account) + to * bool(scope.destination)
        anything = ", whatever the run has read" * (ANY_SOURCE in scope.sources)
        tool = "work in the browser, short of a final step," * (scope.tool == SITE_TOOL)
        return "Without asking", (tool or ", ".join((scope.tool, *scope.also))) + where + anything

    items = tuple(
        e.CardItem(
            one.op,
            one.action.summary,
            content(one),
            destinations(one),
            one.decision.reason,
            one.decision.scopes,
            draft_of(one.call, one.action) if one.call else (),
            bool(one.preview and one.preview.picture),
            one.hits,
            len(transcript.suspicion.hits) if one.hits else 0,
            len(one.decision.hits) - len(one.hits),
        )
        for one in asked
    )
    lives = min((one.action.valid_for for one in asked if one.action.valid_for), default=None)
    card = e.CardOpened(
        task.next_card(),
        tuple(one.op for one in asked),
        digest(*(one.digest for one in asked)),
        tuple(kind for kind in Lasts if all(kind in one.decision.offers for one in asked)),
        remind_at=now + min(REMIND_SECONDS, lives / 2 if lives else REMIND_SECONDS),
        expires_at=now + lives if lives else None,
        body=e.CardFace(transcript.request.text or transcript.request.title, items),
    )
    return [*(one.event for one in asked), card]


def _declared(host: str) -> str:
    return f"you let this extension reach {'any site on the web' if host == ANY_HOST else 'it'}"
