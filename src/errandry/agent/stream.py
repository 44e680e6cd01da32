"""Finding the JSON documents in a reply: server-sent events, JSON lines, or one plain body.

Servers mislabel their replies and ignore "stream", so the bytes decide and not the content type.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

import msgspec

DONE = b"[DONE]"
MAX_DEPTH = 100
_ALL_BUT_BRACKETS = re.compile(rb'"(?>[^"\\]++|\\.)*+"?|[^][{}"]++', re.DOTALL)
_OTHER_FIELDS = (b":", b"event:", b"id:", b"retry:")
_ANY_JSON = msgspec.json.Decoder(msgspec.Raw)


def documents(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Each document as soon as it is whole. The last may be a fragment, if the reply was cut."""
    pending: list[bytes] = []
    in_event = False
    for line in _lines(chunks):
        if line.startswith(_OTHER_FIELDS):
            continue
        if not line:
            if pending and in_event:
                yield shallow(b"\n".join(pending))
                pending = []
            continue
        in_event = line.startswith(b"data:")
        data = line.removeprefix(b"data:").strip()
        if not pending and _is_whole(data):
            yield data
        elif data:
            pending.append(data)
    if pending:
        yield shallow(b"\n".join(pending))


def shallow(document: bytes) -> bytes:
    """Raises DecodeError for nesting that could exhaust the stack, now or when it is sent back."""
    if document.count(b"[") + document.count(b"{") > MAX_DEPTH:
        steps = (1 if byte in b"[{" else -1 for byte in _ALL_BUT_BRACKETS.sub(b"", document))
        if max(accumulate(steps), default=0) > MAX_DEPTH:
            raise msgspec.DecodeError(f"JSON is nested over {MAX_DEPTH} deep")
    return document


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    partial: list[bytes] = []
    for chunk in chunks:
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            yield _trimmed(b"".join([*partial, piece]))
            partial = []
        partial.append(rest)
    yield _trimmed(b"".join(partial))


def _trimmed(line: bytes) -> bytes:
    return line.removeprefix(b"\xef\xbb\xbf").strip()


def _is_whole(data: bytes) -> bool:
    try:
        _ANY_JSON.decode(shallow(data))
    except msgspec.DecodeError:
        return data == DONE
    return True
