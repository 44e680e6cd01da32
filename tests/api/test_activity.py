import asyncio
import contextlib
import random
import sqlite3
import time
from decimal import Decimal

import pytest

from errandry.api.activity import shapes as s
from errandry.api.activity.operations import Activity
from errandry.core import arrangements as a
from errandry.core import events as e
from errandry.core.errors import InvalidInput, NotFound
from errandry.core.grants import Grant, Lasts, Scope
from errandry.core.labels import private
from errandry.core.limits import Budget
from errandry.core.tool import Action, Effect, Preview
from errandry.engine.catalog import Catalog, proposed
from errandry.host import built_in_tools
from errandry.ledger.database import StorageError
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store

CATALOG = Catalog(built_in_tools(), {})
ANN = "ann@school.test"


class Home:
    def __init__(self, folder):
        self.path, self.index = folder / "ledger.db", folder / "activity.db"
        self.ledger = Ledger(Store(self.path), time.time)

    def start(self, task="t", text="Do it."):
        self.task = task
        self.ledger.open(task, e.Opened("main", Budget(99, Decimal(1)), body=e.Request(text)))

    def record(self, *events):
        self.ledger.record(self.task, *events)

    def propose(self, tool, summary, *to, by="model", parent=""):
        op, effect = self.ledger.task(self.task).next_op(), CATALOG.tools[tool].effect
        self.record(proposed(op, tool, "{}", Action(summary, to), effect, by, parent))
        return op

    def begin(self, tool, summary, *to, **fields):
        op = self.propose(tool, summary, *to, **fields)
        self.record(e.Decided(op, "allow", "some-rule", body="It is fine."), e.Started(op))
        return op

    def do(self, tool, summary, *to, **fields):
        op = self.begin(tool, summary, *to, **fields)
        self.record(e.Done(op, body=e.Report("Done.")))
        return op

    def using(self, work):
        async def hosted():
            activity = Activity(self.ledger, CATALOG, self.index, daemon=False)
            async with activity.running():
                return await work(activity)

        return asyncio.run(hosted())

    def page(self, words="", **options):
        return self.using(lambda activity: activity.search(words, **options))

    def texts(self, words="", **options):
        return [entry.text for entry in self.page(words, **options).entries]

    def latest(self):
        return self.page().entries[0]


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path)
    home.start()
    yield home
    home.ledger.store.close()


def test_a_mail_has_left_only_once_it_may_have_been_handed_over(home):
    home.record(e.Labelled(private("mail:ines")))
    op = home.propose("mail_send", "Send mail", ANN)
    digest = home.ledger.task("t").ops[op].digest
    steps = [
        e.Decided(op, "ask", "outward", body="It goes to someone else."),
        e.Approved(op, digest),
        e.Started(op),
        e.Marked(op, "data"),
        e.Lost(op, "The line went dead."),
        e.LookedUp(op, repeat=True, unsent=True),
        e.Started(op),
        e.Done(op, body=e.Report("Sent.")),
    ]
    seen = []
    for step in steps:
        home.record(step)
        seen.append((home.latest().outcome, home.latest().left))
    perhaps, surely = (s.Departure([ANN], ["mail:ines"], certain) for certain in (False, True))
    assert seen == [
        *[("pending", None)] * 3,
        ("pending", perhaps),
        ("unknown", perhaps),
        *[("pending", None)] * 2,
        ("done", surely),
    ]
    assert home.latest().decision == s.Ruling(
        "allowed", "owner", "outward", "You approved it.", "It goes to someone else."
    )


def test_a_request_carries_what_was_read_before_it_was_proposed_and_a_mail_its_attachments(home):
    fetch = home.propose("web_fetch", "Open it", "https://shop.test/")
    send = home.propose("mail_send", "Send mail", "before@preview.test")
    home.record(
        e.Labelled(private("share:taxes")),
        e.Previewed(send, Preview("", "", action=Action("Send the form", (ANN,)))),
    )
    for op in (fetch, send):
        home.record(e.Decided(op, "allow", "rule"), e.Started(op), e.Done(op))
    home.do("web_search", "Search the web")
    assert [(entry.text, entry.left) for entry in home.page(only="left").entries] == [
        ("Search the web", s.Departure(["your search provider"], ["share:taxes"], True)),
        ("Send the form", s.Departure([ANN], ["share:taxes"], True)),
        ("Open it", s.Departure(["https://shop.test/"], [], True)),
    ]


def test_each_model_is_shown_with_the_private_sources_that_it_got(home):
    home.record(e.Replied("openai:big", 1, cost=Decimal("0.25")), e.Labelled(private("mail:ines")))
    home.record(e.Replied("openai:big", 1, cost=Decimal("0.5")), e.Replied("openai:big", 1))
    home.record(e.Labelled(private("file:scan.pdf")))
    home.record(e.ModelFailed("anthropic:other"), e.Replied("local:embedded", 1))
    page, both = home.page(only="left"), ["file:scan.pdf", "mail:ines"]
    assert [entry.left for entry in page.entries] == [
        s.Departure(["anthropic:other"], both, certain=False),
        s.Departure(["openai:big"], ["mail:ines"], certain=True),
    ]
    readers = [
        s.Reader("openai:big", ["mail:ines"], local=False),
        s.Reader("anthropic:other", both, local=False),
        s.Reader("local:embedded", both, local=True),
    ]
    assert page.errands == [s.Errand("t", "Do it.", "main", "", 4, Decimal("0.75"), readers)]


def test_a_grant_is_named_in_words_after_it_has_ended(home):
    grant = Grant("g", Scope("mail_send", Effect.OUTWARD, ANN), Lasts.CHAT, "main")
    home.ledger.arrange(a.Granted("g", grant), a.GrantEnded("g", "revoked"))
    home.record(e.Decided(home.propose("mail_send", "Send", ANN), "allow", "granted", ("g",)))
    words = "You had allowed this for the chat."
    assert home.latest().decision == s.Ruling("allowed", "grant", "granted", words)


def test_an_edited_call_is_shown_and_found_as_it_was_edited(home):
    op = home.propose("mail_send", "Send to Bob", "bob@wrong.test")
    home.record(e.Decided(op, "ask", "outward"))
    assert home.texts("wrong.test") == ["Send to Bob"]
    edit = e.Edit(e.Proposal("{}", Action("Send to Ann", (ANN,))), (), ())
    home.record(e.Edited(op, "digest", Effect.OUTWARD, body=edit))
    assert (home.texts("wrong.test"), home.texts(ANN)) == ([], ["Send to Ann"])
    assert home.latest().edited


def test_a_change_can_be_undone_again_after_an_undo_that_failed(home):
    op, seen = home.do("calendar_create", "Add an event"), []

    def look():
        (entry,) = (entry for entry in home.page().entries if entry.op == op)
        seen.append((entry.outcome, entry.can_undo))

    for ending in (e.Failed, e.Done):
        look()
        undo = home.begin("calendar_create", "Undo", by="owner", parent=op)
        look()
        home.record(ending(undo))
    look()
    assert seen == [("done", True), ("done", False)] * 2 + [("undone", False)]
    assert not home.latest().can_undo


def test_the_filters_and_a_task_narrow_the_timeline_with_or_without_words(home):
    home.do("calendar_create", "Add the dentist")
    home.do("web_fetch", "Open the dentist's page", "https://teeth.test/")
    home.record(e.Decided(home.propose("mail_send", "Mail the dentist", ANN), "deny", "read-only"))
    home.record(e.Failed(home.begin("calendar_create", "Add the gym")))
    home.record(e.Ended("failed", "It went in circles."))
    home.start("u", "Ask the dentist")
    home.do("mail_send", "Mail Ann", ANN)
    assert {only: home.texts(only=only) for only in ("changes", "left", "denied", "problems")} == {
        "changes": ["Mail Ann", "Add the dentist"],
        "left": ["Mail Ann", "Open the dentist's page"],
        "denied": ["Mail the dentist"],
        "problems": ["It went in circles.", "Add the gym"],
    }
    assert home.texts("dentist", only="changes") == ["Add the dentist"]
    assert home.texts("dentist", task="u") == ["Ask the dentist"]
    assert home.texts(task="t", only="left") == ["Open the dentist's page"]
    assert home.texts("problems") == []


def test_search_ignores_case_accents_and_order_and_takes_short_words_and_chinese(home):
    texts = ["Café in der Hauptstraße 5", "预订去北京的火车票", "Book it, OK? 50 € 🎂", "Привет"]
    for text in texts:
        home.record(e.OwnerSaid(text))
    finds = {
        0: ["STRASSE cafe", "aupt", "5", "ca", "hauptstraße,5"],
        1: ["北京", "票", "火车 北京"],
        2: ["ok", "€", "🎂", "50", '"book"', "(book*)"],
        3: ["ПРИВ"],
    }
    for number, queries in finds.items():
        assert {q: home.texts(q) for q in queries} == {q: [texts[number]] for q in queries}
    for query in ("京北", "cafe book", "cafe OR book", "words:cafe", "%", '"', "af"):
        assert home.texts(query) == []


def test_no_query_is_ever_syntax_and_a_text_finds_itself(home):
    dice, pieces = (
        random.Random(3),
        [*"\"'*^:(){}+-%_\\\0 aé北\u0301\ufb01İ", "NEAR", " AND ", "NOT"],
    )
    queries = ["x" + "".join(dice.choices(pieces, k=dice.randint(1, 8))) for _ in range(150)]
    home.record(*map(e.OwnerSaid, queries))

    async def search_all(activity):
        return [await activity.search(query, limit=s.MAX_PAGE) for query in queries]

    for query, page in zip(queries, home.using(search_all), strict=True):
        assert query in [entry.text for entry in page.entries]


@pytest.mark.parametrize("words", ["", "note"])
def test_paging_goes_back_through_everything_once(home, words):
    home.record(*(e.OwnerSaid(f"Note {n}") for n in range(119)))
    seen, before = [], None
    while not seen or before:
        page = home.page(words, before=before, limit=40)
        seen, before = seen + [entry.text for entry in page.entries], page.older
    assert seen == [f"Note {n}" for n in reversed(range(119))] + ["Do it."] * (not words)


def test_a_request_past_a_limit_is_refused(home):
    for options in ({"limit": 0}, {"limit": 501}, {"before": 1 << 70}, {"words": "x" * 501}):
        with pytest.raises(InvalidInput):
            home.page(**options)
    with pytest.raises(NotFound, match="no task 'other'"):
        home.page(task="other")


def test_an_index_that_is_lost_broken_old_or_of_another_ledger_is_made_anew(home, tmp_path):
    home.do("mail_send", "Mail Ann", ANN)
    before = home.page()
    (tmp_path / "other").mkdir()
    other = Home(tmp_path / "other")
    other.start("x", "Something else")
    other.page()
    other.ledger.store.close()
    whole = home.index.read_bytes()
    older = whole[:60] + (99).to_bytes(4) + whole[64:]
    for content in (b"", b"no database " * 400, older, other.index.read_bytes()):
        home.index.write_bytes(content)
        assert home.page() == before

    home.index.write_bytes(whole[:4096] + b"\xff" * (len(whole) - 4096))
    with pytest.raises(StorageError, match="made anew"):
        home.page()
    assert home.page() == before


def test_an_erased_body_leaves_no_trace_in_the_index(home):
    home.do("mail_send", "Mail about the qzxwv diagnosis", "qzxwv@clinic.test")
    home.record(e.Ended("completed", "The clinic was told."))
    assert len(home.texts("qzxwv")) == 1
    with contextlib.closing(sqlite3.connect(home.path)) as db, db:
        db.execute("UPDATE events SET body = NULL, salt = NULL WHERE body LIKE '%qzxwv%'")

    async def forget(activity):
        await activity.indexer.forget([], ["t"])
        return b"".join(path.read_bytes() for path in home.index.parent.glob("activity.db*"))

    assert b"qzx" not in home.using(forget)
    assert home.texts() == ["The clinic was told.", "[forgotten]", "Do it."]
    assert home.texts(only="left") == ["[forgotten]"]


def test_a_long_history_is_indexed_a_little_at_a_time(home):
    home.record(*(e.OwnerSaid(f"Note {n}") for n in range(5000)))

    async def twice(activity):
        return await activity.indexer.catch_up(0), await activity.indexer.catch_up(60)

    assert home.using(twice) == (False, True)
