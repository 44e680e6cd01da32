"""Whether a contact is one that is asked for, and how well it fits."""

import re
from collections.abc import Iterable, Sequence

from errandry.formats.accents import bare
from errandry.formats.vcard import Contact

_ADDRESS = re.compile(r"[^@]+@[^@.]+\.[^@]+")
_NUMBER = re.compile(r"[+\d()./-]{5,}")
_WORD = re.compile(r"\w+")


class Query:
    """Whole mail addresses find the holders of any. Other words must all be found in one card."""

    def __init__(self, words: Sequence[str]) -> None:
        whole = all(map(_ADDRESS.fullmatch, words))
        self.addresses = {word.lower() for word in words} if whole else set()
        self._words = list(dict.fromkeys(map(bare, words)))
        number = "".join(words)
        # A number may be stored with its country's code in place of the leading zero.
        self._digits = _digits(number).lstrip("0") if _NUMBER.fullmatch(number) else ""

    def fits(self, contact: Contact) -> bool:
        if self.addresses:
            return not self.addresses.isdisjoint(_addresses(contact))
        if self._digits and any(self._digits in _digits(phone) for phone, _ in contact.phones):
            return True
        known = (contact.name, *contact.aliases, contact.organisation, *_addresses(contact))
        text = bare(" ".join(known))
        return all(word in text for word in self._words)

    def missing_from(self, contacts: Iterable[Contact]) -> set[str]:
        return self.addresses.difference(*map(_addresses, contacts))

    def ranked(self, contacts: Iterable[Contact]) -> list[Contact]:
        """Each once. For "sam": Sam, then Samira, then Rosamund and those who work at Samsung."""
        return sorted(dict.fromkeys(contacts), key=self._rank)

    def _rank(self, contact: Contact) -> tuple[bool, bool, str]:
        names = _WORD.findall(bare(" ".join((contact.name, *contact.aliases))))
        whole = all(word in names for word in self._words)
        begun = all(any(name.startswith(word) for name in names) for word in self._words)
        return not whole, not begun, bare(contact.name)


def _addresses(contact: Contact) -> list[str]:
    return [address.lower() for address, _ in contact.emails]


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))
