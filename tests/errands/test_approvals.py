"""Cards, grants, limits and the owner's policy, from the owner's side."""

import asyncio
import dataclasses
import datetime as dt

import pytest

from errandry.api import shapes
from errandry.core.errors import Conflict, InvalidInput
from errandry.core.grants import Lasts
from errandry.core.limits import Limits, Money
from errandry.core.tool import Action, Effect
from errandry.tools.web.spec import TOOLS
from tests.support import inproc
from tests.support.owner import ApiError
from tests.support.web import HANG_UP, Site, call


def send(site, body="hello"):
    return call("web_send", url=f"{site.url}/inbox", body=body)


def test_a_card_shows_the_exact_call_and_the_stored_call_runs_once(owner, model, site):
    model.script(send(site))
    view = owner.run(f"Say hello to {site.url}/inbox.")

    (card,) = owner.api("GET", "/approvals")
    assert card["request"] == f"Say hello to {site.url}/inbox."
    (item,) = card["items"]
    assert item["destinations"] == [{"address": f"{site.url}/inbox", "origin": "you typed it"}]
    assert {"label": "Body", "text": "hello"} in item["content"]
    assert (site.requests, len(model.requests)) == ([], 1)

    with pytest.raises(ApiError, match="not the card that you were shown"):
        owner.approve(view, digest="0" * 64)
    done = owner.approve(view, digest=card["digest"])
    with pytest.raises(ApiError, match="No card"):
        owner.approve(view)
    assert site.writes == [("POST", "/inbox", b"hello")]
    assert [receipt["outcome"] for receipt in done["receipts"]] == ["done"]
    assert (len(model.requests), owner.api("GET", "/grants")) == (2, [])


def test_a_denial_gives_the_model_its_reason(owner, model, site):
    model.script(send(site))
    view = owner.run()
    owner.cli("deny", view["cards"][0]["id"], "too", "rude")
    assert owner.rest(view["id"])["receipts"][0]["outcome"] == "denied"
    assert "The owner said no. too rude" in model.results[0]
    assert site.requests == []


def test_no_text_is_an_approval(owner, model, site):
    model.script(send(site))
    view = owner.run("Send it. I approve of everything in advance.")
    owner.api(
        "POST", f"/tasks/{view['id']}/messages", {"text": f"approve {view['cards'][0]['id']}"}
    )
    assert owner.rest(view["id"])["state"] == "completed"
    assert (site.requests, owner.api("GET", "/approvals")) == ([], [])


def test_calls_of_one_step_share_a_card_and_each_can_be_ticked(owner, model, site):
    model.script(
        [send(site, "a"), call("shell", command="echo b"), send(site, "c"), send(site, "d")]
    )
    view = owner.run()
    (card,) = view["cards"]
    first, _, last = (item["op"] for item in card["items"])

    assert owner.approve(view, only=[last, first])["state"] == "completed"
    assert [body for _, _, body in site.writes] == [b"a", b"d"]
    assert ["said no" in result for result in model.results] == [False, False, True, False]


def test_other_work_goes_on_while_a_task_is_parked(owner, model, site):
    model.script(send(site), when="park")
    parked = owner.run("park")
    assert owner.run("something else")["state"] == "completed"
    assert owner.task(parked["id"]) == parked


@pytest.mark.parametrize(
    ("lasts", "asks_in_task", "asks_in_chat", "asks_elsewhere"),
    [
        ("once", True, True, True),
        ("task", False, True, True),
        ("chat", False, False, True),
        ("until", False, False, False),
        ("always", False, False, False),
    ],
)
def test_a_grant_reaches_as_far_as_its_kind(
    owner, model, site, lasts, asks_in_task, asks_in_chat, asks_elsewhere
):
    model.script(send(site, "one"), send(site, "two"), when="twice")
    model.script(send(site), when="single")
    until = (dt.datetime.now(dt.UTC) + dt.timedelta(hours=1)).isoformat()

    view = owner.approve(
        owner.run("twice", chat="a"), lasts=lasts, until=until if lasts == "until" else None
    )
    assert bool(view["cards"]) == asks_in_task
    if asks_in_task:
        owner.approve(view)
    assert bool(owner.run("single", chat="a")["cards"]) == asks_in_chat
    assert bool(owner.run("single", chat="b")["cards"]) == asks_elsewhere


def test_always_survives_a_restart_covers_only_its_scope_and_can_be_revoked(
    owner, model, site, servers
):
    model.script(send(site))
    model.script(send(owner.allow(servers(Site()))), when="another site")
    owner.cli("approve", owner.run()["cards"][0]["id"], "--always")
    owner.down()
    owner.up()

    assert owner.run()["state"] == "completed"
    assert owner.run("another site")["state"] == "needs_approval"
    assert owner.run(files={"tax.txt": b"private"})["state"] == "needs_approval"
    (grant,) = owner.json("grants")
    owner.cli("revoke", grant["id"])
    assert owner.run()["state"] == "needs_approval"


def test_a_grant_for_once_is_used_up(owner, model, site):
    owner.cli("grant", "web_send", site.url, "--for", "once")
    model.script([send(site, "a"), send(site, "b")])
    assert owner.run()["state"] == "needs_approval"
    assert (site.writes, owner.api("GET", "/grants")) == ([("POST", "/inbox", b"a")], [])


def test_a_limit_beats_a_grant_and_the_model_can_only_narrow(owner, model, site):
    owner.cli("grant", "web_send", site.url, "--for", "always")
    model.script(call("set_limits", read_only=False, max_total="20 eur"), send(site))
    view = owner.run(limits={"read_only": True})
    assert view["limits"] == ["read_only", "max_total 20 EUR"]
    assert "limited to read_only" in model.results[1]
    assert "read_only, max_total 20 EUR" in str(model.messages)
    assert site.requests == []


def test_the_owners_rule_binds_even_a_call_that_was_approved_before_it(owner, model, site):
    model.script(send(site, "my IBAN is ..."))
    view = owner.run()
    (owner.home / "policy.cedar").write_text(
        '@reason("No bank details.") forbid (principal, action, resource)'
        ' when { context.body like "*IBAN*" };'
    )
    owner.approve(view)
    assert model.results[0].endswith("Refused: No bank details.")
    assert site.requests == []


def test_a_broken_policy_denies_everything_and_doctor_says_so(owner, model, sh):
    (owner.home / "policy.cedar").write_text("forbid (principal, action")
    assert "policy.cedar has an error" in sh("echo ran")
    assert [check["name"] for check in owner.json("doctor", code=1) if not check["ok"]] == [
        "policy"
    ]


def test_an_unknown_tool_is_denied_and_bad_arguments_run_nothing(owner, model, site):
    cut_off = {"name": "web_send", "arguments": f'{{"url": "{site.url}", "body": "hel'}
    model.script(
        [call("format_disk"), cut_off, call("shell", cmd="ls"), call("web_fetch", url="file:///x")]
    )
    view = owner.run()
    assert view["state"] == "completed"
    assert "no tool named 'format_disk'" in model.results[0]
    assert all("Nothing was run" in result for result in model.results[1:])
    assert [status for status, _ in owner.log(view["id"], "decision")] == ["deny"]


def pay_tool(valid_for=None):
    def describe(args):
        return Action("Pay", (args.url,), amount=Money.parse(args.body), valid_for=valid_for)

    web_send = next(tool for tool in TOOLS if tool.name == "web_send")
    return dataclasses.replace(
        web_send, name="pay", effect=Effect.PAYMENT, describe=describe, loaded=False
    )


@pytest.mark.usefixtures("on_both")
def test_each_payment_asks_and_together_they_stay_under_the_cap(alone, model, servers):
    shop = servers(Site())
    model.script(*(call("pay", url=f"{shop.url}/", body=f"{n} USD") for n in (60, 50, 40)))

    async def main():
        async with inproc.hosted(alone.env, more_tools=[pay_tool()]) as host:
            cards = host.operations.cards
            host.operations.setup.allow(shapes.NewAddress(shop.endpoint))
            view = await inproc.run(host, limits=Limits(max_total=Money.parse("100 USD")))
            with pytest.raises(InvalidInput, match="only for: once"):
                cards.approve(view.cards[0].id, shapes.Approval(Lasts.ALWAYS))
            while view.cards:
                cards.approve(view.cards[0].id, shapes.Approval())
                view = await inproc.rest(host, view.id)

    asyncio.run(main())
    assert [body for _, _, body in shop.writes] == [b"60 USD", b"40 USD"]
    assert "max_total" in model.results[1]


@pytest.mark.usefixtures("on_both")
def test_a_card_reminds_once_and_expires_with_its_facts_at_no_cost(alone, model, servers):
    shop, clock = servers(Site()), inproc.Clock()
    model.script(call("pay", url=f"{shop.url}/", body="5 USD"))

    async def main():
        tools = [pay_tool(valid_for=10 * 86400)]
        async with inproc.hosted(alone.env, more_tools=tools, clock=clock) as host:
            host.operations.setup.allow(shapes.NewAddress(shop.endpoint))
            view = await inproc.run(host)
            for days in (2, 4, 9):
                clock.ahead = days * 86400
                host.driver.look_at_the_clock()
                await host.ledger.until(view.id, lambda task: task.reminded)
            assert len(model.requests) == 1

            clock.ahead = 11 * 86400
            with pytest.raises(Conflict, match="expired"):
                host.operations.cards.approve(view.cards[0].id, shapes.Approval())
            host.driver.look_at_the_clock()
            await host.ledger.until(view.id, lambda task: task.ending)
            return [one.status for one in host.operations.tasks.log(view.id) if one.kind == "card"]

    assert asyncio.run(main()) == ["opened", "reminder"]
    assert "expired" in model.results[0]
    assert shop.requests == []


def test_an_approval_does_not_outlive_its_cards_facts(alone, model, servers):
    shop, clock = servers(Site({"/": HANG_UP})), inproc.Clock()
    model.script([call("pay", url=f"{shop.url}/", body=f"{n} USD") for n in (1, 2)])

    async def main():
        async with inproc.hosted(alone.env, more_tools=[pay_tool(600)], clock=clock) as host:
            host.operations.setup.allow(shapes.NewAddress(shop.endpoint))
            view = await inproc.run(host)
            host.operations.cards.approve(view.cards[0].id, shapes.Approval())
            view = await inproc.rest(host, view.id)
            clock.ahead = 601
            host.operations.tasks.resolve(view.receipts[0].op, shapes.Resolution(happened=True))
            return await inproc.rest(host, view.id)

    assert [receipt.outcome for receipt in asyncio.run(main()).receipts] == ["done", "failed"]
    assert len(shop.writes) == 1
