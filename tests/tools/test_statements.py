"""The agent asks once about a layout, and gets exact sums of overlapping statements."""

import asyncio

from errandry.api import shapes
from errandry.formats.statement.reading import read_statement
from tests.support.inproc import hosted, rest, run
from tests.support.web import call

FIRST = "Date,Memo,Amount\n01/02/2024,Cafe 12,-2.10\n01/02/2024,Cafe 12,-2.10\n"
SECOND = FIRST + "01/03/2024,Salary,100.00\n"
DELETED = "Date,Memo,Amount\n2024-04-01,Boat,-900.00\n"


def test_an_answer_needs_the_owner_and_outlives_a_restart(alone, model):
    answer = call(
        "statement_answer", layout=read_statement(FIRST.encode(), {}).layout, dates="day-first"
    )
    files = [
        call("write_file", path=name, content=text)
        for name, text in (("a.csv", FIRST), ("b.csv", SECOND), (".Trash/c.csv", DELETED))
    ]
    add_up = call("statement_totals", paths=["."])

    async def main():
        model.script(
            *files, add_up, answer, call("ask_owner", question="Day first?"), answer, "Ok."
        )
        async with hosted(alone.env) as host:
            task = await run(host, "What did I spend?")
            assert "no totals until the owner" in model.results[3]
            assert "Only the owner can settle this" in model.results[4]
            host.operations.tasks.say(task.id, shapes.Message("Yes."))
            await rest(host, task.id)
        model.script(*files, add_up, call("read_file", path="a.csv"), "Done.")
        async with hosted(alone.env) as host:
            await run(host, "And now?")

    asyncio.run(main())
    *_, sums, shown = model.results
    assert (
        "3 transactions. 2 rows in more than one file counted once.\n"
        "All: in 100.00, out 4.20, net 95.80 (3 transactions)\n"
        "2024-02: in 0.00, out 4.20, net -4.20 (2 transactions)\n"
        "2024-03: in 100.00, out 0.00, net 100.00 (1 transaction)\n\n"
        "By merchant, the most spent first:\nCAFE: in 0.00, out 4.20, net -4.20 (2 transactions)\n"
    ) in sums
    assert "2024-02-01 | -2.10 | Cafe 12" in shown


def test_a_later_turn_may_answer_only_after_a_question_and_only_once(alone, model):
    layout = read_statement(FIRST.encode(), {}).layout
    model.script("Is the day first?", when="Sum it")
    model.script(call("statement_answer", layout=layout, dates="day-first"), when="Yes")

    async def main():
        async with hosted(alone.env) as host:
            for before in ("Hello", "Sum it", "Sum it"):
                await run(host, before, chat="main")
                await run(host, "Yes", chat="main")
                refused.append("Only the owner can settle this" in model.results[-1])

    refused = []
    asyncio.run(main())
    assert refused == [True, False, True]
