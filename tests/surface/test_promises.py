"""What is promised for ever. Anything may be added, and nothing taken away or made stricter."""

from errandry.cli.root import PLURALS
from tests.surface.promises import HOW, LIST, broken, parsed, text_of
from tests.surface.survey import survey


def test_all_that_is_listed_is_still_there_and_needs_no_more():
    text, present = LIST.read_text(), survey()
    faults = broken(parsed(text), present)
    assert not faults, "\n".join([*faults, f"Keep these working, if need be by an alias. {HOW}"])
    assert text == text_of(parsed(text)), f"The list is not as it was written. {HOW}"
    assert parsed(text_of(present)) == present


def test_only_a_loss_or_a_new_need_breaks_a_promise():
    listed = parsed("a needs x\nb\nc: one | two")
    assert broken(listed, parsed("a\nb\nc: one | three | two\nd needs y")) == []
    assert broken(listed, parsed("b needs y\nc: two")) == [
        "a is gone",
        "b now needs y",
        "c no longer has one",
    ]


def test_a_list_runs_bare_and_under_its_plural(owner):
    for name in (*PLURALS, "memory"):
        assert owner.json(name) == []
    owner.json("remind", "in 2 days", "Water the fern")
    assert [one["title"] for one in owner.json("schedules", "--all")] == ["Water the fern"]
    assert "preview" in owner.cli("schedules", "-h").stdout
