"""What has come into the inbox since the last look, each message once."""

import heapq
from collections.abc import Iterator

import msgspec

from errandry.core.accounts import Link
from errandry.core.plurals import counted
from errandry.core.tool import Job, Result
from errandry.tools.mail.arguments import New
from errandry.tools.mail.folders import INBOX
from errandry.tools.mail.imap import connected
from errandry.tools.mail.listing import Listing, messages
from errandry.tools.mail.mailbox import DAY, Mailbox, Stamp, since

REMEMBERED_SECONDS = 3 * DAY
_AT_ONCE = 1_000


class Cursor(msgspec.Struct):
    """UIDs only save work, since a move or a renumbering gives old mail new ones.

    A message is new if it arrived at the `horizon` or later and is not among those `listed`, which
    are identities with their arrival.
    """

    horizon: int
    tag: str = ""
    last_uid: int = 0
    listed: dict[str, int] = {}

    def lacks(self, stamp: Stamp) -> bool:
        return stamp.arrived >= self.horizon and stamp.identity not in self.listed


def new(args: New, job: Job, link: Link) -> Result:
    with connected(link) as box:
        inbox = box.open(INBOX)
        cursor = msgspec.json.decode(job.cursor, type=Cursor) if job.cursor else _first(box, job)
        if cursor.tag != inbox.tag:
            cursor.tag, cursor.last_uid = inbox.tag, 0
        uids: list[int] = []
        more = ""
        for stamp in stamps_since(box, cursor.last_uid, cursor.horizon):
            if cursor.lacks(stamp):
                if len(uids) == args.limit:
                    more = "There is more. Call mail_new again."
                    break
                uids.append(stamp.uid)
                cursor.listed[stamp.identity] = stamp.arrived
            cursor.last_uid = stamp.uid
        else:
            cursor.last_uid = inbox.next_uid - 1
            _forget_the_oldest(cursor, job)
        listing = Listing(job, link.account.address)
        for one in messages(box, uids, job):
            listing.add(one)
    head = f"{counted(len(listing.lines), 'new mail')}:" if listing.lines else "No new mail."
    if not job.cursor:
        head = f"This is the first check, so it covers the inbox's latest day of mail. {head}"
    return listing.result(head, more, msgspec.json.encode(cursor).decode())


def _first(box: Mailbox, job: Job) -> Cursor:
    """It goes by the server's times where it can, in case our clock is ahead."""
    latest = box.search(next(box.windows())) if box.folder.size else []
    newest = max((arrived for _, arrived in box.arrivals(latest)), default=0)
    return Cursor(int(min(newest, job.now)) - DAY)


def stamps_since(box: Mailbox, last_uid: int, horizon: int) -> Iterator[Stamp]:
    while True:
        uids: list[int] = []
        for window in box.windows(last_uid + 1):
            uids = heapq.nsmallest(_AT_ONCE, {*uids, *box.search(f"{window} {since(horizon)}")})
        yield from box.stamps(uids)
        if len(uids) < _AT_ONCE:
            return
        last_uid = uids[-1]


def _forget_the_oldest(cursor: Cursor, job: Job) -> None:
    newest = min(max(cursor.listed.values(), default=cursor.horizon), int(job.now))
    cursor.horizon = max(cursor.horizon, newest - REMEMBERED_SECONDS)
    cursor.listed = {key: at for key, at in cursor.listed.items() if at >= cursor.horizon}
