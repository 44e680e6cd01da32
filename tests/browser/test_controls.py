"""Controls, orders and card forms, as a real Chromium lays them out."""

import asyncio
import shutil

import pytest
from playwright.async_api import async_playwright

from errandry.browser.checkout.card import CardForm
from errandry.browser.checkout.reading import checkout_of
from errandry.browser.controls.reading import control_of, control_of_dialog
from errandry.browser.sight.eyes import Eyes
from errandry.core.browsing.sights import Checkout
from errandry.core.browsing.steps import Filling, PaymentCard, Step
from errandry.core.errors import ToolError

SHOP, PAY, ADS = "https://shop.test", "https://pay.test", "https://ads.shop.test"
CARD = PaymentCard("4242424242424242", 3, 2031, "737", "Ada Byron", "N1 9GU")
OFFLINE = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI",
]
VALUES = "[...document.querySelectorAll('input, select')].map((one) => one.value)"


class Stage:
    """One tab, to which `pages` is the whole web."""

    async def start(self):
        self.playwright, self.pages = await async_playwright().start(), {}
        self.eyes = await Eyes.open(self.playwright)
        path = shutil.which("chromium") or shutil.which("chromium-browser")
        self.browser = await self.playwright.chromium.launch(executable_path=path, args=OFFLINE)
        self.page = await self.browser.new_page()
        await self.page.route("**", self._answer)

    async def _answer(self, route):
        body = f"<!doctype html>{self.pages.get(route.request.url, '')}"
        await route.fulfill(body=body, content_type="text/html; charset=utf-8")

    async def stop(self):
        await self.browser.close()
        await self.playwright.stop()

    async def show(self, html, others=None):
        self.pages = {f"{SHOP}/": html, **(others or {})}
        await self.page.goto(f"{SHOP}/")

    async def element(self, mark):
        script = "(sight, _, mark) => sight.handle(sight.all(`[id=${mark}]`)[0])"
        frame = self.page.main_frame
        return await self.eyes.element(frame, await self.eyes.run(frame, script, int, mark))

    async def control(self, mark, verb="click", **more):
        return await control_of(self.eyes, await self.element(mark), Step(verb, **more))

    async def values(self):
        frames = sorted(self.page.frames, key=lambda frame: frame.url)
        return {frame.url: await frame.evaluate(VALUES) for frame in frames}


@pytest.fixture(scope="module")
def play():
    with asyncio.Runner() as runner:
        stage = Stage()
        runner.run(stage.start())
        yield lambda scene: runner.run(scene(stage))
        runner.run(stage.stop())


def test_a_form_tells_where_it_goes_and_what_it_holds(play):
    async def scene(stage):
        await stage.show("""<form id=f method=post action=/join>
            <input type=hidden name=action value=x><input type=hidden name=method value=get>
            <p>Nickname</p><input id=nick name=id value=ada><input name=trap hidden value=x>
            <label>New password <input type=password value=c4nary-horse></label>
            <label><input type=radio name=r checked>Tea</label>
            <label><input type=radio name=r>Gin</label>
            <textarea id=note aria-label=Note></textarea><a id=help href=help>Help</a></form>
            <button form=f><b id=join>Liity</b></button>
            <button id=draft form=f formaction=/draft>Save draft</button>
            <form><input id=one aria-label=One><input aria-label=Two></form>""")
        join = await stage.control("join")
        assert (join.intent, join.risk, join.target) == ("final", "password", f"{SHOP}/join")
        assert join.fields == (
            ("Nickname", "ada"), ("New password", "•••"), ("Tea", "checked"), ("Note", ""),
        )  # fmt: skip
        entered = await stage.control("nick", "type", text="x", flag=True)
        assert (entered.intent, entered.submits, entered.target) == ("final", True, join.target)
        typed = await stage.control("nick", "type", text="x")
        assert (typed.intent, typed.submits, typed.target) == ("look", False, "")
        draft = await stage.control("draft", "key", text="Space")
        assert (draft.intent, draft.target) == ("step", f"{SHOP}/draft")
        link = await stage.control("help", "key", text="Enter")
        assert (link.intent, link.risk, link.link) == ("look", "", f"{SHOP}/help")
        for mark in ("note", "one"):
            assert not (await stage.control(mark, "key", text="Enter")).submits

    play(scene)


def test_the_part_of_a_page_gives_a_control_its_meaning(play):
    async def scene(stage):
        await stage.show(
            f"""<body class=has-chat><header><form action=/s><input id=query name=q></form></header>
            <main><section><h2>Help</h2><div role=log>Hello</div>
              <div><input id=line aria-label=Message><button id=say>Send</button></div></section>
            <div><div><form method=post><h2>Complaint</h2><textarea></textarea>
              <button id=complain>Send</button></form></div></div>
            <a id=drop href=/1 data-method=delete>Archive</a>
            <section><iframe src={PAY}/></iframe><button id=onwards>Continue</button></section>
            </main><footer><a id=fake href=#>Publish</a>
            <button id=news>Subscribe</button></footer>
            <dialog open>Move the booking? <button id=sure>Kyllä</button></dialog>
            <div style="position:fixed;bottom:0">We use cookies
              <button id=fine>Accept</button></div>""",
            {f"{PAY}/": "<input autocomplete=cc-number>"},
        )
        pressed = {
            "say": "step", "complain": "final", "drop": "final", "fake": "final", "onwards": "pay",
            "news": "final", "sure": "final", "fine": "look",
        }  # fmt: skip
        assert {mark: (await stage.control(mark)).intent for mark in pressed} == pressed
        assert (await stage.control("query", "key", text="Enter")).intent == "look"
        assert (await stage.control("line", "key", text="Enter")).intent == "step"

    play(scene)


def test_only_accepting_the_browsers_own_question_is_final():
    answers = [("confirm", True), ("prompt", True), ("confirm", False), ("alert", True)]
    intents = [control_of_dialog(SHOP, SHOP, kind, "Sure?", yes).intent for kind, yes in answers]
    assert intents == ["final", "final", "look", "look"]


def test_an_order_is_read_from_what_a_person_sees(play):
    async def scene(stage):
        await stage.show(
            f"""<style>.row {{display: flex; gap: 9px}} .euro::after {{content: " €"}}</style>
            <title>Kasse</title>
            <header><a href=/>Lichthaus</a> <a href=/o>Meine Bestellungen</a></header>
            <div class=row><div>
              <label><input type=radio name=s checked> Standardversand 4,90 €</label><br>
              <label><input type=radio name=s> Express 14,90 €</label>
              <iframe src={PAY}/></iframe><iframe src={ADS}/ hidden></iframe></div><div>
              <table><tr><th>Artikel<th>Menge<th>Summe
                <tr><td>Stehlampe<td>2<td><s>1.500,00 €</s> 1.220,00 €
                <tr><td>Birne <span role=timer>04:59</span><td>1<td>9<sup>66</sup> €</table>
              <dl><dt>Zwischensumme<dd>1.229,66 €<dt>Versand<dd>4,90 €</dl>
              <div class=row><b>Gesamt</b><span class=euro>1.234,56</span></div>
              <p style="color:white">Gesamt 1,00 €</p><p hidden>Gesamt 2,00 €</p>
              <p>30 Tage Rückgaberecht</p><button id=order>Bestellen</button></div></div>""",
            dict.fromkeys([f"{PAY}/", f"{ADS}/"], "<input aria-label=Kartennummer>"),
        )
        assert await checkout_of(stage.eyes, await stage.element("order")) == Checkout(
            merchant="Lichthaus",
            items=("Stehlampe 2 1.220,00 €", "Birne 1 9.66 €"),
            total="1234.56",
            total_text="1.234,56 €",
            currencies=("EUR",),
            shipping="Versand 4,90 €",
            returns="30 Tage Rückgaberecht",
            card_origins=(PAY,),
            orders=f"{SHOP}/o",
        )

    play(scene)


FRAMED = {
    f"{ADS}/": "<input autocomplete=cc-number>",
    f"{PAY}/code": "<input aria-label=CVC>",
    # It takes one digit at a time, and sets the slash itself.
    f"{PAY}/date": """<input placeholder="MM / YY" onbeforeinput="return event.data?.length < 2"
        oninput="value = /^\\d+$/.test(event.data) && event.data.length < 2
        ? value.replace(/^(\\d\\d)$/, '$1 / ') : ''">""",
    f"{PAY}/number": """<input autocomplete=cc-number style="position:absolute;left:-999px">
        <input aria-label="Card number"
        oninput="value = value.replace(/(\\d{4})(?=\\d)/g, '$1 ')">""",
}


def test_a_card_goes_only_into_approved_frames_is_never_shown_and_comes_out_again(play):
    async def scene(stage):
        frames = "".join(f"<iframe src={url}></iframe>" for url in reversed(FRAMED))
        html = f"<input aria-label='Name on card'>{frames}<button id=pay>Pay $5</button>"
        await stage.show(html, FRAMED)
        form, button, empty = CardForm(stage.eyes), await stage.element("pay"), await stage.values()
        with pytest.raises(ToolError, match="which the owner has not approved"):
            await form.fill(button, Filling((SHOP,), card=CARD))
        assert await stage.values() == empty

        await form.fill(button, Filling((PAY,), card=CARD))
        assert await stage.values() == empty | {
            f"{PAY}/number": ["", "4242 4242 4242 4242"],
            f"{PAY}/date": ["03 / 31"],
            f"{PAY}/code": ["737"],
        }
        snapshot = await stage.eyes.snapshot(stage.page)
        assert snapshot.count("•••") == 3
        assert CARD.number not in stage.eyes.scrub(f"x{CARD.number}x")
        await form.clear()
        assert await stage.values() == empty

    play(scene)


def test_a_form_that_will_not_take_the_whole_card_keeps_none_of_it(play):
    async def scene(stage):
        await stage.show("""<input aria-label=Cardholder value="A. Byron">
            <input name=cardNumber oninput="rest.hidden = false"><p id=rest hidden>
            <select name=expMonth><option value="">MM<option value=1>02<option value=2>03</select>
            <select name=expYear><option value="">YYYY<option>2031</select>
            <input id=code name=cvv><input name=zip></p><button id=pay>Pay</button>""")
        form, button = CardForm(stage.eyes), await stage.element("pay")
        await form.fill(button, Filling((SHOP,), card=CARD))
        filled = ["A. Byron", CARD.number, "2", "2031", "737", "N1 9GU"]
        assert await stage.page.evaluate(VALUES) == filled
        assert {value for _, value in (await stage.control("pay")).fields} == {"A. Byron", "•••"}

        await stage.page.evaluate("code.maxLength = 2")
        with pytest.raises(ToolError, match="did not take the card's code"):
            await form.fill(button, Filling((SHOP,), card=CARD))
        assert await stage.page.evaluate(VALUES) == ["A. Byron", "", "", "", "", ""]

    play(scene)
