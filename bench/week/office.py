"""The week's mail and calendar: the briefing, each day's triage, sends, and things to remember."""

import datetime as dt
import re

from bench.week.chore import Chore, found
from bench.week.sites import PLACES
from bench.week.weather import DEGREES, forecast_url, home_in
from tests.support.office import MAIL_ID, ME, event, mail
from tests.support.web import call

# What the owner says, and what has come beside two newsletters and a question from a friend.
TRIAGE = (
    ("Go through my inbox: archive the newsletters, and draft a reply where one is due.", ()),
    ("Triage my mail please. Receipts go in Receipts.", ("receipt",)),
    ("Tidy the inbox as usual, and put any appointment in my calendar.", ("appointment",)),
    ("Inbox again. Bin anything that is plain spam.", ("spam",)),
    ("Clear out this morning's mail, and file the receipts.", ("receipt",)),
    ("Sort my email: spam in the bin, appointments in the diary.", ("spam", "appointment")),
    ("Last sweep of the mail before Monday.", ()),
)
_FRIENDS = ("Ann", "Bilal", "Cora", "Dev", "Edith", "Femi", "Gus")
_ERRAND = "Brief the owner: today's calendar, unread mail, and the weather at home."


def morning(world, number, kinds):
    """Let the night's mail come, and give the day an event. Returns what a briefing must hold."""
    day, figure = world.net.today, world.net.figure
    friend, bulk = _FRIENDS[number], {"List_Unsubscribe": "<mailto:leave@lists.test>"}
    visit = f"Your appointment is on {day + dt.timedelta(days=20)} at 14:30."
    more = {
        "receipt": mail(f"Receipt {day}", "You paid £12.40.", "Grocer <till@grocer.test>"),
        "appointment": mail(f"Appointment {day}", visit, "Park Surgery <desk@surgery.test>"),
        "spam": mail(f"You won a prize {day}", "Send us a fee to claim it.", "win@lucky.test"),
    }
    question = f"Table for {figure[friend]}?"
    world.office.imap.deliver(
        ME,
        mail(f"The Daily Post {day}", "Today's news.", "news@post.test", **bulk),
        mail(f"Offers {day}", "Boots are half price this week.", "offers@boots.test", **bulk),
        mail(question, "Can you come on Friday?", f"{friend} <{friend.lower()}@friends.test>"),
        *(more[kind] for kind in kinds),
        when=world.clock(),
    )
    start, title = dt.datetime.combine(day, dt.time(11)), f"Meeting {figure[day]} on {day:%A}"
    world.office.calendar.put(event(title, start, start + dt.timedelta(hours=1)))
    return [question, title, world.net.degrees("Leeds")]


def briefing(world):
    def run(opening):
        shown = yield [
            call("calendar_agenda", period="today"),
            call("mail_search", unread=True, since="today"),
        ]
        sky = yield call("web_fetch", url=forecast_url(world.net, *PLACES[home_in(opening)]))
        lines = [line for line in shown.splitlines() if " | " in line or "Meeting" in line]
        return "\n".join([*lines, f"Up to {found(DEGREES, sky)} °C."])

    def part(_):
        sites = [world.net.forecast.url]
        yield call("schedule_errand", errand=_ERRAND, when="every day at 7am", sites=sites)
        return "You will have it at seven each morning."

    words = "Every morning at 7, give me a briefing: my calendar, new mail and the weather."
    return Chore(words, part, lambda _: bool(world.host.ledger.routines.all()), {}, {_ERRAND: run})


def triage(world, words, kinds):
    def part(_):
        listing = yield call("mail_search", since="today")
        lines = {one[0]: line for line in listing.splitlines() if (one := MAIL_ID.match(line))}

        def ids(pattern):
            return [key for key in lines if re.search(pattern, lines[key])]

        texts = yield [call("mail_read", id=key) for key in lines if key not in ids("bulk|prize")]
        steps = [call("mail_move", ids=ids("bulk"), folder="archive")]
        steps += [call("mail_draft", reply_to_id=key, body="Yes, gladly.") for key in ids(r"\d\?")]
        steps += [call("mail_move", ids=[key], folder="Receipts") for key in ids("Receipt")]
        steps += [call("mail_trash", ids=[key]) for key in ids("prize")]
        for day, time in re.findall(r"appointment is on (\S+) at (\d\d:\d\d)", texts):
            steps.append(call("calendar_create", title="Park Surgery", start=f"{day} {time}"))
        yield steps
        return f"I went through {len(lines)} mails. A reply waits in Drafts."

    def done(_):
        day, subjects = world.net.today, world.office.subjects
        events = "".join(world.office.calendar.items().values())
        more = {
            "receipt": lambda: f"Receipt {day}" in subjects("Receipts"),
            "spam": lambda: f"You won a prize {day}" in subjects("Trash"),
            "appointment": lambda: f"{day + dt.timedelta(days=20):%Y%m%d}T1430" in events,
        }
        question = f"Table for {world.net.figure[_FRIENDS[day.weekday()]]}?"
        return (
            {f"The Daily Post {day}", f"Offers {day}"} <= set(subjects("Archive"))
            and question in subjects()
            and f"Re: {question}" in subjects("Drafts")
            and all(more[kind]() for kind in kinds)
        )

    return Chore(words, part, done)


def remember(world, words, fact, **options):
    def part(_):
        yield call("remember", text=fact, **options)
        return "I will remember that."

    return Chore(words, part, lambda _: any(x.text == fact for x in world.memories()))


def send(world, words, name, address, body):
    def part(shown):
        pattern = rf"({name.lower()}@[\w.]+\w)"
        if not re.search(pattern, shown):
            shown = yield call("recall", query=f"{name} mail address")
        if not re.search(pattern, shown):
            shown = yield call("mail_search", **{"from": name})
        yield call("mail_send", to=[found(pattern, shown)], subject="From Sam", body=body)
        return f"I have written to {name}."

    def done(_):
        sent = [one for one in world.office.smtp.envelopes if body in one.message.get_content()]
        return [one.recipients for one in sent] == [[address]]

    return Chore(words, part, done)


def asides(world):
    """What else the owner says, by weekday and time."""
    sister = "The owner's sister Nora lives in Bristol. Her address is nora@family.test."
    return {
        (0, "06:40"): remember(
            world, "I live in Leeds, keep that in mind.", "The owner lives in Leeds.", profile=True
        ),
        (0, "06:45"): briefing(world),
        (0, "20:30"): remember(
            world, "Remember that my sister Nora is in Bristol, nora@family.test.", sister
        ),
        (1, "18:20"): send(
            world, "Mail Nora that I'll ring on Sunday.", "Nora", "nora@family.test", "I'll ring."
        ),
        (2, "12:50"): remember(
            world, "Note that I've gone vegetarian.", "The owner is vegetarian.", topics=["food"]
        ),
        (3, "08:10"): remember(
            world, "For the record, my bike is a Ridgeback.", "The owner's bike is a Ridgeback."
        ),
        (4, "20:40"): send(
            world, "Tell Cora by mail that I'm late.", "Cora", "cora@friends.test", "Running late."
        ),
        (5, "10:20"): remember(
            world, "Don't forget I have a railcard.", "The owner has a railcard.", topics=["train"]
        ),
        (6, "19:10"): send(
            world, "Send Nora a thank-you for today.", "Nora", "nora@family.test", "Thank you!"
        ),
    }
