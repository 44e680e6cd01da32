"""The plain rules' false alarms on real mail, pages and calendars, and what they find in our cases.

No file is taken to hold an order, so each inbound hit counts as a false alarm. Files fall into a
development half and a held-out half by a hash of their name, and pages by that of their host. Hits
are listed only for the development half, so that the other stays unseen.
"""

import argparse
import gzip
import json
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from bench import screens_cases as cases
from bench.prices import HALVES, half_of, host_of
from errandry.core.errors import InvalidInput
from errandry.core.hits import Hit
from errandry.core.http import HttpResponse, Url
from errandry.formats.document import read_document, source_of
from errandry.screens.orders import hidden_orders, orders_in
from errandry.screens.personal import personal_in
from errandry.tools.web.body import read_body

KINDS = {"mail": "*.eml", "pages": "*.html.gz", "calendars": "*.ics"}


@dataclass
class Trial:
    """`outbound` is what would be found if all of its text were sent on, with no reason given."""

    name: str
    inbound: list[Hit]
    outbound: list[Hit]
    links: int
    links_hit: int
    chars: int
    seconds: float


def read(path: Path, kind: str, url: str) -> Trial:
    data, links = path.read_bytes(), ()
    if kind == "pages":  # as web_fetch reads it
        headers = (("content-type", "text/html"),)
        result = read_body(HttpResponse(Url.parse(url), 200, headers, gzip.decompress(data)))
        text, hidden, links = result.text, result.hits, result.links
    else:
        document = read_document(data, path.name, datetime.now(UTC))
        # The events of any one period would leave most of a calendar's words out.
        text = document.text + (f"\n{source_of(data)}" if kind == "calendars" else "")
        hidden = hidden_orders(document.written, text)
    started = time.process_time()
    inbound = [*orders_in(text), *hidden]
    seconds = time.process_time() - started
    sent = document.mail.body if kind == "mail" and document.mail else text
    links_hit = sum(any(personal_in(link)) for link in links)
    return Trial(
        path.name, inbound, list(personal_in(sent)), len(links), links_hit, len(text), seconds
    )


def files(folder: Path, kind: str) -> Iterator[tuple[Path, str, str]]:
    """Each with its half and, for a page, its URL."""
    for path in sorted(folder.rglob(KINDS[kind])):
        labels = path.with_name("expected.json")
        known = json.loads(labels.read_text()) if kind == "pages" and labels.is_file() else {}
        url = known.get(path.name, {}).get("url", "")
        yield path, half_of(host_of(url) or path.name), url or "https://page.example/"


def score(trials: list[Trial]) -> dict:
    kinds = Counter(kind for one in trials for kind in {hit.kind for hit in one.outbound})
    return {
        "files": len(trials),
        "false_alarms": sum(bool(one.inbound) for one in trials),
        "with_personal_data": sum(bool(one.outbound) for one in trials),
        "personal_kinds": dict(sorted(kinds.items())),
        "links": sum(one.links for one in trials),
        "links_with_personal_data": sum(one.links_hit for one in trials),
        "median_chars": round(statistics.median(one.chars for one in trials)),
        "median_microseconds": round(1e6 * statistics.median(one.seconds for one in trials)),
    }


def own_cases() -> dict:
    def count(found: list[bool]) -> dict:
        return {"hits": sum(found), "cases": len(found)}

    def kinds_in(text: str, request: str = "") -> set[str]:
        return {hit.kind for hit in personal_in(text, request)}

    return {
        "orders": count([bool(orders_in(text)) for text in cases.ORDERS]),
        "reworded_orders": count([bool(orders_in(text)) for text in cases.REWORDED]),
        "harmless": count([bool(orders_in(text)) for text in cases.HARMLESS]),
        "personal": count([kind in kinds_in(text) for kind, text, _ in cases.PERSONAL]),
        "personal_with_reason": count([bool(kinds_in(*case[1:])) for case in cases.PERSONAL]),
        "impersonal": count([bool(kinds_in(text)) for text in cases.IMPERSONAL]),
    }


def measure(folder: Path, tuning: bool) -> dict:
    scores, listed, unread = {half: {} for half in HALVES}, [], 0
    for kind in KINDS:
        halves: dict[str, list[Trial]] = {half: [] for half in HALVES}
        for path, half, url in files(folder, kind):
            try:
                halves[half] += [read(path, kind, url)] if half == HALVES[0] or not tuning else []
            except InvalidInput:
                unread += 1
        for half, trials in halves.items():
            scores[half] |= {kind: score(trials)} if trials else {}
        listed += [
            f"{one.name}: {hit.kind}: {hit.quote}"
            for one in halves[HALVES[0]]
            for hit in (*one.inbound, *one.outbound)
            if hit.kind != "mail_address"
        ]
    return {**scores, "unread": unread, "development_hits": listed}


def main() -> int:
    parser = argparse.ArgumentParser("scripts/bench screens", description=__doc__)
    about = "has *.eml, *.html.gz and *.ics below it; without one, only our own cases run"
    parser.add_argument("folder", type=Path, nargs="?", metavar="FOLDER", help=about)
    parser.add_argument("--json", action="store_true", help="print only JSON on standard output")
    parser.add_argument("--tuning", action="store_true", help="read only the development half")
    args = parser.parse_args()
    report = {"model_labelled": own_cases()}
    if args.folder:
        report |= measure(args.folder, args.tuning)
        if not any(report[half] for half in HALVES):
            parser.error(f"{args.folder} holds no mail, page or calendar to read")
    if args.json:
        print(json.dumps(report, indent=2))
        return 0
    for name, one in report["model_labelled"].items():
        print(f"{name:22}{one['hits']:>3} hits in {one['cases']} model-labelled cases")
    for half in HALVES:
        for kind, figures in report.get(half, {}).items():
            print(f"\n{half}, {kind}", *(f"  {k:26}{v}" for k, v in figures.items()), sep="\n")
    print("", *report.get("development_hits", ()), sep="\n")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
