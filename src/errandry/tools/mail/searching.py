"""Finding the newest messages that fit, in memory that does not grow with the mailbox."""

import heapq
import re
import time
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from math import inf
from typing import NamedTuple

from errandry.core.accounts import Link
from errandry.core.errors import InvalidInput
from errandry.core.plurals import counted
from errandry.core.tool import Job, Result
from errandry.formats.mail.message import Mail
from errandry.tools.mail.arguments import Search, read_page
from errandry.tools.mail.ids import MailId
from errandry.tools.mail.imap import connected
from errandry.tools.mail.listing import REFERENCE, TEXT_BYTES, Listing, Message, messages
from errandry.tools.mail.mailbox import Mailbox, batches, before, since

MAX_SECONDS = 150
MAX_WORDS = 20
_MOST_CANDIDATES = 1_000
_EVERYWHERE = ("all", "*", "any", "everywhere", "all mail")
_OPERATOR = re.compile(
    r"(?i)(?:from|to|cc|subject|is|has|in|label|category|filename|after|before|since|"
    r"newer_than|older_than):"
)
_LOGIC = re.compile(r"(?:OR|NOT|\|\|?)$|-[^\W\d]")
_NO_LOGIC = (
    "OR, NOT and a minus were taken as text that must occur, so mail may be missing. Search once "
    "for each alternative."
)


class _Place(NamedTuple):
    """Where a message stands in the order of all results."""

    arrived: int
    tag: str
    uid: int
    folder: str = ""


@dataclass(frozen=True)
class _Query:
    texts: list[tuple[str, str]]
    start: float
    end: float
    unread: bool
    job: Job

    def criteria(self, start: float, end: float) -> list[str]:
        start, end = max(start, self.start), min(end, self.end)
        dates = [form(at) for form, at in ((since, start), (before, end)) if abs(at) < inf]
        return dates + ["UNSEEN"] * self.unread

    def fits(self, mail: Mail) -> bool:
        """The server also finds what is masked, so that a code could be guessed digit by digit."""
        everyone = " ".join(map(str, (*mail.to, *mail.cc)))
        fields = {"FROM": str(mail.sender or ""), "TO": everyone, "SUBJECT": mail.subject}
        if any(key == "TEXT" for key, _ in self.texts):
            names = [attachment.name for attachment in mail.attachments]
            fields["TEXT"] = "\0".join([*fields.values(), *names, mail.body])
        seen = {key: _folded(REFERENCE.sub("\0", text)) for key, text in fields.items()}
        return all(_folded(text) in seen[key] for key, text in self.texts)


def search(args: Search, job: Job, link: Link) -> Result:
    deadline = time.monotonic() + MAX_SECONDS
    with connected(link) as box:
        query, words = _query(args, job, link.account.address), args.folder.strip() or "inbox"
        everywhere = words.lower() in _EVERYWHERE
        names = box.folders.everywhere() if everywhere else [box.folders.existing(words)]
        place = "all folders but trash and junk" if everywhere else box.folders.shown(names[0])
        last = None
        if args.page:
            mail_id, arrived = read_page(args.page)
            last = _Place(arrived, mail_id.folder, mail_id.uid)
        listing, more = Listing(job, link.account.address), ""
        for candidate, found in _candidates(box, names, query, last, args.limit + 1):
            if found and len(listing.lines) == args.limit:
                more = "There are more."
                break
            if found:
                listing.add(found, box.folders.shown(candidate.folder) if everywhere else "")
            last = candidate
            if time.monotonic() > deadline:
                more = "The search took long, so older mail was left out."
                break
    asked = _unquoted(args.query, args.sender, args.to, args.subject)
    foot = _NO_LOGIC * any(map(_LOGIC.match, asked))
    if more and last:
        page = f"{MailId(link.account.tag, last.tag, last.uid)}@{last.arrived}"
        foot = f'{foot} {more} To go on, repeat the search with page="{page}".'.lstrip()
    if listing.lines:
        found_there = f"{counted(len(listing.lines), 'mail')} in {place}"
        return listing.result(f"{found_there}, newest first:", foot)
    wider = "" if args.folder else ' With folder="all", the other folders are searched too.'
    wider += " A mail must have all the words, so try fewer." * (len(_unquoted(args.query)) > 1)
    return listing.result(f"No mail in {place} fits.{wider}", foot)


def _candidates(
    box: Mailbox, names: list[str], query: _Query, last: _Place | None, count: int
) -> Iterator[tuple[_Place, Message | None]]:
    """The server's hits from the newest down, each with its message if that really fits."""
    while True:
        places = _newest(box, names, query, last, count)
        for batch in batches(places, 32):
            found = {}
            for name, group in groupby(sorted(batch, key=_folder_of), _folder_of):
                if box.folder.name != name:
                    box.open(name)
                for one in _fitting(box, [place.uid for place in group], query):
                    found[one.fetched.id.folder, one.fetched.id.uid] = one
            yield from ((place, found.get((place.tag, place.uid))) for place in batch)
        if len(places) < count:
            return
        last, count = places[-1], min(8 * count, _MOST_CANDIDATES)


def _folder_of(place: _Place) -> str:
    return place.folder


def _newest(
    box: Mailbox, names: list[str], query: _Query, last: _Place | None, count: int
) -> list[_Place]:
    """By arrival, which after a move is not the order of the folder."""
    best: list[_Place] = []
    for name in names:
        tag = box.open(name).tag
        for window in box.windows():
            start = best[-1].arrived if len(best) == count else -inf
            criteria = query.criteria(start, last.arrived if last else inf)
            uids = box.search(" ".join([window, *criteria]), query.texts)
            places = (
                _Place(arrived, tag, uid, name)
                for uid, arrived in box.arrivals(uids)
                if query.start <= arrived < query.end
            )
            older = (place for place in places if last is None or place[:3] < last[:3])
            best = heapq.nlargest(count, {*best, *older})
    return best


def _fitting(box: Mailbox, uids: list[int], query: _Query) -> Iterator[Message]:
    for one in messages(box, uids, query.job):
        if query.fits(one.mail):
            yield one
        elif not one.fetched.whole and len(one.fetched.data) < TEXT_BYTES:
            longer = messages(box, [one.fetched.id.uid], query.job, TEXT_BYTES)
            yield from (again for again in longer if query.fits(again.mail))


def _query(args: Search, job: Job, own_address: str) -> _Query:
    sender, to = (own_address if t.strip().lower() == "me" else t for t in (args.sender, args.to))
    fields = {"TEXT": args.query, "FROM": sender, "TO": to, "SUBJECT": args.subject}
    if any(map(_OPERATOR.match, _unquoted(args.query))):
        raise InvalidInput(
            "The query takes plain words. Use the arguments from, to, subject, since, before, "
            "unread and folder for the rest, or put the words in double quotes."
        )
    texts = [
        (key, word)
        for key, text in fields.items()
        for phrase, single in re.findall(r'"([^"]*+)"|([^\s"]++)', text)
        if (word := phrase.strip() or single.strip("<>*,'()")) and single != "AND"
    ]
    if len(texts) > MAX_WORDS:
        raise InvalidInput(f"Search for at most {MAX_WORDS} words.")
    start = _moment(args.since, job) if args.since else -inf
    end = _moment(args.before, job) if args.before else inf
    if start >= end:
        raise InvalidInput(
            f"{args.since!r} is not earlier than {args.before!r}. Give them as dates."
        )
    return _Query(texts, start, end, args.unread, job)


def _unquoted(*texts: str) -> list[str]:
    return [word for text in texts for word in re.sub(r'"[^"]*+"', " ", text).split()]


def _moment(words: str, job: Job) -> float:
    from errandry.formats.when.reading import read_period

    return read_period(words, job.local_now, past=True)[0].timestamp()


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
