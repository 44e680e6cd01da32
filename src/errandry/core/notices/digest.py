"""A digest: one notice that stands for many, and shows those that matter most."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import or_

from errandry.core.notices.notice import Contents, Notice, Queued, Topic, Words, notice_id
from errandry.core.quoting import one_line, quoted

MAX_LISTED = 10
_HEAD_CHARS = 200
_WEIGHT: tuple[Topic, ...] = (
    "card", "question", "reminder", "trouble", "result", "news", "recovery", "suggestion", "aside",
)  # fmt: skip


def digest_of(notices: Sequence[Notice], more: int, cause: object) -> Queued:
    """Each routine's latest notice comes before any one's second, so that none drowns the rest."""
    so_far, ranks = Counter[str](), {}
    for notice in sorted(notices, key=lambda one: -one.made_at):
        so_far[source := notice.routine or notice.id] += 1
        ranks[notice.id] = so_far[source], _WEIGHT.index(notice.topic), -notice.made_at
    chosen = set(sorted(ranks, key=ranks.__getitem__)[:MAX_LISTED])
    listed = sorted((one for one in notices if one.id in chosen), key=lambda one: one.made_at)
    total, chosen_ids = len(notices) + more, tuple(one.id for one in listed)
    return Queued(
        notice_id("digest", cause, *chosen_ids),
        "",
        "digest",
        labels=reduce(or_, (one.labels for one in listed)),
        body=Words(f"Digest of {total:,} notices:"),
        contents=Contents(chosen_ids, total - len(listed)),
    )


def entries(listed: Sequence[tuple[str, Words]], room: int) -> list[str]:
    """Each notice under its number and its time. Their quotes share `room` characters."""
    shown = [""] * len(listed)
    shortest_first = sorted(range(len(listed)), key=lambda index: len(listed[index][1].quote))
    for done, index in enumerate(shortest_first):
        (when, words), share = listed[index], room // (len(listed) - done)
        quote = quoted(words.quote[: share + 1])
        if max(len(quote), len(words.quote)) > share:
            quote = f"{quote[: share - 1].rstrip()}…"
        room -= len(quote)
        shown[index] = f"{index + 1}. {when}: {one_line(words.text, _HEAD_CHARS)}\n{quote}".rstrip()
    return shown
