"""A reply while it is still arriving, in the terms that all dialects share."""

from decimal import Decimal

from msgspec import Struct, field
from msgspec.structs import astuple

from errandry.core.conversation import Call, Usage

MAX_TOKENS, MAX_COST = 10**9, Decimal(10**6)


class DraftCall(Struct):
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    signature: str = ""


class Draft(Struct):
    """`cut_off` means that the output limit ended it, and `refused` that a content filter did."""

    text: list[str] = field(default_factory=list)
    calls: list[DraftCall] = field(default_factory=list)
    thinking: str = ""
    usage: Usage = Usage()
    cost: Decimal | None = None
    finished: bool = False
    cut_off: bool = False
    refused: bool = False

    def bound_the_bill(self) -> None:
        """A count below zero would lift a budget, and a vast one would not fit in the ledger."""
        self.usage = Usage(*(min(max(count, 0), MAX_TOKENS) for count in astuple(self.usage)))
        self.cost = self.cost and min(self.cost, MAX_COST)

    def whole_calls(self) -> tuple[Call, ...]:
        # No arguments at all is a call that takes none, unless they were cut off before they began.
        none = "" if self.cut_off else "{}"
        return tuple(
            Call(call.id, call.name, "".join(call.arguments).strip() or none, call.signature)
            for call in self.calls
        )
