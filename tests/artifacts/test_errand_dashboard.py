"""Errand 8: weekly exports become a dashboard that keeps itself up to date."""

import dataclasses
import datetime as dt

import pytest
from playwright.sync_api import expect

from bench.errands.spending import ERRAND, ROWS, Spending
from tests.support.browser import MARKUP, Device, chromium
from tests.support.rehearsal import rehearse
from tests.support.spending import export, spent
from tests.support.web import call


class Observed(Spending):
    async def set_up(self):
        await super().set_up()
        task, self.calls = self.operations.tasks.show(self.task), self.model_calls()
        assert (task.state, task.cards, task.receipts[1:]) == ("completed", [], [])
        assert [made.id for made in task.artifacts] == [self.first.id]

    async def play(self):
        await super().play()
        made = self.operations.artifacts.show(self.first.id)
        assert (self.idle.version, made.latest.number) == (1, 2)
        assert made.latest.data == ["export.csv", "export (2).csv"]
        assert made.latest.verdict == (
            "Verified: it opens, it renders without errors, its totals match its data."
        )
        assert f"Spending: {spent(ROWS):,} GBP." in made.latest.summary
        assert made.private_sources == ["share:bank"]
        assert self.model_calls() == self.calls


def test_sundays_run_makes_a_new_version_with_exact_totals_and_no_model(tmp_path):
    world, _ = rehearse(dataclasses.replace(ERRAND, world=Observed), tmp_path)
    (told,) = world.told
    assert "Grown: Deliveroo, 235.40 GBP in October 2026, against a usual 42.80" in told


@pytest.mark.campaign
def test_an_upload_makes_a_new_version_whose_filters_add_up(owner, model):
    odd = (dt.date(2026, 10, 20), MARKUP.replace('"', ""), ROWS[0][2])
    model.script(call("dashboard_make", title=MARKUP, data=["june.csv"]))
    first = owner.run(files={"june.csv": export(ROWS, last=dt.date(2026, 7, 10))})
    key, calls = first["artifacts"][0]["id"], len(model.requests)

    def add(name, data):
        upload = owner.api("POST", f"/uploads?name={name}", data)["id"]
        return owner.rest(owner.api("POST", f"/artifacts/{key}/renew", {"files": [upload]})["id"])

    refused = add("notes.csv", b"a,b\n1,2\n")
    assert (refused["state"], refused["artifacts"]) == ("failed", [])
    assert "notes.csv cannot be used. It is no bank statement." in refused["reason"]
    assert add("rest.csv", export([*ROWS, odd], first=dt.date(2026, 7, 1)))["artifacts"]
    assert len(model.requests) == calls

    with chromium() as browser:
        device = Device(browser, owner).sign_in()
        page = device.visit(f"/artifacts/{key}/frame")
        total = page.locator("#figures dd").first
        expect(total).to_have_text(f"{spent([*ROWS, odd]):,} GBP")
        device.looks_right()

        page.get_by_role("button", name="August 2026:").click()
        page.get_by_role("button", name="Groceries").click()
        wanted = [x for x in ROWS if x[0].month == 8 and x[1].startswith(("TESCO", "LIDL"))]
        expect(total).to_have_text(f"{spent(wanted):,} GBP")
        page.get_by_label("Search the rows").fill("lidl")
        expect(page.locator("#rows tr")).to_have_count(sum("LIDL" in x[1] for x in wanted))
        page.get_by_role("button", name="+38% Netflix").click()
        expect(total).to_have_text("17.99 GBP")
