"""How a request finds its owner's shift, who may wake one, and how a browser signs in."""

import contextlib
import hashlib
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from errandry.api.devices import MAX_MISSES, MAX_OPEN_CODES
from errandry.api.faults import Refused
from errandry.core.errors import InvalidInput
from errandry.core.tenancy import Quota
from errandry.home import Home
from errandry.hosting import signin
from errandry.hosting.allowances import MAX_OPEN, MAX_OPEN_FOR_STRANGERS, Allowances
from errandry.ledger.schema import REVISIONS
from tests.support.browser import DESKTOP, Device, chromium
from tests.support.owner import eventually
from tests.support.proxy import TlsProxy

NOBODY = {"authorization": None}
PAGE = {"authorization": None, "accept": "text/html"}


def ask(owner, method, path, body=None, headers=None):
    with owner.request(method, path, body, headers) as response:
        response.body = response.read()
    return response


def redeem(owner, code):
    return ask(owner, "POST", "/sign-in", {"code": code}, {**NOBODY, "origin": owner.origin})


def asleep(cluster, **quota):
    """An owner who has no shift, and no alarm."""
    owner = cluster.add(**quota)
    send_away(owner)
    return owner


def send_away(owner):
    """A change of quota ends a shift without the wait for a next request."""
    eventually(lambda: owner.row.worker or not owner.row.workflow)
    if (row := owner.row).worker:
        other = Quota(routines=row.quota.routines + 1)
        owner.cluster.directory.change(row, quota=other)
    eventually(lambda: not (row := owner.row).worker and not row.workflow)


def test_either_worker_brings_a_request_to_the_one_shift_whole(cluster):
    ada, content = cluster.add(), os.urandom(1 << 20)
    task = ada.start("Say something.").encode()

    def streams():
        with ada.request("GET", "/api/events?after=0") as stream:
            return any(task in line for line in stream)

    for ada.through in cluster.workers:
        upload = ada.api("POST", "/uploads?name=a%20%25%2B%C3%A9.bin", content)
        assert (ada.home / "uploads" / upload["id"] / "a %+é.bin").read_bytes() == content
        assert ask(ada, "GET", "/api/status", headers={"host": "127.0.0.1"}).status == 200
        assert ask(ada, "HEAD", "/api/status").getheader("errandry-zone")
        eventually(streams)
    assert all(one.metrics()['errandry_http_requests_total{code="200"}'] for one in cluster.workers)


def test_a_stranger_wakes_nobody_and_cannot_tell_who_is_hosted(cluster):
    ada, bob = asleep(cluster), cluster.add()
    shift, wrong = ada.row.shift, f"Bearer {ada.name}.wrong"
    tries = [
        ("GET", "/api/status", NOBODY, 401),
        ("GET", "/api/status", {"authorization": wrong}, 401),
        ("GET", "/api/status", {"authorization": "Bearer \xe9.\xff"}, 401),
        ("GET", "/api/status", {"authorization": f"Bearer {bob.token}"}, 401),
        ("GET", "/api/status", {**NOBODY, "cookie": "errandry-1234=a.b"}, 401),
        ("GET", "/api/status", {**NOBODY, "errandry-relayed": "1"}, 401),
        ("POST", "/hooks/abcdefgh", {"authorization": wrong}, 401),
        ("GET", "/", PAGE, 303),
        ("GET", "/sign-in", PAGE, 200),
        ("POST", "/sign-in", NOBODY, 403),
        ("GET", "/static/0/app.css", NOBODY, 200),
        ("GET", "/static/0/../../token", NOBODY, 404),
        ("GET", "/worker.js", NOBODY, 200),
        ("GET", "/manifest.webmanifest", NOBODY, 200),
        ("GET", "/offline", PAGE, 200),
        ("GET", "/health/ready", NOBODY, 200),
    ]
    for method, path, headers, status in tries:
        hers = ask(ada, method, path, headers=headers)
        nobodys = ask(ada, method, path, headers={**headers, "host": "nobody.localhost"})
        assert (hers.status, nobodys.status, hers.body) == (status, status, nobodys.body), path
        assert "frame-ancestors 'none'" in hers.getheader("content-security-policy")
    assert ask(ada, "GET", "/", headers={**PAGE, "host": "127.0.0.1"}).status == 404
    assert ask(ada, "GET", "/health/live", headers={**NOBODY, "host": "127.0.0.1"}).status == 200
    assert (ada.row.shift, ada.row.worker) == (shift, None)

    knocks = [{**NOBODY, "host": host} for host in (ada.host, "nobody.localhost")]
    hers, nobodys = (ask(ada, "POST", "/hooks/abcdefgh", b"{}", one) for one in knocks)
    assert (hers.status, hers.body) == (401, nobodys.body)
    assert ada.row.shift == shift + 1


def test_only_the_owner_learns_of_a_suspension_or_a_failure(cluster, postgres):
    ada = asleep(cluster)
    away = ada.home.rename(ada.home.with_suffix(".away"))
    assert ask(ada, "GET", "/api/status").status == 503
    away.rename(ada.home)

    marking = f"UPDATE {ada.row.schema}.alembic_version SET version_num = %s"
    postgres.sql(marking, "of the future", url=cluster.terms.url)
    failing = ask(ada, "GET", "/", headers={"accept": "text/html"})
    assert (failing.status, failing.getheader("retry-after")) == (503, "60")
    assert b"<p>Your Errandry does not start" in failing.body
    assert ("of the future" in ada.row.trouble, b"of the future" in failing.body) == (True, False)

    cluster.directory.change(ada.row, "suspended")
    eventually(lambda: not ada.row.worker)
    refusal = ask(ada, "GET", "/api/status")
    assert (refusal.status, b"is suspended" in refusal.body) == (403, True)
    assert ask(ada, "POST", "/hooks/abcdefgh", b"{}", NOBODY).status == 401

    postgres.sql(marking, REVISIONS[-1], url=cluster.terms.url)
    cluster.directory.change(ada.row, "active")
    assert ada.api("GET", "/tasks") == []


def test_strangers_and_the_owner_each_use_up_only_their_own_allowance(cluster):
    ada, bob = cluster.add(requests_per_minute=2), cluster.add()

    def until_refused(*request):
        replies = (ask(ada, *request) for _ in range(50))
        return next(one for one in replies if one.status == 429)

    until_refused("POST", "/hooks/abcdefgh", b"{}", NOBODY)
    assert ask(ada, "GET", "/api/status").status == 200
    refusal = until_refused("GET", "/api/status")
    assert b"The quota is 2 requests a minute" in refusal.body
    assert 1 <= int(refusal.getheader("retry-after")) <= 30

    with contextlib.ExitStack() as streams:
        for _ in range(MAX_OPEN):
            assert streams.enter_context(bob.request("GET", "/api/events")).status == 200
        assert b"are open already" in ask(bob, "GET", "/api/status").body
    eventually(lambda: ask(bob, "GET", "/api/status").status == 200)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(1, 20), st.lists(st.sampled_from([0, 0, 0, 0.5, 7, 90]), max_size=80))
def test_an_allowance_is_a_minutes_worth_at_once_and_grows_back_evenly(rate, pauses):
    now, left = 1000.0, rate
    allowances = Allowances(lambda: now)
    for pause in pauses:
        now, left = now + pause, min(rate, left + pause * rate / 60)
        allowances.tidy()
        if left > 1 - 1e-9:
            with allowances.taking("ada", rate, stranger=False):
                left -= 1
            continue
        with pytest.raises(Refused) as refused, allowances.taking("ada", rate, stranger=False):
            pass
        assert -1e-6 < refused.value.retry_after - (1 - left) * 60 / rate < 1


def test_strangers_who_stay_keep_no_owner_out():
    allowances = Allowances(time.monotonic)
    with contextlib.ExitStack() as stack:
        for _ in range(MAX_OPEN_FOR_STRANGERS):
            stack.enter_context(allowances.taking("ada", 100, stranger=True))
        with pytest.raises(Refused, match="are open already"):
            stack.enter_context(allowances.taking("ada", 100, stranger=True))
        stack.enter_context(allowances.taking("ada", 100, stranger=False))


def test_codes_and_misses_outlast_a_shift_and_a_new_token_ends_all_that_was_given(cluster):
    ada = asleep(cluster)
    link = signin.invite(cluster.terms, ada.row)
    assert link.link == f"{ada.origin}/sign-in#{link.code}"
    assert link.expires_at.timestamp() > time.time() + 6 * 86400
    own = ada.api("POST", "/devices/invitations")
    assert own["link"] == own["remote_link"] == f"{ada.origin}/sign-in#{own['code']}"
    send_away(ada)
    for code in (link.code, own["code"]):
        kept = ada.stored_bytes() + " ".join(map(str, ada.home.rglob("*"))).encode()
        assert code.encode() not in kept
        assert code.replace("-", "").encode() not in kept

    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(redeem, [ada] * 4, [own["code"]] * 4))
    assert sorted(one.status for one in replies) == [200, 403, 403, 403]
    cookie = redeem(ada, link.link).getheader("set-cookie").partition(";")[0]
    browser = {**NOBODY, "cookie": cookie}
    assert ask(ada, "GET", "/api/status", headers=browser).status == 200
    assert len(signin.FiledCodes(Home(ada.home)).misses) == 3

    unused, old = signin.invite(cluster.terms, ada.row), {"authorization": f"Bearer {ada.token}"}
    with ada.request("GET", "/api/events") as stream:
        ada.token = signin.new_token(cluster.terms, ada.row)
        assert ask(ada, "GET", "/api/status", headers=old).status == 401
        assert ask(ada, "GET", "/api/status", headers=browser).status == 401
        assert ask(ada, "GET", "/api/status").status == 200
        assert redeem(ada, unused.code).status == 403
        stream.read()  # It ends.
    with pytest.raises(InvalidInput, match="up to 30 days"):
        signin.invite(cluster.terms, ada.row, days=31)


def test_filed_codes_end_and_are_bounded(tmp_path):
    def codes():
        return signin.FiledCodes(Home(tmp_path))

    made = [codes().make(until) for until in range(100, 101 + MAX_OPEN_CODES)]
    first, second, *_, last = (
        hashlib.sha256(code.replace("-", "").encode()).hexdigest() for code in made
    )
    assert (codes().any_open(50), codes().any_open(500)) == (True, False)
    taken = [codes().take(*one) for one in [(first, 50), (second, 101), (last, 50), (last, 50)]]
    assert taken == [False, False, True, False]
    for at in range(MAX_MISSES + 2):
        codes().miss(at)
    assert codes().misses == list(range(2, MAX_MISSES + 2))


def test_the_app_works_behind_a_tls_proxy_and_a_neighbours_page_can_do_nothing(
    new_cluster, model, tls, servers
):
    proxy = servers(TlsProxy(tls("ada.errandry.test"), None))
    origin = f"https://{{owner}}.errandry.test:{proxy.port}"
    cluster = new_cluster(ERRANDRY_ORIGIN=origin, ERRANDRY_LEASE_SECONDS=300)
    ada, (worker,) = cluster.add("ada"), cluster.start()
    proxy.behind = worker.port
    model.script("Hello, Ada.")

    with chromium() as browser:
        options = {"base_url": ada.origin, "ignore_https_errors": True, "service_workers": "allow"}
        device = Device(browser, ada, **DESKTOP, **options)
        page = device.visit("/")
        expect(page.get_by_text("Ask whoever runs this server for a link")).to_be_visible()
        page.get_by_label("One-time code").fill(signin.invite(cluster.terms, ada.row).code)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_label("New errand").fill("Hello.")
        page.get_by_role("button", name="Send").click()
        expect(page.locator(".turn .prose")).to_have_text("Hello, Ada.")
        expect(device.visit("/settings/devices").locator("#pair")).to_contain_text(ada.origin)
        expect(page.locator("#address")).to_have_count(0)
        (cookie,) = device.context.cookies()
        assert [one for one in device.errors if "certificate" not in one] == []
        cluster.directory.change(ada.row, "suspended")
        expect(page.get_by_text("is suspended")).to_be_visible()
        cluster.directory.change(ada.row, "active")

    assert cookie["name"].startswith("__Host-")
    assert (cookie["domain"], cookie["secure"]) == ("ada.errandry.test", True)
    hers = {**NOBODY, "cookie": f"{cookie['name']}={cookie['value']}"}
    neighbour = {**hers, "origin": cluster.terms.origin_of("bob"), "sec-fetch-site": "same-site"}
    assert ask(ada, "POST", "/api/tasks", {"text": "Hi."}, neighbour).status == 403
    assert ask(ada, "GET", "/api/tasks", None, {**neighbour, "origin": None}).status == 403
    assert ask(ada, "GET", "/api/tasks", None, {**hers, "host": "ada.errandry.test"}).status == 421
    assert len(ada.api("GET", "/tasks")) == 1
