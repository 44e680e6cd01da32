"""What a routine may do without asking, as people say it, and the grants that this needs."""

import re

from msgspec import Struct

from errandry.core.errors import InvalidInput
from errandry.core.grants import REQUEST_TOOL, SITE_READERS
from errandry.core.http import Url
from errandry.core.routines.events import Terms
from errandry.core.routines.sources import Source
from errandry.core.tool import Effect, Need

MAX_PLACES = 20
_ADDRESS = re.compile(r"(?:[^<>@]*<)?([\w.!#$%&'*+/=?^`{|}~-]{1,64}@[\w.-]{1,189})>?", re.ASCII)


class Allowances(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Sites to read, people to mail, and whether to add and change calendar events.

    An account has to be named only if there are several.
    """

    sites: tuple[str, ...] = ()
    mail_to: tuple[str, ...] = ()
    edit_calendar: bool = False
    mail_account: str = ""
    calendar_account: str = ""

    def needs(self, terms: Terms) -> tuple[Need, ...]:
        sites, people = _listed(self.sites), _listed(self.mail_to)
        source = Source.of(terms.probe)
        command = source is not None and source.what == "command"
        if not terms.errand and (people or self.edit_calendar or (sites and not command)):
            raise InvalidInput(
                "It has no errand, so it only tells the owner, and needs no leave to read sites,"
                " send mail or edit the calendar. Leave those out, or give it an errand."
            )
        readers = SITE_READERS if terms.errand else (REQUEST_TOOL,)
        editors = ("calendar_create", "calendar_change") * self.edit_calendar
        needs = (
            *(Need(tool, Effect.VISIT, Url.typed(at).origin) for at in sites for tool in readers),
            *(Need("mail_send", Effect.OUTWARD, _address(to), self.mail_account) for to in people),
            *(Need(tool, Effect.UNDOABLE, "", self.calendar_account) for tool in editors),
        )
        return tuple(dict.fromkeys(needs))


def _listed(given: tuple[str, ...]) -> list[str]:
    places = [one.strip() for text in given for one in text.split(", ") if one.strip()]
    if len(places) > MAX_PLACES:
        raise InvalidInput(f"Name at most {MAX_PLACES} sites, and as many addresses.")
    return places


def _address(text: str) -> str:
    if not (found := _ADDRESS.fullmatch(text)):
        raise InvalidInput(
            f"{text[:100]!r} is not one mail address. Write it like sam@example.org."
        )
    return found[1].lower()
