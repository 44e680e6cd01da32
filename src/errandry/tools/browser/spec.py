"""The browser's tools, and the cards of what a page waits to send."""

from typing import Any

from errandry.core.browsing.stakes import Held
from errandry.core.browsing.writes import TOKEN
from errandry.core.labels import UNTRUSTED
from errandry.core.limits import Money
from errandry.core.quoting import named
from errandry.core.tool import Action, Effect, FromPage, InBrowser, InHost, Tool
from errandry.tools.browser import arguments as a

_CUE = r"\bbrowser\b|\b(sign|log)[ -]?in\b|\bfill\b.{0,30}\bforms?\b|\bcheck ?out\b|браузер|浏览器"
_FAMILY = "browser"
_WORKED = {"type": "typing into", "select": "choosing in", "upload": "an upload to"}


def _open(args: a.Open) -> Action:
    url = args.step().text
    return Action(f"Open {url} in the browser", (url,))


def _pay(args: a.Pay) -> Action:
    args.step()
    amount = Money.parse(args.total)
    return Action(f"Pay {amount} in the browser", amount=amount)


def _tool(name: str, args: type[Any], effect: Effect, description: str, **more: Any) -> Tool[Any]:
    def describe(given: a.Arguments) -> Action:
        step = given.step()
        words = f" {named(step.text, 80)}" * (bool(step.text) and effect is Effect.READ)
        return Action(f"Browser: {name.replace('_', ' ')} {step.ref}".rstrip() + words)

    work, more = InBrowser(args.step), {"describe": describe, **more}
    return Tool(
        f"browser_{name}",
        description,
        args,
        effect,
        work=work,
        labels=UNTRUSTED,
        family=_FAMILY,
        **more,
    )


def _sending(name: str, effect: Effect, title: str, on_site: bool = False) -> Tool[Held]:
    def describe(held: Held) -> Action:
        place, verb = held.step.place, held.step.verb
        what = f"{_WORKED.get(verb, '')} {named(place.name or place.role, 80)}" if place else ""
        what = "sign in" if verb == "sign_in" else "a one-time code" if verb == "code" else what
        sent = [f"{name}: {value}" for name, value in held.fields if value != TOKEN]
        content = (
            ("Total", "The page shows none." * (effect is Effect.PAYMENT)),
            ("Form", "\n".join(f"{label}: {value}" for label, value in held.form)),
            ("Sends", "\n".join(sent) or "No fields"),
            ("To", f"{held.method} {held.url}"),
            ("Also", "\n".join(held.others)),
            ("From the page", held.page),
        )
        return Action(
            f"{title} {held.site}: {what.strip() or 'the page does it by itself'}",
            (held.site if on_site else held.url,),
            tuple(row for row in content if row[1]),
        )

    work = FromPage(on_site)
    return Tool(f"browser_{name}", "", Held, effect, describe, work, UNTRUSTED, unlisted=True)


_READ, _VISIT = Effect.READ, Effect.VISIT
TOOLS = (
    _tool(
        "open",
        a.Open,
        _VISIT,
        "Open a URL in a real browser, for pages that need scripts, forms, a login or a checkout."
        " Shows the page with refs like e12, and loads the tools to work it.",
        describe=_open,
        cue=_CUE,
        keywords="website shop buy order book cart click form chat",
    ),
    _tool("read", a.Read, _READ, "Show the whole page again, or one part."),
    _tool("find", a.Find, _READ, "Find words on the page, also in folded parts."),
    _tool("click", a.Click, _VISIT, "Click an element. Shows what changed."),
    _tool("type", a.Type, _VISIT, "Put text in a field, in place of what it holds."),
    _tool("select", a.Select, _VISIT, "Choose in a drop-down, by the options' words."),
    _tool("key", a.Key, _VISIT, "Press one key."),
    _tool("hover", a.Hover, _VISIT, "Point at an element, as to open a menu."),
    _tool("scroll", a.Scroll, _READ, "Scroll the page or a part, to load more of it."),
    _tool("back", a.Back, _READ, "Go back one page."),
    _tool("tab", a.Tab, _READ, "Switch to a tab, or close it."),
    _tool("dialog", a.Dialog, _VISIT, "Accept or dismiss the open alert, confirm or prompt."),
    _tool("upload", a.Upload, _VISIT, "Give a file to a file field or an upload button."),
    _tool("download", a.Download, _VISIT, "Download what a link or button offers, into /work."),
    _tool("wait", a.Wait, _READ, "Wait for the page to change, as for a reply in a chat."),
    _tool("screenshot", a.Screenshot, _READ, "See the page as a picture."),
    _tool("sign_in", a.SignIn, _VISIT, "Fill and send the sign-in form with the owner's login."),
    _tool("code", a.Code, _VISIT, "Enter a one-time code from a mail, or open its sign-in link."),
    _tool(
        "pay",
        a.Pay,
        Effect.PAYMENT,
        "Place an order, once all but the card is filled in. The owner is shown it and asked, and"
        " their card is then filled in for you.",
        describe=_pay,
    ),
    Tool(
        name="browser_hand_over",
        description="Ask the owner to work the browser, as for a CAPTCHA.",
        args=a.HandOver,
        effect=Effect.OWN,
        describe=lambda _: Action("Ask the owner to take over the browser"),
        work=InHost("errandry.tools.browser.host:hand_over"),
        family=_FAMILY,
    ),
    _sending("step", Effect.OUTWARD, "A step on", on_site=True),
    _sending("submit", Effect.OUTWARD, "Submit on"),
    _sending("order", Effect.PAYMENT, "Place an order on"),
)
