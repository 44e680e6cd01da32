"""Reading a browser's requests, and telling the agent's doing from the page's own."""

import json
from decimal import Decimal
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errandry.core.browsing.sights import Control
from errandry.core.browsing.sites import site_of
from errandry.core.browsing.steps import Place, Step
from errandry.core.browsing.weighing import Scales, Weight
from errandry.core.browsing.writes import Write
from errandry.core.http import HttpRequest, Url

SHOP, PAGE = "https://shop.example", "https://www.shop.example/cart"
FORM = {"content-type": "application/x-www-form-urlencoded"}
NAVIGATION, BEACON = {"sec-fetch-dest": "document"}, {"sec-fetch-mode": "no-cors"}


def write(url=f"{SHOP}/api", body=None, method="POST", headers=None):
    data = body if isinstance(body, bytes) else json.dumps(body or {"id": 7}).encode()
    request = HttpRequest(method, Url.parse(url), tuple((headers or {}).items()), data)
    return Write.of(request)


def press(scales, intent, at=0, name="", **facts):
    control = Control(Place(SHOP, "button", name or intent), PAGE, PAGE, intent, **facts)
    return scales.press(Step("click"), control, at)


@pytest.mark.parametrize(
    ("url", "site"),
    [
        ("https://a.b.shop.co.uk/x", "https://shop.co.uk"),
        ("https://sam.github.io", "https://sam.github.io"),
        ("http://10.0.0.1:8080/", "http://10.0.0.1:8080"),
        ("http://[::1]/", "http://[::1]"),
        ("https://localhost", "https://localhost"),
        ("about:blank", ""),
    ],
)
def test_a_site_is_a_registered_name_with_its_scheme_and_port(url, site):
    assert site_of(url) == site


@pytest.mark.parametrize(
    ("intent", "request_", "weight"),
    [
        ("look", write(), "BACKGROUND"),
        ("look", write(headers=NAVIGATION), "STEP"),
        ("look", write(body={"passportNumber": "Sam Lee"}), "SUBMIT"),
        ("look", write(body={"n": "4242424242424242"}), "PAYMENT"),
        ("step", write(), "STEP"),
        ("step", write(method="SEND", body=b'42["say","Sam Lee"]'), "STEP"),
        ("step", write(method="DELETE"), "SUBMIT"),
        ("step", write(body={"user": {"new_password": "x"}}), "SUBMIT"),
        ("step", write(body={"query": "query Cart { cart { id } }"}), "BACKGROUND"),
        ("step", write(body={"query": "mutation { add }"}), "STEP"),
        ("step", write(headers=BEACON), "BACKGROUND"),
        ("step", write("https://stats.example/"), "BACKGROUND"),
        ("step", write("https://forms.example/", {"name": "Sam Lee"}), "STEP"),
        ("step", write(f"{SHOP}/rpc", {"action": "poll", "at": 2}), "BACKGROUND"),
        ("step", write(f"{SHOP}/rpc", {"action": "buy", "at": 2}), "STEP"),
        ("final", write(f"{SHOP}/rpc", {"action": "poll", "at": 1}), "BACKGROUND"),
        ("final", write(f"{SHOP}/rpc", {"action": "poll", "at": 2}), "SUBMIT"),
        ("final", write("https://api.example/"), "SUBMIT"),
        ("final", write("https://forms.example/", {"a": "Sam  Lee"}, headers=BEACON), "SUBMIT"),
        ("final", write(f"{SHOP}/send?a=1", b"", "GET", NAVIGATION), "SUBMIT"),
        ("final", write(f"{SHOP}/help", b"", "GET", NAVIGATION), "BACKGROUND"),
        ("pay", write(), "PAYMENT"),
    ],
)
def test_a_request_weighs_what_the_press_that_caused_it_meant(intent, request_, weight):
    scales = Scales(typed=["Sam Lee", "4242 4242 4242 4242"])
    assert scales.weigh(write(f"{SHOP}/rpc", {"action": "poll", "at": 1}), 0) == (0, None)
    press(scales, intent, submits=True, target=f"{SHOP}/send")
    assert scales.weigh(request_, 0)[0].name == weight


def test_a_final_press_answers_for_late_requests_even_after_other_presses_and_pages():
    scales = Scales()
    final = press(scales, "final")
    final.ended = 1
    assert scales.weigh(write(), 3600) == (Weight.SUBMIT, final)

    press(scales, "look", at=2).ended = 3
    assert scales.weigh(write(), 30) == (Weight.SUBMIT, final)
    scales.go_elsewhere()
    assert scales.weigh(write(headers={"referer": PAGE}), 30) == (Weight.SUBMIT, final)
    assert scales.weigh(write(headers={"referer": f"{SHOP}/next"}), 30)[0] is Weight.BACKGROUND


def test_what_was_refused_or_sent_does_not_pass_as_the_pages_own_but_can_be_asked_again():
    scales, order = Scales(), write(f"{SHOP}/order", headers=NAVIGATION)
    scales.note(write(), press(scales, "final"), sent=False)
    scales.note(order, None, sent=True)
    scales.go_elsewhere()
    assert scales.weigh(write(body={"id": 8}), 9999)[0] is Weight.UNWANTED
    assert scales.weigh(order, 9999)[0] is Weight.UNWANTED

    again = press(scales, "final", at=9999)
    assert scales.weigh(write(), 9999) == (Weight.SUBMIT, again)


def test_a_signed_in_site_takes_no_write_unseen_from_a_link_or_from_another_site():
    scales, forged = Scales(signed_in=[SHOP]), {"origin": "https://evil.example"}
    assert scales.weigh(write(headers=forged), 0)[0] is Weight.UNWANTED
    assert scales.weigh(write(headers=forged | NAVIGATION), 0)[0] is Weight.SUBMIT
    press(scales, "look")
    assert scales.weigh(write(), 0)[0] is Weight.STEP


def test_a_card_shows_the_fields_without_tokens_and_secrets():
    fields = {
        "authenticity_token": "x1",
        "user[password]": "p",
        "a": "my s3cret",
        "passenger": "Al",
    }
    body = urlencode(fields | {"n": "4242 4242 4242 4242"}).encode()
    form = write(f"{SHOP}/reset/s3cret?q=%C3%A9", body, headers=FORM)
    assert form.address(["s3cret"]) == f"{SHOP}/"
    assert dict(form.shown(["s3cret"])) == {
        "q": "é",
        "authenticity_token": "(a token)",
        "user[password]": "(hidden)",
        "a": "my (hidden)",
        "passenger": "Al",
        "n": "(hidden)",
    }


@pytest.mark.parametrize(
    ("body", "more"),
    [
        ({"total": "49.90"}, False),
        ({"amount": 4990}, False),
        ({"order": {"grandTotal": 59.9}}, True),
        ({"amount": 5990}, True),
        ({"items": [{"amount": "80.00"}]}, False),
        ({"amount": "80.00", "total": "49.90"}, False),
    ],
)
def test_a_request_may_name_a_higher_total_than_was_approved(body, more):
    assert write(body=body).asks_more_than(Decimal("49.90")) is more


VALUES = st.recursive(
    st.text() | st.integers(-9, 9), lambda x: st.lists(x) | st.dictionaries(st.text(), x)
)


@settings(derandomize=True, max_examples=60)
@given(
    st.binary() | VALUES.map(lambda value: json.dumps(value).encode()),
    st.sampled_from([FORM, {}, {"content-type": "multipart/form-data; boundary=b"}]),
)
def test_any_body_can_be_stored_and_a_change_to_it_shows(body, headers):
    shown = write(body=body, headers=headers).shown([])
    assert json.loads(json.dumps(shown, ensure_ascii=False).encode()) == [list(x) for x in shown]
    assert write(body=body + b"&z=1", headers=headers).shown([]) != shown


def test_a_huge_form_is_cut_and_still_told_from_another():
    one, other = ({str(n): "x" * 5000 for n in range(201)} | {"z": last} for last in "ab")
    shown = write(body=one).shown([])
    assert (len(shown), max(len(value) for _, value in shown) < 4100) == (201, True)
    assert shown != write(body=other).shown([])
