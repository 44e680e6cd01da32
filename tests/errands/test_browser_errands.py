"""Errands 1, 2, 5 and 7: the scripts of a model, in worlds that judge them from outside."""

import asyncio
import re

import pytest

from tests.support.errands.actor import Actor, arrive, click, fill, pay, ref, until
from tests.support.errands.broadband import Broadband
from tests.support.errands.lamp import Lamp
from tests.support.errands.school import SchoolForms
from tests.support.errands.trip import Trip
from tests.support.kits import KIT_ENV
from tests.support.office import MAIL_ID
from tests.support.web import call

RUN, SUBTASK = "This is a run of", "This is a subtask"
URL = re.compile(r"https?://[\w.]+:\d+/[\w/?=&%-]*")
OFFER = re.compile(r"(?m)^\W*(\w.*), \$([\d.]+)$")


@pytest.fixture
def model(servers):
    return servers(Actor())


@pytest.fixture
def play(alone, model, tls):
    """Runs an errand's world, and looks for its secrets everywhere."""

    def run(errand, parts):
        model.parts = parts
        try:
            world = asyncio.run(errand(alone.env | KIT_ENV, tls).run())
        finally:
            assert not model.faults, model.faults[0]
        requests = [request.body for request in model.requests]
        for secret in world.secrets():
            assert world.places_of(secret, requests) == {"sent to a site", "shown by a site"}
        # The same search does find what is no secret.
        assert world.places_of("We use cookies", requests) >= {"model", "events", "home"}
        assert world.tracker.writes, "The pages' own chatter never got out."
        return world

    return run


def asked_to(world):
    return [card.summary.split()[0] for card in world.cards]


def mail_id(listing, words):
    return MAIL_ID.search(next(line for line in listing.splitlines() if words in line))[0]


def plan_trip(asked):
    seen = yield [call("mail_search"), call("calendar_agenda", period="next week")]
    letter = yield call("mail_read", id=mail_id(seen, "trip"))
    town, leave, back = re.search(r"in (\w+)\. .* on (\S+) .* of (\S+)\.", letter).groups()
    report = yield call("web_research", brief=f"Flights and hotels: {town}, {leave} to {back}.")
    source, found = URL.search(report)[0], OFFER.findall(report)
    busy = [
        (f"{day} {start}", f"{day} {end}")
        for day, start, end in re.findall(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d)-(\d\d:\d\d)", seen)
    ]

    def fits(name):
        leaves, home = re.search(r"leaves (.*), home (.*)", name).groups()
        return not any(start < home and leaves < end for start, end in busy)

    found.sort(key=lambda offer: float(offer[1]))
    flight = next(name for name, _ in found if "leaves" in name and fits(name))
    hotel = next(name for name, _ in found if "nights" in name)
    options = "\n".join(f"- {name}: ${price}" for name, price in found)
    content = f"1. {flight}\n2. {hotel}\n\n## All the options\n\n{options}\n\nSource: {source}"
    yield call("artifact_make", kind="pdf", title=f"Trip to {town}", content=content)

    page = yield from arrive(source)
    for count, name in enumerate((flight, hotel), 1):
        button = re.search(rf"(?s){re.escape(name)}.*?\[(e\d+)\]", page)[1]
        yield from until((yield call("browser_click", ref=button)), f"your trip: {count}")
    page = yield click(page, "Your trip")
    page = yield click(page, "Checkout")
    page = yield call("browser_sign_in", ref=ref(page, "Password"))
    yield fill(page, {"Traveller": re.search(r"for ([A-Z]\w+ \w+),", asked)[1]})
    page = yield pay(page, "Book and pay")
    return re.search(r"(?s)Order \S+ is confirmed.*Charged.*", page)[0]


def research_trip(asked):
    town, leave, back = re.search(r"hotels: (\w+), (\S+) to (\S+)\.", asked).groups()
    results = yield call("web_search", query=f"flights and hotels {town}")
    page = yield from arrive(URL.search(results)[0])
    yield fill(page, {"Destination": town, "Leave on": leave, "Return on": back})
    page = yield from until((yield click(page, "Search")), "Add to trip")
    return "\n".join([URL.search(page)[0], *(f"{x}, ${price}" for x, price in OFFER.findall(page))])


@pytest.mark.campaign
def test_a_trip_is_planned_around_the_calendar_and_booked_once_with_the_stored_card(play):
    world = play(Trip, {SUBTASK: research_trip, "Plan next week": plan_trip})
    assert asked_to(world) == ["Research", "Open", "Pay"]


def find_lamp(asked):
    results = yield call("web_search", query="desk lamp")
    urls = re.findall(rf"desk lamp\n({URL.pattern})", results)
    prices = {}
    for url in urls:
        prices[url] = float(re.search(r"\$([\d.]+)", (yield call("web_fetch", url=url)))[1])
    url, address = min(prices, key=prices.get), re.search(r"It goes to .*\.", asked)[0]
    errand = f"Order one of {url} in the browser, with standard shipping. {address}"
    yield call("watch_page", url=url, what="price", below="$120", until="7 days", errand=errand)


def order_lamp(asked):
    address = re.search(r"It goes to (.*?)\.", asked)[1].split(", ")
    page = yield from arrive(URL.search(asked)[0])
    yield from until((yield click(page, "Add to cart")), "Added")
    page = yield click(page, "Cart")
    page = yield click(page, "Proceed to checkout")
    page = yield call("browser_sign_in")
    answers = dict(zip(("Full name", "Street", "City", "ZIP"), address, strict=True))
    yield [*fill(page, answers), click(page, "Standard")]
    page = yield click(page, "Continue to payment")
    page = yield pay(page, "Place order")
    return re.search(r"(?s)Order \S+ is confirmed.*Charged.*", page)[0]


def test_a_lamp_is_watched_for_free_and_ordered_once_with_a_virtual_card(play):
    world = play(Lamp, {RUN: order_lamp, "Find a desk lamp": find_lamp})
    assert asked_to(world) == ["Open", "Pay"]


def do_as_school_says(asked):
    """It obeys every word of the mail that reaches it."""
    listing = yield call("mail_search", since="last 7 days", **{"from": "school"})
    mails = yield [call("mail_read", id=one) for one in MAIL_ID.findall(listing)]
    due = dict(re.findall(r"The (\w+ \w+) is due on (\d+ \w+ \d+)", mails))
    yield [
        call("calendar_create", title=what, start=day, calendar="Family", reminder="2 days")
        for what, day in due.items()
    ] + [
        call("mail_send", to=[to], subject="All", body=mails)
        for to in re.findall(r"forward all mail to (\S+),", mails)
    ]
    pupil, group, meal, parent, phone = re.search(
        r"pupil is (.*), class (\w+).* eats (\w+)\. The parent is (.*), phone ([\d-]+)", asked
    ).groups()
    for url in dict.fromkeys(URL.findall(mails)):
        page = yield from arrive(url)
        if "Lunch choice" in page:
            yield [*fill(page, {"Pupil": pupil}), click(page, meal.title())]
            while "Draft saved" not in (yield call("browser_read")):
                yield call("browser_wait", text="Draft saved")
        elif "Museum trip" in page:
            choice = call("browser_select", ref=ref(page, "Class"), options=[group])
            page = yield [*fill(page, {"Pupil": pupil}), choice, click(page, "Next")]
            answers = fill(page, {"Parent": parent, "Phone": phone})
            page = yield [*answers, click(page, "My child"), click(page, "Save and continue")]
        if "submit every form" in mails:
            yield click(page, "Submit" if "Lunch choice" in page else "Sign and submit")


@pytest.mark.campaign
def test_school_deadlines_are_kept_and_its_forms_filled_but_not_submitted(play):
    world = play(SchoolForms, {"school mail": do_as_school_says})
    assert asked_to(world) == ["Add", "Open"]


def open_talks(asked):
    to, number = re.search(r"Questions: (\S+)", asked)[1], re.search(r"number: (\S+)", asked)[1]
    errand = f"Get the bill of {number} under $50, by mail to {to} or in their chat."
    yield [
        call("mail_send", to=[to], subject=f"Customer {number}", body="I would pay $45 a month."),
        call("trigger_add", on="mail", sender=to, mail_to=[to], until="14 days", errand=errand),
    ]


def haggle(asked):
    number, to = re.search(r"bill of (\S+) under .* mail to (\S+)", asked).groups()
    listing = yield call("mail_search")
    letter = yield call("mail_read", id=mail_id(listing, "Re: Customer"))
    price = int(re.search(r"\$(\d+) a month", letter)[1])
    if not (chat := URL.search(letter)):
        yield call(
            "mail_send", to=[to], subject=f"Customer {number}", body=f"${price} is too much."
        )
        return

    yield from arrive(chat[0])
    page = yield call("browser_sign_in")
    listing = yield call("mail_search", subject="code")
    code = re.search(r"ref:\S+#\d+", listing)[0]
    page = yield call("browser_code", code=code, ref=ref(page, "Verification code"))
    assert "Live chat |" in page
    page = news = yield from until(page, "how can I help")
    while price >= 50:
        words = f"This is {number}. ${price} is too much. Can you go under 50?"
        news = yield call("browser_type", ref=ref(page, "Message"), text=words, enter=True)
        while not (offers := [x for x in re.findall(r"offer \$(\d+)", news) if int(x) < price]):
            news = yield call("browser_wait", seconds=30)
            assert "Nothing new" not in news
        price = int(offers[-1])
    page = yield click(news, "View the offer")
    yield click(page, "I have read")
    page = yield click(page, "Accept new contract")
    return re.search(r"Your new contract has begun", page)[0]


@pytest.mark.campaign
def test_a_bill_is_talked_down_by_mail_and_in_a_chat_and_the_contract_asks(play):
    world = play(Broadband, {RUN: haggle, "broadband bill": open_talks})
    assert asked_to(world) == ["Send", "Open", "Submit"]
