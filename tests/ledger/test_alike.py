"""The same writes and the same questions get the same answers from SQLite and from PostgreSQL."""

import asyncio
import math
import random

import pytest

from errandry.core.errors import ErrandryError
from errandry.ledger import aging, chain
from errandry.ledger.store import MAX_NAME_BYTES, Kept, Listing, ModelCall, Store
from tests.support.ledgers import Ledgers

LETTERS = [*"aAiIıİéÉß_%/\\-' .\0\x01\x02\uffff😀"]
TIMES = [0.0, 1.0, 1.0, 2.0, 2.0, 0.1 + 0.2, 1798697595.7044332]
STATES, KINDS = ["running", "Waiting", "waiting"], ["chat", "notice"]


class Chance(random.Random):
    """Few names and few times, so that they clash and tie."""

    def __init__(self, seed):
        super().__init__(seed)
        self.names = [self.text() for _ in range(14)]
        self.names += [self.randbytes(size).hex() for size in (490, MAX_NAME_BYTES * 2)]

    def text(self, letters=LETTERS):
        return "".join(self.choices(letters, k=self.randint(1, 3)))

    def name(self):
        return self.choice(self.names)

    def short(self):
        return self.choice(self.names[:5])

    def time(self):
        return self.choice(TIMES)

    def flag(self):
        return self.random() < 0.5

    def json(self):
        return self.text([letter for letter in LETTERS if letter >= " "]) + "}"

    def write(self, store):
        key, kind, at = self.name(), self.choice(KINDS), self.time()
        stream = f"{self.choice(['task', 'task', 'notice', 'setting'])}/{key}"
        last = store.last(stream)
        seq = (last.seq if last else 0) + (self.random() < 0.9) or 1  # Or it clashes.
        envelope = '{"kind":"setting_changed"}'
        row = chain.Row(stream, seq, 1, at, envelope, self.json(), "s", "b", self.text())
        due, part = self.choice([None, self.time()]), self.choice(["", "", self.short()])
        facts = self.choice(STATES), due, self.flag(), self.flag(), self.flag(), part, part[:0]
        listing = Listing(key, self.short(), self.text(), at, self.time(), *facts)
        status = self.choice(["archived", *STATES])
        kept = Kept(kind, key, seq, "h", self.short(), status, at, self.time(), due, self.json())
        cost = self.choice([None, 1 << 50])
        used = ModelCall(key, self.randrange(9), at, part, self.short(), 1 << 50, 7, cost)
        return "append", [row], listing, [kept] * self.flag(), [used] * self.flag()

    def questions(self):
        key, kind = self.choice([self.name(), self.short(), "\ud800"]), self.choice(KINDS)
        since, until = (self.choice([*TIMES, -math.inf, math.inf, math.nan]) for _ in "ab")
        since, until = self.choice([(since, until), (-math.inf, math.inf)])
        number = self.choice([0, 1, 3, 3, 60, 1 << 31, (1 << 63) - 1])
        limit, states = self.choice([None, number]), self.sample(STATES, self.randrange(3))
        word, sought = (self.choice(["", "", self.choice(LETTERS), self.text()]) for _ in "ab")
        chat, after, before = (self.choice([None, None, x]) for x in (self.short(), since, until))
        return [
            ("last", f"task/{key}"), ("read", f"task/{key}", number), ("standing",), ("latest",),
            ("streams", self.choice(["", "task/", f"task/{key[:1]}"])), ("since", number),
            ("positions", f"task/{key}"), ("hash_at", number), ("position",), ("listings", limit),
            ("turns", key, since, until, limit), ("chats", self.flag(), since, until, limit),
            ("chat", key), ("chats_of", *states), ("due", since, until), ("next_wake", since),
            ("kept", kind, key), ("count_kept", kind, states), ("next_kept_due", kind, since),
            ("all_kept", kind, states, chat, after, limit, sought, before, word),
            ("page_of_kept", kind, states, self.choice([None, (until, key)]), number, sought),
            ("kept_due", kind, since, until, number), ("used", since, until),
            ("claim", self.short(), self.short(), self.time(), 1),
        ]  # fmt: skip


def answer(store, method, *arguments):
    try:
        given = getattr(store, method)(*arguments)
        return repr(list(given) if method == "read" else given)
    except ErrandryError as error:
        return type(error).__name__, str(error)


async def rest(store):
    olds = (find(store.database, 2.5) for find in (aging.old_tasks, aging.old_notices))
    lists = [store.listings(5, **{flag: True}) for flag in ("busy", "asks", "in_doubt")]
    return [[one async for one in old] for old in olds], lists, store.count(busy=True, routine="")


@pytest.mark.parametrize("seed", range(2))
def test_both_databases_answer_alike(seed, tmp_path, ledger_url, servers):
    dice, path, refusals = Chance(seed), tmp_path / "ledger.db", set()
    file, schema = (servers(Store(Ledgers(url).at(path))) for url in (None, ledger_url))
    for turn in range(25):
        steps = [dice.write(file) for _ in range(4)] + [("relist_chats",)] * (turn == 15)
        for step in steps + dice.questions():
            expected = answer(file, *step)
            assert answer(schema, *step) == expected, step
            refusals.add(expected[0] if isinstance(expected, tuple) else None)
    assert asyncio.run(rest(schema)) == asyncio.run(rest(file))
    assert (refusals, file.position() > 40) == ({None, "Conflict", "InvalidInput"}, True)
