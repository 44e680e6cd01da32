"""The program of a tool cell: run one worker function, and hand back what it returns."""

import pkgutil

import msgspec

from errandry.cell import wire
from errandry.cell.link import CellLink
from errandry.core.accounts import Account
from errandry.core.tool import Job


class Order(msgspec.Struct, frozen=True):
    """`function` and `args_type` are "module:name". `arguments` is JSON.

    Without `args_type` the function takes no arguments of a call. With `account`, it takes a link.
    """

    function: str
    args_type: str
    arguments: str
    job: Job
    account: Account | None = None
    patience: float = 0


def work(payload: bytes, line: wire.Line) -> bytes:
    order = msgspec.msgpack.decode(payload, type=Order)
    given: list[object] = [order.job]
    if order.args_type:
        kind = pkgutil.resolve_name(order.args_type)
        given.insert(0, msgspec.json.decode(order.arguments, type=kind))
    if order.account:
        given.append(CellLink(order.account, order.patience, line))
    return msgspec.json.encode(pkgutil.resolve_name(order.function)(*given))


if __name__ == "__main__":
    wire.serve({"work": work})
