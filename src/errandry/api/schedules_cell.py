"""The program of a cell that reads when a schedule is due. The host never imports it."""

from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec

from errandry.api.schedule_shapes import TimingOrder
from errandry.cell import wire
from errandry.formats.when.times import read_times


def _answer(payload: bytes, _: wire.Line) -> bytes:
    order = msgspec.msgpack.decode(payload, type=TimingOrder)
    now = datetime.fromtimestamp(int(order.now), ZoneInfo(order.zone))
    return msgspec.json.encode(read_times(order.words, now))


if __name__ == "__main__":
    wire.serve({"times": _answer})
