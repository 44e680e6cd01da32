"""A single owner pays nothing for hosting, and a command nothing for the other commands."""

import re

HOSTINGS = {
    "psycopg",
    "dbos",
    "prometheus_client",
    "httpx",
    "errandry.api.quota",
    "errandry.cell.confines",
    "errandry.engine.disk",
    "errandry.hosting",
    "errandry.inference.lent",
    "errandry.ledger.postgres",
}


def imported(output):
    return set(re.findall(r"^import time:.*\| +(\S+)$", output, re.MULTILINE))


def test_neither_the_command_line_nor_the_daemon_loads_what_only_hosting_needs(alone, model):
    alone.env["PYTHONPROFILEIMPORTTIME"] = "1"
    helping = imported(alone.cli("hosting", "--help").stderr)
    assert "click" in helping
    assert not helping & {*HOSTINGS, "asyncio", "logging", "sqlalchemy", "starlette"}

    model.script("Hello.")
    assert alone.up().run()["answer"] == "Hello."
    with alone.request("GET", "/settings/budgets") as page:
        assert page.status == 200
    alone.down()
    serving = imported(alone.output.read_text())
    assert {"errandry.host", "errandry.web.site"} <= serving
    assert not serving & HOSTINGS
    assert not serving & {"errandry.cli.follow", "errandry.cli.hosting_options", "rich", "alembic"}
