"""Reading a browser's requests, and telling the agent's doing from the page's own."""

import json
from decimal import Decimal
from urllib.parse import quote, quote_plus, urlencode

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
        ("final", write(body={"query": "query Order { order { id } }"}), "BACKGROUND"),
        ("final", write(body={"query": "{ Hello"}), "SUBMIT"),
        ("final", write(body={"query": "{}", "email": "a@b.example"}), "SUBMIT"),
        ("final", write(body=[{"query": "{ me }"}, {"operationName": "Delete"}]), "SUBMIT"),
        ("final", write(f"{SHOP}/send?query=%7B", b"a=1", headers=FORM | NAVIGATION), "SUBMIT"),
        ("pay", write(), "PAYMENT"),
    ],
)
def test_a_request_weighs_what_the_press_that_caused_it_meant(intent, request_, weight):
    scales = Scales(typed=["Sam Lee", "{ Hello", "4242 4242 4242 4242"])
    assert scales.weigh(write(f"{SHOP}/rpc", {"action": "poll", "at": 1}), 0) == (0, None)
    press(scales, intent, submits=True, target=f"{SHOP}/send")
    assert scales.weigh(request_, 0)[0].name == weight


def load(scales, url, at):
    scales.weigh(write(url, b"", "GET", NAVIGATION), at)


@pytest.mark.parametrize(
    ("referer", "weight"),
    [
        (PAGE, "SUBMIT"),
        ("https://www.shop.example/pushed-by-a-script", "SUBMIT"),
        ("https://www.shop.example/", "SUBMIT"),
        (f"{SHOP}/next", "BACKGROUND"),
        (f"{SHOP}/", "BACKGROUND"),
        ("https://news.example/", "BACKGROUND"),
    ],
)
def test_a_final_press_answers_for_late_requests_but_not_for_those_of_later_pages(referer, weight):
    scales = Scales()
    final = press(scales, "final")
    final.ended = 1
    assert scales.weigh(write(), 3600) == (Weight.SUBMIT, final)

    press(scales, "look", at=2).ended = 3
    assert scales.weigh(write(), 30) == (Weight.SUBMIT, final)
    load(scales, f"{SHOP}/next", 4)
    assert scales.weigh(write(headers={"referer": referer}), 30)[0].name == weight


def test_the_button_that_only_opened_a_question_does_not_wait_for_ever_once_that_is_answered():
    scales = Scales()
    press(scales, "final", name="Delete")
    confirming = press(scales, "final", at=1, name="Confirm")
    assert (scales.rivals(confirming, 2), scales.rivals(confirming, 99)) == (True, False)
    scales.drop(confirming)
    assert scales.weigh(write(f"{SHOP}/poll"), 99) == (Weight.BACKGROUND, None)


def test_what_was_refused_or_sent_passes_neither_as_the_pages_own_nor_as_a_step():
    scales, order = Scales(), write(f"{SHOP}/order", headers=NAVIGATION)
    scales.bar(write(), Weight.SUBMIT, press(scales, "final"))
    scales.sent(order, Weight.SUBMIT)
    scales.go_elsewhere()
    assert scales.weigh(write(body={"id": 8}), 9999)[0] is Weight.UNWANTED
    assert scales.weigh(order, 9999)[0] is Weight.UNWANTED

    step = press(scales, "step", at=9999)
    assert scales.weigh(write(body={"id": 9}), 9999) == (Weight.SUBMIT, step)
    assert scales.weigh(order, 9999) == (Weight.SUBMIT, step)
    assert scales.weigh(write(f"{SHOP}/cart"), 9999) == (Weight.STEP, step)


def test_a_no_to_the_answer_of_a_question_holds_for_the_button_that_opened_it_too():
    scales = Scales()
    press(scales, "final", name="Delete")
    scales.bar(write(), Weight.SUBMIT, press(scales, "final", name="Confirm"))
    assert scales.weigh(write(body={"id": 8}), 1)[0] is Weight.UNWANTED


def test_a_heartbeat_is_learned_between_presses_but_a_late_save_of_typed_text_is_not():
    def beat(at):
        return write(f"{SHOP}/beat", {"at": 1_800_000_000_000 + at})

    scales = Scales(typed=["Sam Lee"])
    press(scales, "step").ended = 0
    assert scales.weigh(beat(20), 20)[0] is scales.weigh(write(body={"id": "Sam Lee"}), 20)[0]
    press(scales, "final", at=21)
    assert [scales.weigh(one, 21)[0].name for one in (beat(21), write())] == [
        "BACKGROUND",
        "SUBMIT",
    ]
    scales.drop_all()
    press(scales, "step", at=22)
    assert scales.weigh(write(), 22)[0] is Weight.STEP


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


def test_a_field_is_no_token_just_because_its_name_has_such_letters():
    fields = {"annonce[prix]": "5", "captcha_feedback": "too hard for me", "_wpnonce": "9f"}
    shown = write(body=urlencode(fields).encode(), headers=FORM).shown([])
    assert dict(shown) == fields | {"_wpnonce": "(a token)"}


@pytest.mark.parametrize("spell", [quote, quote_plus, json.dumps, lambda x: quote(quote(x, ""))])
def test_a_secret_is_hidden_also_inside_a_value_that_has_a_spelling_of_its_own(spell):
    secret = 'canary "ä/ö'
    assert "canary" not in str(write(body={"next": f"/in?p={spell(secret)}"}).shown([secret]))


@pytest.mark.parametrize(
    "request_",
    [
        write(body=[0] * 200_000 + ["Sam Lee"]),
        write(body=b"a&" * 300_000 + b"n=Sam+Lee", headers=FORM),
    ],
)
def test_only_so_many_fields_are_read_and_what_was_typed_is_still_found(request_):
    assert (len(request_.fields) <= 1001, request_.carries(["Sam Lee"])) == (True, ["Sam Lee"])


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
