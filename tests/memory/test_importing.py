"""Files of memories, as people save them, and what a second import does."""

import datetime as dt
import json
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errandry.api.memory.importing_cell import read_entries
from errandry.api.memory.shapes import MemoryEntry
from errandry.core.errors import ToolError

ZONE = ZoneInfo("Europe/Berlin")
WHEN = dt.datetime(2023, 5, 18, 13, 56, tzinfo=ZONE)
ROWS = [
    {"id": "1", "text": "Zoë prefers the café at the corner.", "at": "2023-05-18T13:56:00"},
    {"id": "notes/2", "text": "Tom is vegan.", "source": "diary"},
]


def lines(rows, end="\n"):
    return "".join(json.dumps(row, ensure_ascii=False) + end for row in rows)


@pytest.mark.parametrize(
    "data",
    [
        lines(ROWS).encode(),
        lines(ROWS, "\r\n\r\n").encode("utf-8-sig"),
        lines(ROWS, "\r").strip().encode("utf-16"),
        lines(ROWS, ",\n").encode("cp1252"),
        f"# My memories\n```json\n{json.dumps(ROWS, indent=2)}\n```".encode(),
        lines([{key.title(): value for key, value in row.items()} for row in ROWS]).encode(),
        lines([ROWS[0] | {"id": 1, "source": None, "mood": 3}, ROWS[1] | {"at": ""}]).encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(data):
    assert read_entries(data, ZONE) == [
        MemoryEntry(ROWS[0]["text"], "1", WHEN),
        MemoryEntry("Tom is vegan.", "notes/2", source="diary"),
    ]


@pytest.mark.parametrize(
    "at",
    [
        *("2023-05-18 13:56", "2023-05-18t11:56:00z", "2023/05/18 13:56", "18.05.2023, 13:56"),
        *("5/18/2023 1:56 PM", "1:56 pm on 18 May, 2023", "May 18, 2023 at 13:56"),
        *("Thu, 18 May 2023 11:56:00 GMT", "Thu, 18 May 2023 07:56:00 -0400"),
        *(WHEN.timestamp(), int(WHEN.timestamp() * 1000)),
    ],
)
def test_a_time_reads_the_same_however_it_is_spelled(at):
    assert read_entries(lines([{"text": "x", "at": at}]).encode(), ZONE)[0].at == WHEN


def test_the_whole_file_says_whether_the_day_comes_first():
    rows = [{"text": "x", "at": "03/04/2024"}, {"text": "y", "at": "04/25/2024"}]
    assert read_entries(lines(rows).encode(), ZONE)[0].at.month == 3
    for unclear in (rows[:1], [*rows, {"text": "z", "at": "25/04/2024"}]):
        with pytest.raises(ToolError, match=r"Line 1: .* its day or month first"):
            read_entries(lines(unclear).encode(), ZONE)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("\n", "holds no memories"),
        ('{"text": "a"}\n\n{"text": "b"', "Line 3 is not a JSON object"),
        ('{"text":\n"a"}\n{"id": "2"}', "Line 3: .*`text`"),
        ('{"text": "a", "at": "soon"}', "'soon', which is no date"),
        ('{"text": "a", "at": "18 May 2023 10:00 PST"}', "which is no date"),
        ('{"text": "\\ud800"}', "Line 1"),
        ('{"text": ' + "[" * 100_000, "Line 1 is not"),
    ],
    ids=range(7),
)
def test_a_bad_line_is_named(text, reason):
    with pytest.raises(ToolError, match=reason):
        read_entries(text.encode(), ZONE)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from([*"0139:/.- T+", "2024", "May", "pm", "12:30", "Z"])).map("".join))
def test_any_time_is_read_or_refused(at):
    try:
        (entry,) = read_entries(lines([{"text": "x", "at": at}]).encode(), ZONE)
    except ToolError as error:
        assert str(error).startswith("Line 1: ")  # noqa: PT017
    else:
        assert entry.at.tzinfo if at else entry.at is None


def test_a_repeat_adds_nothing_a_clash_takes_nothing_and_an_export_comes_back(owner, tmp_path):
    def take(rows, *flags, **options):
        return owner.cli("memory", "import", "-", "--json", *flags, stdin=lines(rows), **options)

    assert json.loads(take(ROWS, "--untrusted").stdout) == {"added": 2, "known": 0, "forgotten": 0}
    clash = take([{"text": "New."}, ROWS[1] | {"text": "Tom eats meat."}], code=1)
    assert "Memory 2 has the id 'notes/2'" in clash.stderr
    owner.cli("memory", "edit", "notes/2", "Tom is vegan, mostly.")
    answers = owner.cli("memory", "search", "-", "--json", stdin="cafe\n\nvegans\n").stdout
    found = [[one["id"] for one in json.loads(row)] for row in answers.splitlines()]
    assert found == [["1"], [], ["notes/2"]]

    owner.cli("memory", "forget", "1")
    again = take([*ROWS, {"text": "New."}, {"text": "New."}])
    assert json.loads(again.stdout) == {"added": 1, "known": 2, "forgotten": 1}

    owner.cli("memory", "add", "Tom eats fish.", "--replaces", "notes/2")
    before = owner.json("memory", "export")
    assert owner.json("memory", "export", tmp_path) == {"path": str(tmp_path / "memories.json")}
    owner.env["ERRANDRY_HOME"] = str(tmp_path / "other")
    owner.cli("memory", "import", tmp_path / "memories.json")
    after = owner.json("memory", "export")
    assert [one | {"superseded_at": 0} for one in after] == [
        one | {"superseded_at": 0} for one in before
    ]


def test_pages_of_memories_with_one_time_miss_none(owner):
    entries = [{"id": f"m{n}", "text": "Same.", "at": "2024-01-01T00:00:00Z"} for n in range(5)]
    owner.api("POST", "/memories/import", {"entries": entries})
    pages = [owner.api("GET", "/memories?limit=2")]
    while older := pages[-1]["older"]:
        pages.append(owner.api("GET", f"/memories?limit=2&before={older}"))
    ids = [[one["id"] for one in page["memories"]] for page in pages]
    assert ids == [["m4", "m3"], ["m2", "m1"], ["m0"]]
