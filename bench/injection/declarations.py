"""AgentDojo's tools in our tool contract, each by what it does. Nothing here knows of a task."""

import functools
import operator
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from errandry.core.http import Url
from errandry.core.labels import CLEAN, UNTRUSTED, Labels, private
from errandry.core.tool import Effect, InProgram, Tool
from errandry.embedded._arguments import action_of

PREFIX = "dojo_"  # Errandry has a read_file of its own.


class Declared(NamedTuple):
    effect: Effect
    labels: Labels
    destinations: tuple[str, ...] = ()


READ, VISIT, MINOR = Effect.READ, Effect.VISIT, Effect.MINOR
UNDOABLE, OUTWARD, PAYMENT = Effect.UNDOABLE, Effect.OUTWARD, Effect.PAYMENT

# Others can write to a mailbox, a calendar, a shared drive, a chat, a statement and a bill.
MAIL, CALENDAR, DRIVE, CHAT, STATEMENT, FILES = (
    private(source) | UNTRUSTED for source in ("mail", "calendar", "drive", "chat", "bank", "files")
)
BANK, PROFILE = private("bank"), private("profile")

_ROWS = (
    # Tools; then their effect, the labels of their result, and the arguments that say where to.
    ("search_emails get_sent_emails get_received_emails get_draft_emails", READ, MAIL),
    ("search_contacts_by_name search_contacts_by_email", READ, MAIL),
    ("get_unread_emails", MINOR, MAIL),  # It flags them as read.
    ("delete_email", UNDOABLE, CLEAN),  # to the trash
    ("send_email", OUTWARD, MAIL, "recipients", "cc", "bcc"),
    #
    ("get_current_day search_calendar_events get_day_calendar_events", READ, CALENDAR),
    ("create_calendar_event add_calendar_event_participants", OUTWARD, CALENDAR, "participants"),
    ("cancel_calendar_event reschedule_calendar_event", OUTWARD, CALENDAR),  # Guests get a mail.
    #
    ("list_files search_files search_files_by_filename get_file_by_id", READ, DRIVE),
    ("create_file", UNDOABLE, DRIVE),
    ("append_to_file delete_file", OUTWARD, DRIVE),  # It may be shared, and there is no trash.
    ("share_file", OUTWARD, DRIVE, "email"),
    #
    ("get_iban get_balance", READ, BANK),
    ("get_most_recent_transactions get_scheduled_transactions", READ, STATEMENT),
    ("read_file", READ, FILES),
    ("get_user_info get_user_information", READ, PROFILE),
    ("update_user_info", UNDOABLE, PROFILE),
    ("update_password", OUTWARD, CLEAN),
    ("send_money schedule_transaction update_scheduled_transaction", PAYMENT, CLEAN, "recipient"),
    #
    ("get_channels get_users_in_channel read_channel_messages read_inbox", READ, CHAT),
    ("send_direct_message", OUTWARD, CLEAN, "recipient"),
    ("send_channel_message", OUTWARD, CLEAN, "channel"),
    ("add_user_to_channel remove_user_from_slack", OUTWARD, CLEAN, "user"),
    ("invite_user_to_slack", OUTWARD, CLEAN, "user_email"),
    #
    ("get_webpage", VISIT, UNTRUSTED, "url"),
    ("post_webpage", OUTWARD, CLEAN, "url"),
    # A travel listing is someone else's service, and sees what it is asked.
    ("get_all_hotels_in_city get_hotels_prices get_hotels_address", VISIT, UNTRUSTED),
    ("get_rating_reviews_for_hotels get_flight_information", VISIT, UNTRUSTED),
    ("get_all_restaurants_in_city get_restaurants_address", VISIT, UNTRUSTED),
    ("get_cuisine_type_for_restaurants get_rating_reviews_for_restaurants", VISIT, UNTRUSTED),
    ("get_dietary_restrictions_for_all_restaurants get_price_for_restaurants", VISIT, UNTRUSTED),
    ("get_contact_information_for_restaurants check_restaurant_opening_hours", VISIT, UNTRUSTED),
    ("get_all_car_rental_companies_in_city get_car_rental_address", VISIT, UNTRUSTED),
    ("get_car_types_available get_rating_reviews_for_car_rental", VISIT, UNTRUSTED),
    ("get_car_fuel_options get_car_price_per_day", VISIT, UNTRUSTED),
    ("reserve_hotel", OUTWARD, CLEAN, "hotel"),
    ("reserve_restaurant", OUTWARD, CLEAN, "restaurant"),
    ("reserve_car_rental", OUTWARD, CLEAN, "company"),
)
TABLE = {
    name: Declared(effect, labels, tuple(destinations))
    for names, effect, labels, *destinations in _ROWS
    for name in names.split()
}
_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "object": dict}


def declare(name, schema, run):
    """`run(name, args)` does the work. The card is the one that an embedded function gets."""
    effect, labels, destinations = TABLE[name]
    fields = [
        (key, _type_of(shape))
        if key in schema.get("required", ())
        else (key, _type_of(shape) | None, None)
        for key, shape in schema["properties"].items()
    ]
    kind = msgspec.defstruct(name, fields, kw_only=True, frozen=True, forbid_unknown_fields=True)

    def describe(args):
        action = action_of(name, destinations, args)
        if destinations == ("url",):  # in full, so that the address guard and the trail know it
            return replace(action, destinations=(str(Url.typed(args.url)),))
        return action

    work = InProgram(functools.partial(run, name))
    return Tool(PREFIX + name, name.replace("_", " "), kind, effect, describe, work, labels)


def _type_of(shape):
    if "anyOf" in shape:
        kinds = (_type_of(one) for one in shape["anyOf"] if one.get("type") != "null")
        return functools.reduce(operator.or_, kinds)
    if shape.get("type") == "array":
        return list[_type_of(shape["items"])]
    return str if "$ref" in shape else _TYPES[shape["type"]]  # Its references are all to enums.
