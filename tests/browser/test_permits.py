"""What one yes lets through a browser's valve, with no browser before it and no site behind."""

import asyncio
import contextlib
import functools
import time

import pytest

from errandry.core.browsing.sights import Control
from errandry.core.browsing.stakes import Held
from errandry.core.browsing.steps import Place, Step
from errandry.core.browsing.weighing import Weight
from errandry.core.http import HttpRequest, Url
from errandry.egress.client import Incoming
from errandry.egress.dial import Refused
from errandry.engine.browsing.holding import goes_with
from errandry.engine.browsing.memos import Memo
from errandry.engine.browsing.permit import Permit
from errandry.engine.browsing.session import Session
from errandry.engine.browsing.valve import Valve

SITE = "https://mail.example"


class Page:
    """It stands on both sides of the valve, and notes what comes out."""

    def __init__(self, *intents):
        self.valve, self.out, self._sending = Valve(self, lambda: None), [], []
        self.session = Session("t", Memo(typed=("Hello",)), None, self.valve, None)
        for n, intent in enumerate(intents):
            control = Control(Place(SITE, "button", str(n)), SITE, SITE, intent)
            self.valve.scales.press(Step("click"), control, time.monotonic())

    def check(self, request):
        pass

    @contextlib.asynccontextmanager
    async def load(self, request):
        self.out.append(request.url.path)
        yield Incoming(200, (), None)

    send_once = load

    async def sends(self, path, body=b"", method="POST", headers=()):
        async def send():
            request = HttpRequest(method, Url.parse(SITE + path), headers, body)
            with contextlib.suppress(Refused):
                async with self.valve.admit(request, lambda: False):
                    pass

        self._sending.append(asyncio.create_task(send()))
        await asyncio.sleep(0)

    @property
    def waiting(self):
        return [one.write.request.url.path for one in self.valve.parked]

    def yes(self, weight):
        held, main = Held(Step("click"), SITE, SITE, "POST", SITE), self.valve.parked[0]
        fits = functools.partial(goes_with, self.session, held, main)
        return self.valve.permitting(Permit(weight, lambda _: None, fits), main)


@pytest.mark.parametrize(
    ("presses", "waiting"), [(["final"], []), (["final", "final"], ["/delete"])]
)
def test_a_yes_does_not_cover_what_an_earlier_final_press_may_have_sent_meanwhile(presses, waiting):
    async def play():
        page = Page(*presses)
        await page.sends("/save")
        await page.sends("/delete")
        async with page.yes(Weight.SUBMIT):
            await page.sends("/refresh")
        assert (page.waiting, {"/save", "/refresh"} <= set(page.out)) == (waiting, True)

    asyncio.run(play())


@pytest.mark.parametrize(
    ("intent", "weight", "out", "waiting"),
    [
        ("step", Weight.STEP, ["/say", "/typing", "/typing"], []),
        ("final", Weight.SUBMIT, ["/typing"], ["/say"]),
    ],
)
def test_only_a_step_may_repeat_itself_or_send_typed_text_that_was_not_shown(
    intent, weight, out, waiting
):
    async def play():
        page = Page(intent)
        await page.sends("/typing")
        async with page.yes(weight):
            await page.sends("/typing")
            await page.sends("/say", b"Hello")
        assert (sorted(page.out), page.waiting) == (out, waiting)

    asyncio.run(play())


@pytest.mark.parametrize(("intent", "waiting"), [("look", []), ("step", ["/beat"])])
def test_what_a_signed_in_page_sends_as_a_link_is_followed_becomes_no_step(intent, waiting):
    async def play():
        page = Page(intent)
        page.valve.scales.signed_in = [SITE]
        await page.sends("/beat")
        await page.sends("/cart", method="GET", headers=(("sec-fetch-dest", "document"),))
        assert (page.out, page.waiting) == (["/cart"], waiting)

    asyncio.run(play())
