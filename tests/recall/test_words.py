"""Search by words, and the index behind it."""

import asyncio
import random

import pytest

from errandry.core import events as e
from errandry.core import memory as m
from errandry.ledger.database import StorageError
from errandry.recall.intake import PASSAGE_CHARS
from errandry.recall.words import POSTINGS
from tests.support.recall import mind_in

# For long tests of the index itself, which is the same file whatever holds the ledger.
ONE_LEDGER = pytest.mark.parametrize("ledgers", ["sqlite"], indirect=True)


def test_words_are_found_in_any_inflection_and_script(mind):
    mind.remember(
        en="The children bought bicycles at the Café Müller",
        ru="Иван заказал столик в ресторане на Тверской, и ждёт друзей",
        zh="我的护照放在书房的抽屉里",
        ja="昨日、銀座で寿司を食べました。コーヒーも飲んだ",
        band="The Who",
        marks="Łódź, Tromsø, المَدْرَسَة, שָׁלוֹם",
    )
    wanted = {
        "en": ["BICYCLE", "buying", "a child", "cafe muller", "ｂｉｃｙｃｌｅ", "bi\u00adcycle"],
        "ru": ["ресторан", "Ивану", "заказать", "ждет", "друг"],
        "zh": ["护照在哪里？", "抽屉"],
        "ja": ["食べたい", "飲みます", "銀座", "ｺｰﾋｰ"],
        "marks": ["lodz", "tromso", "المدرسة", "שלום"],
    }
    for key, queries in wanted.items():
        assert {query: mind.search(query) for query in queries} == {q: [key] for q in queries}
    assert mind.search("the who")[0] == "band"
    assert mind.search("What is the weather?") == []


def test_a_query_is_never_syntax(mind):
    mind.remember(a="Keys are NEAR the door")
    for query in ('"door', "door*", "NOT door", "terms:door", "NEAR(door", "door\0\ud800"):
        assert mind.search(query) == ["a"]
    for query in (
        "",
        " ",
        '"',
        "§meals",
        "9999-99-99",
        "0000年0月0日",
        "31 February 0001",
        "x" * 10**6,
    ):
        assert mind.search(query) == []


def test_an_answer_is_found_by_its_question_and_neighbours_break_a_tie(mind):
    mind.remember("talk", q="Which dentist do you go to?", a="Okafor, on Mill Road", z="Bye")
    mind.remember("rome", r1="We are planning Rome", r2="The hotel is booked")
    mind.remember("oslo", o1="We are planning Oslo", o2="The hotel is booked")
    assert set(mind.search("dentist")) == {"q", "a"}
    for city, first, second in (("Rome", "r2", "o2"), ("Oslo", "o2", "r2")):
        assert [key for key in mind.search(f"hotel in {city}") if "2" in key] == [first, second]


def test_a_date_in_the_query_prefers_that_time(mind):
    days = {"early": "2024-05-03", "late": "2024-05-24", "old": "2023-05-03", "june": "2024-06-20"}
    for key, day in days.items():
        mind.remember(on=day, **{key: "Went hiking"})
    for when in ("on 3 May 2024", "May 3rd, 2024", "2024-05-03", "3 мая 2024", "2024年5月3日"):
        assert mind.search(f"hiking {when}")[:2] == ["early", "late"]
    assert mind.search("hiking in May 2023")[0] == "old"
    assert mind.search("may I go hiking")[0] == "june"


def test_a_superseded_memory_ranks_below_what_took_its_place(mind):
    mind.remember(a="I live in a flat in Leeds", b="Moved to York", c="Now at home in Hull")
    mind.ledger.arrange(m.Superseded("a", "b"), m.Superseded("b", "c"))
    assert mind.search("flat in Leeds") == ["c", "b", "a"]
    assert mind.search("Hull") == ["c"]
    mind.ledger.arrange(m.Withdrawn("b"), m.Reworded("c", m.Fact("Now in Bath")))
    assert mind.search("Leeds York Hull") == ["a"]
    assert mind.search("Bath") == ["c"]


def test_chats_give_what_the_owner_and_the_agent_said_and_nothing_else(mind):
    long = "Nothing of note. " * 200 + "The walrus is at pier nine. " + "More of the same. " * 200
    said = e.Asked("Which otter?"), e.OwnerSaid("The grey heron"), e.Noted(body="A zebra")
    mind.chat("t", "Find a badger", *said, e.Ended("completed", long))
    mind.chat("sub", "Find a badger", e.Ended("completed", "A zebra"), parent="t")
    mind.chat("run", "Watch for a zebra", e.Ended("completed", "A lynx came"), routine="r")
    mind.chat("calm", "Watch for a zebra", e.Ended("completed", "NOTHING"), routine="r")
    mind.chat("bad", "Try", e.Ended("failed", "A zebra"))
    mind.remember(fact="A badger lives here")

    def found(query):
        return [(hit.id, hit.text) for hit in mind.hits(query, among="chats")]

    assert found("badger") == [("t", "Owner: Find a badger")]
    assert found("otter") == [("t", "Errandry: Which otter?")]
    assert found("heron") == [("t", "Owner: The grey heron")]
    assert found("lynx") == [("run", "Errandry: A lynx came")]
    assert found("zebra") == []
    ((_, passage),) = found("walrus")
    assert "The walrus is at pier nine." in passage
    assert len(passage.removeprefix("Errandry: ")) <= PASSAGE_CHARS
    assert [task for task, _ in found("nothing")] == ["t"]
    assert mind.search("badger", among="memories") == ["fact"]
    assert set(mind.search("badger")) == {"fact", "t"}


@ONE_LEDGER
def test_a_long_history_is_indexed_in_turns_and_common_words_are_found_together(mind):
    said = (e.OwnerSaid(f"{word} thing") for _ in range(POSTINGS + 1) for word in ("red", "car"))
    mind.chat("old", "red car")
    mind.chat("new", "Hello", *said)

    async def search_while_others_work(recall):
        search, turns = asyncio.create_task(recall.search("red car", 2)), 0
        while not search.done():
            turns += 1
            await asyncio.sleep(0)
        return [hit.text for hit in search.result() if hit.id == "old"], turns > 5

    assert mind.using(search_while_others_work) == (["Owner: red car"], True)


def test_an_index_that_is_lost_damaged_or_foreign_is_made_anew(mind, tmp_path):
    mind.remember(a="Tom is vegan")
    with mind_in(tmp_path / "other") as other:
        other.remember(b="Ann is vegan")
        other.search("vegan")
    assert mind.search("vegan") == ["a"]
    whole = mind.index.read_bytes()
    older, torn = (
        whole[:60] + (99).to_bytes(4) + whole[64:],
        whole[:4096].ljust(len(whole), b"\xff"),
    )
    for content in (b"", b"no database " * 400, older, torn, other.index.read_bytes()):
        mind.index.write_bytes(content)
        assert mind.search("vegan") == ["a"]
        mind.index.write_bytes(content)
        assert mind.bearing_on("Plan a dinner") == ["a"]


@pytest.mark.parametrize(
    "harm",
    [
        "DROP TABLE totals",
        "DELETE FROM totals",
        "DELETE FROM reached",
        "UPDATE entries SET text = CAST(x'ff41' AS TEXT)",
        "PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = 'CREATE ' || x'ff'",
    ],
)
def test_damage_that_sqlite_does_not_call_corruption_is_mended_too(mind, harm):
    mind.remember(a="Tom is vegan")
    mind.search("vegan")
    with mind.other_program() as db:
        db.executescript(harm)
    assert mind.search("vegan") == ["a"]


def test_what_was_erased_while_the_index_was_locked_is_not_found_later(mind):
    mind.chat("t", "The qzxwv diagnosis")
    assert mind.search("qzxwv") == ["t"]
    mind.ledger.redact({next(mind.ledger.store.read("task/t")): None})
    with mind.other_program() as db:
        db.execute("BEGIN IMMEDIATE")
        with pytest.raises(StorageError, match="no other program"):
            mind.using(lambda recall: recall.forget([], ["t"]))
    assert mind.search("qzxwv") == []


@ONE_LEDGER
def test_forgetting_leaves_no_trace_in_the_files(mind):
    dice = random.Random(7)
    words = {f"m{n}": f"zq{dice.getrandbits(60)}" for n in range(600)}
    for key, word in words.items():
        mind.remember(word, (word,), **{key: word + " filler" * dice.randint(1, 60)})
    mind.chat("t", "The qzxwv diagnosis", e.Ended("completed", "The clinic was told."))
    assert mind.search("qzxwv") == ["t"]
    request = next(mind.ledger.store.read("task/t"))
    gone = dice.sample(list(words), 400)

    async def forget(recall):
        mind.ledger.redact({request: None})
        for at in range(0, len(gone), 50):
            mind.ledger.arrange(*map(m.Withdrawn, gone[at : at + 50]))
            await recall.forget(gone[at : at + 50], ["t"])
        return mind.stored()

    stored = mind.using(forget)
    assert {key for key, word in words.items() if word[6:].encode() in stored} == {*words} - {*gone}
    assert b"zxwv" not in stored
    assert mind.search("clinic") == ["t"]
