"""What spares the owner cards: the wider grant of a card, and research in the owner's words."""

import asyncio

import pytest

from bench.week.__main__ import live
from tests.support.office import MAIL_ID, ME, last_result, mail
from tests.support.owner import ApiError
from tests.support.web import Site, call


def scopes(owner):
    keys = ("effect", "destination", "account")
    grants = owner.api("GET", "/grants")
    assert all(grant["sources"] == ["*"] for grant in grants)
    return {(tool, *map(x.get, keys)) for x in grants for tool in (x["tool"], *x["also"])}


def test_a_wider_grant_reads_one_site_by_any_tool_and_writes_nothing(owner, model, site, servers):
    other = owner.allow(servers(Site()))
    model.script(call("web_fetch", url=f"{site.url}/a"))
    model.script(
        call("shell", command=f"curl -s {site.url}/b"),
        [call("web_fetch", url=other.url), call("web_send", url=site.url, body="Hello")],
        when="Again",
    )
    view = owner.run(files={"tax.txt": b"private"})
    (card,) = view["cards"]
    offer = f"read {site.url} by fetch or by command, whatever the errand has read"
    assert card["wider"] == offer
    assert f"--always --wide (to {offer})" in " ".join(owner.cli("approvals").stdout.split())
    with pytest.raises(ApiError, match="how long"):
        owner.approve(view, wide=True)
    owner.cli("approve", card["id"], "--always", "--wide")
    assert scopes(owner) == {(x, "visit", site.url, "") for x in ("web_fetch", "web_request")}

    view = owner.run("Again", files={"pay.txt": b"also private"})
    assert [request.path for request in site.requests] == ["/a", "/b"]
    assert (len(view["cards"][0]["items"]), view["cards"][0]["wider"]) == (2, "")
    with pytest.raises(ApiError, match="no wider grant"):
        owner.approve(view, lasts="always", wide=True)

    (grant,) = owner.api("GET", "/grants")
    revoked = owner.cli("revoke", grant["id"]).stdout
    assert (revoked, scopes(owner)) == (f"Revoked: web_fetch, web_request to {site.url}.\n", set())


def test_a_wider_grant_covers_the_undoable_changes_of_one_account(owner, model, office):
    def tidy(messages):
        return call("mail_move", ids=MAIL_ID.findall(last_result(messages)), folder="archive")

    office.imap.deliver(ME, mail("News"))
    office.connect(owner, "mail", "calendar")
    model.script(call("mail_search"), tidy)
    view = owner.run(chat="a")
    assert view["cards"][0]["wider"] == f"move or trash mail in {ME}, whatever the errand has read"
    owner.approve(view, lasts="always", wide=True)
    assert scopes(owner) == {(x, "undoable", "", f"mail:{ME}") for x in ("mail_move", "mail_trash")}

    def file_away(messages):
        return call("mail_move", ids=MAIL_ID.findall(last_result(messages)), folder="Owes 900")

    # A folder's name that no card has shown carries its task's labels to those who read it.
    model.script(call("mail_search", folder="archive"), file_away, when="File")
    assert owner.run("File", chat="b", files={"tax.txt": b"900"})["state"] == "completed"
    model.script(call("mail_folders"), when="Folders")
    assert "file:tax.txt" in owner.run("Folders", chat="c")["private_sources"]

    model.script(call("calendar_create", title="Tea", start="2040-05-02 15:00"), when="Tea")
    owner.approve(owner.run("Tea", chat="a"), lasts="always", wide=True)
    assert {one for one in scopes(owner) if one[3] != f"mail:{ME}"} == {
        (f"calendar_{verb}", "undoable", "", f"calendar:{ME}")
        for verb in ("create", "change", "delete")
    }


def test_a_task_that_its_chat_makes_private_is_shown_research(owner, model):
    def is_shown(**fields):
        owner.run("Hello", **fields)
        return "web_research" in [x["function"]["name"] for x in model.requests[-1].json["tools"]]

    assert not is_shown(chat="a", files={"tax.txt": b"private"})
    assert is_shown(chat="a")
    assert not is_shown(chat="b")


@pytest.mark.campaign
def test_a_week_of_chores_is_done_with_the_published_number_of_cards(tmp_path):
    week = asyncio.run(live(tmp_path))
    assert (week["done"], week["not_done"], week["faults"]) == (44, [], [])
    assert week["sends_and_payments"] == 3
    assert week["cards_per_day"][2:] == [1, 1, 1, 2, 1]
