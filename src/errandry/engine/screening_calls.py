"""The hits that bear on one call: orders that its task has read, and personal data in it."""

from collections.abc import Iterator
from itertools import islice

from errandry.core.hits import Hit
from errandry.core.task import Task
from errandry.core.tool import Action, Effect
from errandry.core.transcript import Transcript
from errandry.ledger.ledger import Ledger
from errandry.screens.personal import MAX_CHARS, MAX_HITS, personal_in
from errandry.sentinel.decide import Case

_SENDS = (Effect.OUTWARD, Effect.PAYMENT)


def hits_on(
    ledger: Ledger, task: Task, action: Action, case: Case, edited: bool
) -> tuple[Hit, ...]:
    """What an `edited` call holds, the owner has just looked over."""
    if ledger.standing.settings.screens == "off":
        return ()
    transcript = ledger.transcript(task.id)
    suspicion, to = transcript.suspicion, action.destinations
    hits = suspicion.unanswered(to if case.effect in _SENDS else ())
    own = {account.address.casefold() for account in ledger.standing.accounts.values()}
    to_the_owner = bool(to) and all("://" not in one and one.casefold() in own for one in to)
    if _leaves(action, case) and not (edited or to_the_owner):
        found = _personal(ledger, task, transcript, action, case)
        hits += islice((hit for hit in found if not suspicion.is_released(hit, to)), MAX_HITS)
    return tuple(hits)


def _leaves(action: Action, case: Case) -> bool:
    to_its_hosts = case.extension is not None and bool(action.destinations)
    return case.effect in (*_SENDS, Effect.VISIT) or case.searches or to_its_hosts


def _personal(
    ledger: Ledger, task: Task, transcript: Transcript, action: Action, case: Case
) -> Iterator[Hit]:
    # A URL that stood somewhere, letter for letter, holds nothing that the model put in.
    urls = [one.address for one in case.targets if one.url and one.seen == "new"]
    # A password or a code is all that goes, and the rows only tell the owner where it is from.
    rows = () if case.stakes.signs_in and not case.stakes.discloses else action.content
    texts = [*urls, *(f"{label}: {text}" for label, text in rows)]
    texts += [case.body[:MAX_CHARS].decode(errors="replace")] * (not case.fixed_headers)
    # The brief of a confined subtask has passed this screen, and is all that it knows.
    words = [*transcript.trail.words, *[transcript.errand] * bool(task.parent and task.only)]
    known = [to for to in action.destinations if "://" not in to]
    known += [case.thread, *(one.address for one in ledger.standing.accounts.values())]
    if not task.labels.private:  # So no page that it has read was for the owner's eyes only.
        known += transcript.suspicion.pages
    if action.account in ledger.standing.accounts:  # as in a signature
        known.append(ledger.standing.settings.instructions)
    return personal_in("\n".join(texts), "\n".join(words), known)
