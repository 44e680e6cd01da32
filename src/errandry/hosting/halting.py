"""Seeing to it that nothing of a suspended owner's goes on: no shift, and no open virtual card."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterable, Mapping
from typing import NoReturn

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from errandry.core.errors import Conflict, ErrandryError
from errandry.core.tenancy import Tenancy
from errandry.core.wallet import UNCLOSED, CardVoided, VirtualCard
from errandry.host import open_host
from errandry.hosting import roster, tables
from errandry.hosting.directory import Directory, Owner
from errandry.hosting.premises import Rented
from errandry.hosting.tables import owners, workers
from errandry.ledger.ledger import Ledger
from errandry.ledger.postgres import Schema
from errandry.ledger.store import Store

_TICK_SECONDS, _TELL_SECONDS = 0.05, 3


class _Suspension:
    """An admin's tenure of the ledger, which lasts while its owner can get no shift."""

    def __init__(self, owner: Owner) -> None:
        self._owner = owner

    def holds(self, connection: sa.Connection) -> bool:
        status = sa.select(owners.c.status).where(owners.c.key == self._owner.key)
        return bool(connection.scalar(status) == "suspended")

    def lost(self) -> NoReturn:
        raise Conflict(f"{self._owner.name} has been changed meanwhile. Run this again.")


def halt(directory: Directory, owner: Owner, tell: Callable[[str], None]) -> list[str]:
    """Wait for the shift to end, and cut off one that is paused. Returns the cards still open."""
    # With no worker left to strike a dead one off, its shifts have still died with their lease.
    at_work = sa.select(workers.c.id).join(owners).where(owners.c.key == owner.key)
    at_work = at_work.where(~roster.is_silent(directory.cluster.lease))
    tell_at: float | None = time.monotonic() + _TELL_SECONDS
    while True:
        with tables.transaction(directory.engine) as db:
            if not (worker := db.scalar(at_work)):
                break
        if tell_at and time.monotonic() > tell_at:
            tell(f"Waiting for the worker {worker} to end the shift of {owner.name}.")
            tell_at = None
        time.sleep(_TICK_SECONDS)
    with contextlib.closing(Store(_ledger(directory, owner))) as store:
        try:
            return _named(Ledger(store, time.time).virtual_cards.all(*UNCLOSED))
        except (ErrandryError, msgspec.DecodeError):  # Such an owner can be erased all the same.
            return ["any in their ledger, which cannot be read"]


def close_cards(
    directory: Directory, owner: Owner, env: Mapping[str, str], tell: Callable[[str], None]
) -> list[str]:
    """By a host that goes on with no task. Returns those that could not be closed."""
    cluster = directory.cluster
    origin = cluster.origin_of(owner.name)
    tenancy = Tenancy(owner.name, origin, owner.quota, cluster.reachable)

    async def close() -> list[str]:
        async with open_host(
            owner.home(cluster), env, daemon=False, tell=tell,
            database=_ledger(directory, owner), premises=Rented(tenancy),
        ) as host:  # fmt: skip
            cards = (book := host.ledger.virtual_cards).all(*UNCLOSED)
            host.ledger.arrange(*(CardVoided(card.id) for card in cards))
            for card in cards:  # One that has failed to close would wait for its next try.
                book.jot(replace(book.get(card.id), retry_at=None))
            await host.wallet.catch_up()
            return _named(card for card in cards if book.get(card.id).status != "closed")

    try:
        return asyncio.run(close())
    except (ErrandryError, OSError) as error:
        tell(f"The virtual cards cannot be closed from here: {error}")
        return halt(directory, owner, tell)


def _ledger(directory: Directory, owner: Owner) -> Schema:
    return Schema(directory.cluster.url, owner.schema, _Suspension(owner), patience=5)


def _named(cards: Iterable[VirtualCard]) -> list[str]:
    return [f"{card.mark} at {card.holding.kind.title()}, for {card.amount}" for card in cards]
