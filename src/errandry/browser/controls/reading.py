"""From a step and its element to the Control that the sentinel decides on."""

from pathlib import Path
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from errandry.browser.checkout.reading import outline_of
from errandry.browser.controls.fields import fields_at, sheets_of
from errandry.browser.sight.element import Element
from errandry.browser.sight.eyes import Eyes
from errandry.core.browsing.sights import Control, Intent
from errandry.core.browsing.steps import Place, Step
from errandry.core.errors import ToolError
from errandry.formats.checkout.lines import lines_of
from errandry.formats.checkout.total import totals_in
from errandry.formats.controls.facts import Facts
from errandry.formats.controls.fields import asks_for_card
from errandry.formats.controls.intent import intent_of
from errandry.formats.controls.risk import risk_of

POINTING = ("click", "double_click", "download", "upload", "pay")

_GATHER = Path(__file__).with_name("gather.js").read_text()
_STRUCK = Path(__file__).with_name("struck.js").read_text()


class _Gathered(Struct, frozen=True):
    """`own` are the handles of its part's fields, and `loose` those near it that no form owns."""

    facts: Facts
    own: tuple[int, ...]
    loose: tuple[int, ...]
    framed: bool


async def control_of(eyes: Eyes, element: Element, step: Step) -> Control:
    """A click may work other controls too. The gravest of them all counts."""
    controls = [await _alone(eyes, element, step)]
    for other in await _struck(eyes, element) if step.verb in POINTING else []:
        controls.append(await _alone(eyes, other, step))
    return replace(max(controls, key=gravity), place=element.place)


def control_of_dialog(url: str, origin: str, kind: str, message: str, accept: bool) -> Control:
    """For the browser's own alert, confirm, prompt or beforeunload."""
    intent: Intent = "final" if accept and kind in ("confirm", "prompt") else "look"
    return Control(Place(origin, "dialog", message[:300]), url, url, intent)


def gravity(control: Control) -> tuple[int, bool]:
    return get_args(Intent).index(control.intent), bool(control.risk)


async def _struck(eyes: Eyes, element: Element) -> list[Element]:
    handles = await eyes.run(element, _STRUCK, object)
    if not isinstance(handles, list):
        raise ToolError("There is no telling what a click on that would hit. Name a control in it.")
    return [await eyes.element(element.frame, handle) for handle in handles]


async def _alone(eyes: Eyes, element: Element, step: Step) -> Control:
    facts = await _facts_of(eyes, element, step)
    intent = intent_of(facts)
    if step.verb == "upload" and intent == "look":
        intent = "step"
    shown = [one for one in facts.fields if one.value or one.type != "radio"]
    return Control(
        element.place,
        eyes.scrub(element.frame.page.url),
        facts.url,
        intent,
        risk_of(facts, intent),
        facts.link,
        facts.target,
        facts.submits,
        tuple((one.label or one.placeholder or one.key, one.value) for one in shown),
    )


async def _facts_of(eyes: Eyes, element: Element, step: Step) -> Facts:
    gesture = step.text if step.verb == "key" else "click"
    if step.verb == "type" and step.flag:
        gesture = "Enter"
    found = await eyes.run(element, _GATHER, _Gathered, gesture)
    fields = await fields_at(eyes, element, found.own)
    facts = replace(found.facts, fields=fields, url=eyes.scrub(element.frame.url))
    if step.verb == "type" and gesture != "Enter":
        return _without_a_press(replace(facts, action="type"))
    # Anything but a field for files is clicked, so that it asks for one.
    if step.verb == "select" or (step.verb, facts.role) == ("upload", "file"):
        return _without_a_press(replace(facts, action="choose"))
    if step.verb == "hover":
        return _without_a_press(replace(facts, action="move"))
    # The rest of the page is read only where it could change the answer.
    if intent_of(replace(facts, card=True)) == "pay":
        facts = replace(facts, card=await _has_card_beside(eyes, element, found))
    if intent_of(replace(facts, total=True)) != intent_of(facts):
        outline = await outline_of(eyes, element.frame)
        facts = replace(facts, total=bool(totals_in(lines_of(outline.box))))
    return facts


def _without_a_press(facts: Facts) -> Facts:
    return replace(facts, submits=False, target="", link="")


async def _has_card_beside(eyes: Eyes, element: Element, found: _Gathered) -> bool:
    if any(map(asks_for_card, await fields_at(eyes, element, found.loose))):
        return True
    sheets = await sheets_of(eyes, element.frame.page) if found.framed else []
    return any(one.asks_for_card for one in sheets if one.frame is not element.frame)
