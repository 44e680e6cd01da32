"""From all that a page declares and shows to one offer, with the evidence for it.

Structured data is believed first, but the text is what a buyer pays. So a declared price lends its
weight to the same amount in the text, and loses only if the page clearly shows another.
"""

import re
from decimal import Decimal

from msgspec import Struct
from selectolax.lexbor import LexborHTMLParser

from errandry.formats.offer import words
from errandry.formats.offer.declared import (
    NOT_IN_STOCK,
    SAME_NAME,
    Claim,
    Source,
    claims_of,
    meta,
    text_of,
)
from errandry.formats.offer.money import IN_THOUSANDTHS, amounts_in, currency_of
from errandry.formats.offer.prices import Shown, adds_tax, find_amounts, weigh
from errandry.formats.offer.scene import Box, Scene
from errandry.formats.offer.state import claim_in, currency_in, scripts_of
from errandry.formats.offer.stock import Signs, find_signs
from errandry.formats.offer.subject import MAX_TITLE_CHARS, find_title, likeness, mark_elsewhere
from errandry.formats.styles import Styles

EVIDENCE_CHARS = 60  # either side of a price
# On the scale of `prices.weigh`, where a price named so, under the title, gets 7 to 9.
_LIKELY, _CLEAR, _CERTAIN = 3.0, 4.75, 8.0
_DECLARED, _MENTIONED = 4.0, 1.5
_TIE = 0.3
_NOTICE_CHARS = 400  # after the title


class Evidence(Struct, frozen=True):
    """`text` is the page's own wording, so it is as untrusted as the page."""

    source: Source
    text: str


class Offer(Struct, frozen=True):
    """None is what the page does not say. `name` and `brand` are declared, and may be unseen."""

    price: Decimal | None = None
    currency: str | None = None
    availability: str = ""
    price_evidence: Evidence | None = None
    stock_evidence: Evidence | None = None
    name: str = ""
    brand: str = ""

    @property
    def in_stock(self) -> bool | None:
        return self.availability not in NOT_IN_STOCK if self.availability else None


def offer_in(tree: LexborHTMLParser, styles: Styles, url: str = "") -> Offer:
    scene, scripts = Scene(tree, styles), scripts_of(tree)
    head = tree.css_first("title:not(svg *)")
    titles = [meta(tree, "og:title"), text_of(head.text()) if head else ""]
    heading = find_title(scene, titles)
    anchor = heading.start if heading else 0
    title = scene.words(heading.start, heading.end) if heading else titles[0] or titles[1]
    claims = claims_of(tree, title[:MAX_TITLE_CHARS], url)
    state = claim_in(scripts, title)

    amounts = find_amounts(scene, anchor)
    mark_elsewhere(scene, anchor if heading else -1, [money.start for money in amounts])
    signs = find_signs(scene, anchor)
    shown = weigh(scene, amounts, heading, sorted(sign.at for sign in signs.buy + signs.barred))
    claims = [claim for claim in claims if not _foreign(claim, title, shown)]
    mentioned = _mentioned(tree, titles).union(state.prices if state else ())
    best = _best(shown, claims, mentioned)
    if best and heading and _withheld(scene, heading, best, signs):
        best = _best([one for one in shown if one.money.start < heading.end], claims, mentioned)
    signs = signs.near(anchor, *([best.money.start] if best else []))
    known = [*claims, state] if state else claims
    if not (known or signs.buy or signs.barred or (best and _stands_alone(best, signs))):
        return Offer()

    price, claim, evidence = _price(scene, best, known)
    sign = best.money.sign if best and best.money.amount == price else ""
    codes = [one.currency for one in (claim, *known) if one and one.currency]
    code = codes[0] if codes else currency_in(scripts)
    stock, why = _stock(claims, state, signs) if price or known or signs.sold_out else ("", None)
    return Offer(
        price,
        currency_of(sign, code, _places(tree, url)) if price else None,
        stock,
        evidence,
        why,
        next((one.name for one in claims if one.name), ""),
        next((one.brand for one in claims if one.brand), ""),
    )


def _foreign(claim: Claim, title: str, shown: list[Shown]) -> bool:
    """Whether it has another name than the page, and its price shows only among other products."""
    places = [one.box for one in shown if one.money.amount in claim.prices]
    if not (claim.name and places and all(box.elsewhere or box.linked for box in places)):
        return False
    return max(likeness(claim.name, title), likeness(title, claim.name)) < SAME_NAME


def _mentioned(tree: LexborHTMLParser, titles: list[str]) -> set[Decimal]:
    """The amounts in what the page tells search engines and social sites about itself."""
    keys = ("description", "og:description", "twitter:data1")
    texts = [*titles, *(meta(tree, key) for key in keys)]
    return {money.amount for text in texts for money in amounts_in(text) if money.sign}


def _withheld(scene: Scene, title: Box, best: Shown, signs: Signs) -> bool:
    """Whether the page says that there is no price, before the amount that looks most like one."""
    end = min(best.money.start, title.end + _NOTICE_CHARS)
    if words.ON_REQUEST.search(scene.text[title.end : end].lower()):
        return True
    gone = next((sign.at for sign in signs.sold_out if title.end <= sign.at < end), None)
    return gone is not None and any(
        gone < box.start < box.end < best.money.start and box.end - box.start > 15
        for box in scene.boxes
        if box.tag in ("h2", "h3", "h4") and not box.hidden
    )


def _best(shown: list[Shown], claims: list[Claim], mentioned: set[Decimal]) -> Shown | None:
    """The amount in the text that is the price, unless a declared one is more to be believed."""
    wanted = [claim for claim in claims if claim.addressed and claim.prices] or claims
    declared = {price for claim in wanted for price in claim.prices}
    first = next((claim for claim in wanted if claim.prices), None)

    def weight(one: Shown) -> float:
        amount = one.money.amount
        if amount in declared:
            return one.score + (_DECLARED / 2 if one.partial or one.box.hidden else _DECLARED)
        hinted = amount in mentioned or (first is not None and _restates(amount, first))
        return one.score + _MENTIONED * hinted

    ranked = sorted((one for one in shown if not one.former), key=weight, reverse=True)
    if not ranked or weight(best := ranked[0]) < _LIKELY:
        return None
    if first is None:
        rivals = (one for one in ranked if one.money.amount != best.money.amount)
        tied = any(weight(one) > weight(best) - _TIE for one in rivals)
        faint = (best.box.hidden or best.partial) and weight(best) < _CLEAR
        return None if tied or faint else best
    if best.money.amount in declared:
        return best
    seen = [one for one in shown if one.money.amount in declared]
    seen = [one for one in seen if not (one.box.hidden or one.box.elsewhere)]
    return best if not best.box.hidden and _overrules(best, first, seen) else None


def _restates(amount: Decimal, claim: Claim) -> bool:
    """Whether the declared price is this amount before tax, or with its point misplaced."""
    price = claim.prices[0]
    return price in (amount * 100, amount / 1000) or adds_tax(price, amount)


def _overrules(best: Shown, claim: Claim, seen: list[Shown]) -> bool:
    """Whether an amount beats the declared price, which the text has where it is `seen`."""
    money, ratio = best.money, best.money.amount / claim.prices[0]
    if ratio == 1000 and claim.currency in IN_THOUSANDTHS:
        return False
    if any(not (one.former or one.other or one.partial) for one in seen) and best.score < _CERTAIN:
        return False
    if any(one.box.struck for one in seen) or (not seen and _restates(money.amount, claim)):
        return True
    if claim.addressed or not money.sign:
        return False
    if claim.currency and currency_of(money.sign, claim.currency, ()) != claim.currency:
        return best.score >= _CLEAR
    return ratio > 0.3 and best.score >= (_CLEAR if ratio < 5 else _CERTAIN)


def _stands_alone(best: Shown, signs: Signs) -> bool:
    """Whether a price makes this a product's page, with no button and nothing declared."""
    return (
        best.named
        or best.labelled
        or best.score >= _CLEAR
        or bool(signs.in_stock or signs.sold_out)
    )


def _price(
    scene: Scene, best: Shown | None, claims: list[Claim]
) -> tuple[Decimal | None, Claim | None, Evidence | None]:
    if best:
        money = best.money
        claim = next((claim for claim in claims if money.amount in claim.prices), None)
        start, end = scene.line_at(money.start)
        start, end = max(start, money.start - EVIDENCE_CHARS), min(end, money.end + EVIDENCE_CHARS)
        span = (money.start, money.end) if best.box.hidden else (start, max(end, money.end))
        return money.amount, claim, Evidence(claim.source if claim else "text", scene.words(*span))
    # Of two sources that differ a hundredfold, one counts in cents.
    sure = [claim for claim in claims if len(claim.prices) == 1]
    cents = {claim.prices[0] * 100 for claim in sure}
    claim = next((claim for claim in sure if claim.prices[0] not in cents), None)
    if claim is None:
        return None, None, None
    said = f"price: {claim.prices[0]} {claim.currency}".strip()
    return claim.prices[0], claim, Evidence(claim.source, said)


def _stock(claims: list[Claim], state: Claim | None, signs: Signs) -> tuple[str, Evidence | None]:
    stated = [claim for claim in claims if claim.stock]
    stated = [claim for claim in stated if claim.addressed] or stated
    # A product is in stock if any of its variants is.
    first = [claim for claim in stated if claim.source == stated[0].source]
    claim = min(first, key=lambda claim: claim.stock in NOT_IN_STOCK, default=None)
    # Beside a working button, "sold out" is mostly about one variant, or hidden by a linked sheet.
    doubts = bool(signs.buy) + bool(claim and not signs.barred)
    gone = [sign for sign in signs.sold_out if doubts <= sign.marked]
    if gone and not signs.in_stock and not (claim and claim.stock in NOT_IN_STOCK):
        return "out of stock", Evidence("text", gone[0].text)
    there = signs.in_stock + signs.buy
    if claim := claim or (None if there else state):
        said = Evidence(claim.source, f"availability: {claim.stock}")
        return claim.stock, said if claim.stock else None
    return ("in stock", Evidence("text", there[0].text)) if there else ("", None)


def _places(tree: LexborHTMLParser, url: str) -> tuple[str, ...]:
    """The page's country by its domain, then by its locale, and then its language."""
    link = tree.css_first('link[rel="canonical" i]')
    url = url or (link and link.attributes.get("href")) or meta(tree, "og:url")
    domain = re.match(r"(?:https?:)?//[^/?#]*\.([a-z]{2})(?:[:/?#]|$)", url[:300].lower())
    locale = (tree.root and tree.root.attributes.get("lang")) or meta(tree, "og:locale")
    language, *regions = re.split(r"[-_]", locale[:20].lower())
    # A bare .co is sold worldwide, and "ar" and "ca" as languages are not those countries.
    country = (
        [domain[1]]
        if domain and not re.search(r"(?<!\.com)\.co$", domain[0].rstrip("/:?#"))
        else []
    )
    return (*country, *regions[-1:], *([] if language in ("ar", "ca") else [language]))
