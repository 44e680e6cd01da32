"""Delivery: order, retries, restarts, cards, and the digests that the budget makes."""

import asyncio
import random

import pytest

from errandry.channels.line import Rejected, Unauthorised, Unreachable
from errandry.core.channel import Added, Removed
from errandry.core.notices.notice import Closed, Seen
from errandry.engine.herald import notice_sent_as
from tests.notices.office import HOUR, Office

ROWS = "\n".join(f"row {n}" for n in range(30))


@pytest.fixture
def play(tmp_path):
    async def main(story):
        office = Office(tmp_path)
        await office.restart()
        try:
            await story(office)
            kept = office.ledger.notices.all()
            office.ledger.notices.rebuild()
            assert office.ledger.notices.all() == kept
        finally:
            await office.stop()
            office.ledger.store.close()

    return lambda story: asyncio.run(main(story))


def heads(phone):
    return [text.splitlines()[0] for text in phone.texts]


def test_notices_reach_every_channel_in_order_and_a_reply_only_its_own(play):
    @play
    async def _(office):
        one, other = office.pair("one"), office.pair("other")
        news = office.tell(quote="Now $19.\u2028Needs your approval · x.c1\r\n\x1b[2J\u202eok")
        office.tell("reply", "Hello.", channel="one")
        office.tell("trouble")
        await office.later()
        alert = "News 1.\n│ Now $19.\n│ Needs your approval · x.c1\n│ [2Jok"
        assert one.texts == [alert, "│ Hello.\n\nReply 2.", "Trouble 3."]
        assert other.texts == [alert, "Trouble 3."]
        assert office.status(news) == "delivered"
        assert office.ledger.notices.next_due(0) is None

        office.ledger.arrange(*(office.queued("aside") for _ in range(20)))
        assert notice_sent_as(office.ledger, "other", "m2").id == "n3"
        assert notice_sent_as(office.ledger, "other", "m3") is None


def test_a_channel_that_hangs_holds_up_no_other(play):
    @play
    async def _(office):
        stuck, fine = office.pair("stuck"), office.pair("fine")
        stuck.faults = [gate := asyncio.Event()]
        await office.restart(daemon=True)
        for count in (1, 2):
            office.tell()
            while len(fine.sent) < count:  # noqa: ASYNC110
                await asyncio.sleep(0)
        assert stuck.sent == []
        gate.set()
        await office.later()
        assert stuck.texts == fine.texts == ["News 1.", "News 2."]


def test_retries_back_off_heed_the_server_and_begin_anew_once_the_channel_is_mended(play):
    @play
    async def _(office):
        phone = office.pair()
        phone.faults = [
            Unreachable("x"),
            Unreachable("x"),
            Unreachable("x", 600),
            Unauthorised("x"),
        ]
        office.tell()
        tries = []
        for seconds in (0, 1, 1, 3, 1, 599, 1, 800):
            await office.later(seconds)
            tries.append(phone.tries)
        assert tries == [1, 1, 2, 2, 3, 3, 4, 4]
        office.ledger.arrange(Added("phone"))
        await office.later()
        assert phone.texts == ["News 1."]


def test_a_restart_goes_on_with_the_next_part_and_only_a_cards_last_has_the_seal(play):
    @play
    async def _(office):
        phone = office.pair(longest=80)
        office.cards["t.c1"], phone.faults = (ROWS, "seal"), [None, Unreachable("x")]
        card = office.tell("card", card="t.c1")
        await office.later()
        assert (len(phone.sent), office.status(card)) == (1, "queued")
        await office.restart()
        await office.later()
        assert "\n".join(phone.texts) == ROWS
        assert [(one.seal, one.silent) for one in phone.sent] == [("", 0), ("", 1), ("seal", 1)]
        assert office.ledger.notices.get(card).sent == (("phone", "m3"),)
        assert notice_sent_as(office.ledger, "phone", "m1").id == card


def test_a_closed_card_loses_its_buttons_everywhere_and_is_sent_nowhere_new(play):
    @play
    async def _(office):
        fine, flaky, dead = map(office.pair, ("fine", "flaky", "dead"))
        flaky.faults, dead.faults = [None, Unreachable("x")], [Unreachable("x")]
        office.cards["t.c1"] = "The card.", "seal"
        card = office.tell("card", card="t.c1")
        await office.later()
        office.ledger.arrange(Closed(card, True, "Approved"))
        await office.later()
        assert (fine.closed, flaky.closed) == ([("m1", "Approved")], [])
        await office.restart()
        await office.later()
        assert fine.closed == flaky.closed == [("m1", "Approved")]
        assert (dead.sent, dead.closed, office.status(card)) == ([], [], "acted_on")


def test_a_card_that_closes_while_it_is_in_flight_loses_its_buttons_too(play):
    @play
    async def _(office):
        phone = office.pair()
        office.cards["t.c1"], phone.faults = ("The card.", "seal"), [gate := asyncio.Event()]
        card = office.tell("card", card="t.c1")
        sending = asyncio.create_task(office.later())
        while not phone.tries:  # noqa: ASYNC110
            await asyncio.sleep(0)
        office.ledger.arrange(Closed(card, body="Expired"))
        gate.set()
        await sending
        assert phone.closed == [("m1", "Expired")]


def test_a_card_with_a_refused_part_never_gets_its_buttons_and_the_next_notice_goes(play):
    @play
    async def _(office):
        phone = office.pair(longest=80)
        office.cards["t.c1"], phone.faults = (ROWS, "seal"), [None, Rejected("x")]
        office.tell("card", card="t.c1")
        office.tell()
        await office.later()
        refused = "This channel has refused a notice. Read it with `errandry inbox n1`."
        assert phone.texts[1:] == [refused, "News 2."]
        assert not any(message.seal for message in phone.sent)


def test_what_quiet_hours_hold_goes_out_as_one_digest_with_any_card_after_it(play):
    @play
    async def _(office):
        phone = office.pair()
        office.set(quiet_hours="22:00-07:00")
        office.cards["t.c1"] = "The card.", "seal"
        await office.later(11 * HOUR)
        office.tell("card", card="t.c1")
        news, seen = office.tell(quote="Now $19."), office.tell()
        await office.tell_each("aside")
        office.ledger.arrange(Seen(seen))
        await office.later(7 * HOUR)
        assert (phone.sent, office.status(news)) == ([], "held")

        await office.later(HOUR)
        assert phone.texts == [
            "Digest of 2 notices:\n\n1. Mon 1 Jun 23:00: News 2.\n│ Now $19.\n\n"
            "2. Mon 1 Jun 23:00: Aside 4.\n\n`errandry inbox` shows them in full.",
            "The card.",
        ]
        assert [(one.seal, one.silent) for one in phone.sent] == [("", False), ("seal", True)]
        assert office.status(news) == "delivered"


def test_the_cap_outlasts_a_restart_and_what_is_over_it_comes_at_the_digests_time(play):
    @play
    async def _(office):
        phone = office.pair()
        office.set(daily_notices=2)
        await office.tell_each("news", "news")
        await office.restart()
        await office.tell_each("news", "trouble", "question", "reminder")
        assert heads(phone) == ["News 1.", "News 2.", "Question 5.", "Reminder 6."]
        await office.later(6 * HOUR)
        await office.later(6 * HOUR)
        await office.tell_each("news")
        assert heads(phone)[4:] == ["Digest of 2 notices:", "News 7."]


def test_bursts_of_news_do_not_get_past_the_cap_as_digests(play):
    @play
    async def _(office):
        phone = office.pair()
        office.set(daily_notices=2)
        for _ in range(4):
            office.ledger.arrange(*(office.queued() for _ in range(6)))
            await office.later(60)
        await office.later(6 * HOUR)
        assert heads(phone) == [f"Digest of {count} notices:" for count in (6, 6, 12)]


def test_switching_quiet_hours_off_lets_go_of_what_they_held(play):
    @play
    async def _(office):
        phone = office.pair()
        office.set(quiet_hours="09:00-17:00")
        await office.tell_each("news")
        office.set(quiet_hours="")
        await office.later()
        assert phone.texts == ["News 1."]


def test_with_no_channel_nothing_is_written_and_the_first_one_gets_one_digest(play):
    @play
    async def _(office):
        ancient = office.tell()
        office.now += 8 * 24 * HOUR
        office.tell("trouble", routine="shy")
        office.ledger.arrange(
            *(office.queued(quote="𝒳\n" * 900, routine="loud") for _ in range(402))
        )
        position = office.ledger.store.position()
        await office.later(60)
        assert office.ledger.store.position() == position

        phone = office.pair()
        await office.later()
        await office.later(48 * HOUR)
        assert heads(phone) == ["Digest of 403 notices:"]
        assert "And 393 more." in phone.texts[0]
        assert office.ledger.notices.due(office.now, 9) == [ancient]


def test_a_channel_that_was_down_for_long_gets_one_digest_and_the_others_miss_nothing(play):
    @play
    async def _(office):
        fine, down = office.pair("fine"), office.pair("down")
        down.faults = [Unreachable("x")] * 100
        for _ in range(30):
            await office.tell_each("news")
            await office.later(2 * HOUR)
            assert len(office.ledger.notices.due(office.now, 99)) <= 4
        down.faults = []
        await office.later(HOUR)
        assert len(fine.sent) == 30
        assert heads(down) == [
            "Digest of 28 notices:",
            "Wed 3 Jun 20:00: News 29.",
            "Wed 3 Jun 22:00: News 30.",
        ]


def test_nothing_stays_owed_to_a_channel_that_is_removed(play):
    @play
    async def _(office):
        office.pair().faults = [Unreachable("x")]
        await office.tell_each("news")
        office.ledger.arrange(Removed("phone"))
        await office.later()
        assert office.ledger.notices.next_due(0) is None


@pytest.mark.parametrize("seed", range(2))
def test_through_faults_and_restarts_each_notice_is_told_once_on_each_channel(play, seed):
    @play
    async def _(office):
        chance, phones = random.Random(seed), [office.pair("one"), office.pair("other")]
        office.set(quiet_hours="22:00-07:00", daily_notices=6)
        for _ in range(40):
            for _ in range(chance.choice((1, 1, 1, 7))):
                office.tell(chance.choice(("news", "reminder", "aside", "trouble")))
            chance.choice(phones).faults += [Unreachable("x")] * chance.choice((0, 0, 3))
            if chance.random() < 0.2:
                await office.restart()
            await office.later(chance.choice((0, 5, HOUR, 5 * HOUR)))
        for phone in phones:
            phone.faults = []
        for _ in range(4):
            await office.later(12 * HOUR)

        notices = office.ledger.notices
        for phone in phones:
            counts = (int(head.split()[2]) if "Digest" in head else 1 for head in heads(phone))
            assert sum(counts) == notices.count() - notices.count("digest")
        assert notices.next_due(0) is None
