"""The snapshots of saved shop pages, beside Playwright's own: their size, and what they keep.

Shops fall into the halves of bench/prices.py. Misses are listed only for the development half.
Nothing but the page itself is loaded, so most pages lack their style sheets and show every menu.
"""

import asyncio
import gzip
import json
import re
import shutil
import statistics
import time
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from playwright.async_api import Browser, Route, async_playwright

from bench.prices import HALVES, half_of, host_of
from errandry.browser.sight.eyes import Eyes
from errandry.core.browsing.sights import HEIGHT, WIDTH
from errandry.formats.text import decode

TARGET = 0.2
FACTS = ("title", "price", "buy")

_OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
_BUY = re.compile(
    r"add to (?:my |shopping )?(?:cart|bag|basket|trolley)|buy(?: it)? now|^buy$|kaufen$|"
    r"in den (?:warenkorb|einkaufswagen)|ajouter au panier|acheter$|^comprar|adicionar ao|"
    r"(?:añadir|agregar) al? (?:la )?(?:carr|cesta|bolsa)|aggiungi al carrello|in winkelwagen|"
    r"do koszyka|do košík[ua]|v košarico|в корзину|^купить$|sepete ekle|ostoskoriin|grozam|"
    r"i (?:varukorg|kurv|handlekurv)|カートに入れる|加入购物车|장바구니",
    re.IGNORECASE,
)


@dataclass
class Trial:
    """`kept` has each fact that Playwright's snapshot holds, and whether ours holds it too."""

    page: str
    host: str
    ours: int
    theirs: int
    kept: dict[str, bool]
    seconds: float


def squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()


def has_price(snapshot: str, price: Decimal) -> bool:
    """In any notation, and also if the cents stand apart. Refs and addresses do not count."""
    text = re.sub(r"\[(?:ref=)?\w*e\d+\]|\[level=\d\]|/url: .*|\d+ lines folded", "", snapshot)
    units, cents = f"{price:,.2f}".split(".")
    end = r"(?:[.,]00?)?" if cents == "00" else rf"\D{{0,3}}{cents.removesuffix('0')}0?"
    return bool(re.search(rf"(?<![\d.,]){units.replace(',', '[., ]?')}{end}(?!\d)", text))


def buy_buttons(snapshot: str) -> set[str]:
    """Playwright's are by their accessible names, and ours by the words that they show."""
    named = re.findall(r'^[ -]*\'?(?:button|link|clickable) "((?:[^"\\]|\\.)*)"', snapshot, re.M)
    return {name for name in named if _BUY.search(name)}


def kept_facts(ours: str, theirs: str, prices: list[Decimal]) -> dict[str, bool]:
    kept = {}
    titles = re.findall(r'heading "((?:[^"\\]|\\.)+)" \[level=1\]', theirs)
    if titles := [squeezed(title)[:60] for title in titles if squeezed(title)]:
        kept["title"] = any(title in squeezed(ours) for title in titles)
    if any(has_price(theirs, price) for price in prices):
        kept["price"] = any(has_price(ours, price) for price in prices)
    if buy_buttons(theirs):
        kept["buy"] = bool(buy_buttons(ours))
    return kept


async def snapshots(browser: Browser, eyes: Eyes, file: Path, url: str) -> tuple[str, str, float]:
    body, served = decode(gzip.decompress(file.read_bytes())) or "", False

    async def answer(route: Route) -> None:
        nonlocal served
        if not served:
            served = True
            await route.fulfill(body=body, content_type="text/html; charset=utf-8")
        else:  # "aborted" leaves the page standing if a script tries to leave it.
            await route.abort("aborted")

    page = await browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
    try:
        await page.route("**/*", answer)
        await page.goto(url, wait_until="domcontentloaded", timeout=120_000)
        theirs = await page.aria_snapshot(mode="ai", timeout=120_000)
        started = time.perf_counter()
        return await eyes.snapshot(page), theirs, time.perf_counter() - started
    finally:
        await page.close()


async def trials_of(folder: Path, halves: tuple[str, ...]) -> list[Trial]:
    trials = []
    async with async_playwright() as playwright:
        await Eyes.open(playwright)
        path = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = await playwright.chromium.launch(executable_path=path, args=_OFFLINE)
        for name, labels in json.loads((folder / "expected.json").read_text()).items():
            if half_of(host := host_of(labels["url"])) in halves:
                ours, theirs, seconds = await snapshots(
                    browser, Eyes(), folder / name, labels["url"]
                )
                kept = kept_facts(ours, theirs, [Decimal(one) for one in labels.get("price") or ()])
                trials.append(Trial(name, host, len(ours), len(theirs), kept, seconds))
        await browser.close()
    return trials


def score(trials: list[Trial]) -> dict:
    figures = {
        "pages": len(trials),
        "median_chars": round(statistics.median(trial.ours for trial in trials)),
        "playwright_median_chars": round(statistics.median(trial.theirs for trial in trials)),
        "median_ratio": round(statistics.median(t.ours / max(1, t.theirs) for t in trials), 3),
        "largest_chars": max(trial.ours for trial in trials),
        "median_ms": round(1000 * statistics.median(trial.seconds for trial in trials)),
        "slowest_ms": round(1000 * max(trial.seconds for trial in trials)),
    }
    for fact in FACTS:
        figures[f"{fact}_kept"] = sum(trial.kept.get(fact, False) for trial in trials)
        figures[f"{fact}_in_playwright"] = sum(fact in trial.kept for trial in trials)
    return figures


def measure(folder: Path, *, tuning: bool = False) -> dict:
    """The figures of each half and of all. With `tuning`, only the development half is read."""
    trials = asyncio.run(trials_of(folder, HALVES[:1] if tuning else HALVES))
    halves = {half: [one for one in trials if half_of(one.host) == half] for half in HALVES}
    scores = {half: score(some) for half, some in (halves | {"all": trials}).items() if some}
    misses = [
        f"{trial.page} ({trial.host}): no {fact}"
        for trial in halves["development"]
        for fact, kept in trial.kept.items()
        if not kept
    ]
    return {**scores, "target": TARGET, "development_misses": misses}
