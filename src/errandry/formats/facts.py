"""The few lines about a product that head a page for the model.

A visitor may see none of what a page declares, so each value has its type's shape, and a name must
also stand in the visible text. That leaves no room for hidden prose.
"""

from msgspec import Struct

from errandry.formats.offer.reading import Offer

MAX_NAME_CHARS = 150


class Facts(Struct, frozen=True):
    name: str = ""
    brand: str = ""
    price: str = ""
    currency: str = ""
    availability: str = ""

    def lines(self) -> list[str]:
        known = {
            "Product": self.name,
            "Brand": self.brand,
            "Price": f"{self.price} {self.currency}".strip(),
            "Availability": self.availability,
        }
        return [f"{label}: {value}" for label, value in known.items() if value]


def facts_of(offer: Offer, shown: str) -> Facts:
    shown = " ".join(shown.casefold().split())
    name, brand = (
        text if len(text) <= MAX_NAME_CHARS and text.casefold() in shown else ""
        for text in (offer.name, offer.brand)
    )
    return Facts(name, brand, str(offer.price or ""), offer.currency or "", offer.availability)
