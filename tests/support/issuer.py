"""Stand-ins for the APIs of Privacy.com and Stripe Issuing, as their docs describe them.

Each refuses a parameter that it does not know, so they also say which ones Errandry uses.
"""

import datetime as dt
import itertools
import json
import math
import re
import threading
import time
import uuid
from dataclasses import dataclass, field
from decimal import Decimal
from urllib.parse import parse_qs, urlsplit

from tests.support.web import Response, Site


@dataclass
class Card:
    """`limit` is in cents. `charges` are the approved ones, and `attempts` (cents, outcome) all."""

    token: str
    number: str
    state: str
    limit: int | None
    for_life: bool
    single_use: bool
    notes: dict
    code: str = "853"
    created: float = field(default_factory=time.time)
    attempts: list = field(default_factory=list)

    @property
    def charges(self):
        return [cents for cents, outcome in self.attempts if outcome == "approved"]


class Refusal(Exception):
    pass


def _with_check_digit(digits):
    doubled = (int(d) * (2 - place % 2) for place, d in enumerate(reversed(digits)))
    return digits + str(-sum(n - 9 * (n > 9) for n in doubled) % 10)


class Issuer(Site):
    """`upset(request, act)` may stand in for the answer, and calls `act` to have the work done.

    A page holds at most `page_size` entries, however many are asked for.
    """

    def __init__(self):
        self.cards, self.upset, self.page_size, self.shows_numbers = [], None, 100, True
        self._serials, self._lock = itertools.count(1), threading.Lock()
        super().__init__()

        class Handler(self._server.RequestHandlerClass):
            def do_PATCH(self):  # noqa: N802
                self.handle_any()

        self._server.RequestHandlerClass = Handler

    @property
    def live(self):
        return [card for card in self.cards if card.state == "open"]

    def charge(self, number, amount):
        """What a shop's payment service does. Returns whether it was approved."""
        cents = int(Decimal(str(amount)) * 100)
        with self._lock:
            card = next((x for x in self.cards if x.number == re.sub(r"\D", "", number)), None)
            if card is None:
                return False
            total = cents + sum(card.charges) * card.for_life
            approved = card.state == "open" and total <= (card.limit or math.inf)
            card.attempts.append((cents, "approved" if approved else "declined"))
            if approved and cents > self.mere_check and card.single_use:
                card.state = "closed"
            return approved

    def add(self, state="open", limit=None, for_life=False, single_use=False, **notes):
        serial = next(self._serials)
        number = _with_check_digit(f"{self.prefix}{serial:06}")
        self.cards.append(
            Card(self.token(serial), number, state, limit, for_life, single_use, notes)
        )
        return self.cards[-1]

    def respond(self, request):
        def act():
            with self._lock:
                try:
                    return self.reply(200, self.answer(request))
                except Refusal as refusal:
                    return self.refusal(*refusal.args)

        return self.upset(request, act) if self.upset else act()

    def reply(self, status, value):
        return Response(json.dumps(value), status, {"content-type": "application/json"})

    def _card(self, token):
        if card := next((one for one in self.cards if one.token == token), None):
            return card
        raise Refusal(404, f"No such card: '{token}'")

    def _set(self, card, state):
        if card.state == "closed":
            raise Refusal(400, "A closed card cannot be changed.")
        card.state = self._state(state, self.states)

    def _state(self, name, allowed):
        if name not in allowed:
            raise Refusal(400, f"{name} is not a valid state")
        return self.states[name]

    def _state_of(self, card):
        return next(name for name, state in self.states.items() if state == card.state)

    def _only(self, given, *known):
        if unknown := given.keys() - set(known):
            raise Refusal(400, f"{min(unknown)} is not a valid parameter")


class Privacy(Issuer):
    kind, key, prefix = "privacy", "c4a7e0f1-9b3d-4c58-a6e2-5d1f7b08c9aa", "411111289"
    mere_check = 100  # A charge of up to so many cents does not use a single-use card up.
    states = {"OPEN": "open", "PAUSED": "dormant", "CLOSED": "closed"}  # noqa: RUF012

    @property
    def source(self):
        return {"key": self.key, "url": self.url, "holder": "Sam Lee", "postcode": "94110"}

    def token(self, serial):
        return str(uuid.UUID(int=serial))

    def refusal(self, status, message):
        return self.reply(status, {"message": message})

    def answer(self, request):
        if request.headers.get("authorization") != f"api-key {self.key}":
            raise Refusal(401, "Could not find API key")
        if request.body and request.headers.get("content-type") != "application/json":
            raise Refusal(400, "The body must be JSON")
        url = urlsplit(request.path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        match request.method, url.path.split("/")[1:]:
            case "POST", ["v1", "cards"]:
                return self._shown(self._create(request.json))
            case "GET", ["v1", "cards"]:
                self._only(query, "begin", "page", "page_size")
                begin = dt.date.fromisoformat(query.get("begin", "1970-01-01"))
                cards = [x for x in self.cards if _utc(x.created).date() >= begin]
                return self._page([self._shown(card) for card in cards], query)
            case "GET", ["v1", "cards", token]:
                return self._shown(self._card(token))
            case "PATCH", ["v1", "cards", token]:
                self._only(request.json, "state")
                self._set(card := self._card(token), request.json["state"])
                return self._shown(card)
            case "GET", ["v1", "transactions"]:
                self._only(query, "card_token", "page", "page_size")
                cards = [x for x in self.cards if query.get("card_token", x.token) == x.token]
                return self._page([_transaction(*x) for c in cards for x in c.attempts], query)
        raise Refusal(404, "Not found")

    def _create(self, given):
        self._only(given, "type", "memo", "spend_limit", "spend_limit_duration", "state")
        limit, duration = given.get("spend_limit", 0), given.get("spend_limit_duration")
        if given.get("type") not in ("SINGLE_USE", "MERCHANT_LOCKED"):
            raise Refusal(400, "type is not valid")
        if not isinstance(limit, int) or limit % 100:
            raise Refusal(400, "spend_limit must be whole dollars, in cents")
        state = self._state(given.get("state", "OPEN"), ("OPEN", "PAUSED"))
        once = given["type"] == "SINGLE_USE"
        return self.add(state, limit, duration == "FOREVER", once, memo=given.get("memo", ""))

    def _shown(self, card):
        secret = {"pan": card.number, "cvv": card.code, "exp_month": "06", "exp_year": "2039"}
        return {
            "token": card.token,
            "created": f"{_utc(card.created):%Y-%m-%dT%H:%M:%SZ}",
            "last_four": card.number[-4:],
            "memo": card.notes.get("memo", ""),
            "type": "SINGLE_USE" if card.single_use else "MERCHANT_LOCKED",
            "spend_limit": card.limit or 0,
            "spend_limit_duration": "FOREVER" if card.for_life else "TRANSACTION",
            "state": self._state_of(card),
            **(secret if self.shows_numbers else {}),
        }

    def _page(self, entries, query):
        page, size = int(query.get("page", 1)), min(int(query.get("page_size", 50)), self.page_size)
        return {
            "data": entries[::-1][(page - 1) * size : page * size],
            "page": page,
            "total_entries": len(entries),
            "total_pages": math.ceil(len(entries) / size),
        }


def _utc(at):
    return dt.datetime.fromtimestamp(at, dt.UTC)


def _transaction(cents, outcome):
    return {
        "amount": 0 if outcome == "reversed" else cents,
        "authorization_amount": cents,
        "result": "USER_TRANSACTION_LIMIT" if outcome == "declined" else "APPROVED",
        "status": {"approved": "PENDING", "declined": "DECLINED", "reversed": "VOIDED"}[outcome],
    }


class Stripe(Issuer):
    kind, key, prefix = "stripe", "sk_test_standInKeyOfErrandry42", "400000999"
    states = {"active": "open", "inactive": "dormant", "canceled": "closed"}  # noqa: RUF012
    cardholder, mere_check = "ich_1StandIn", 0
    _LIMIT = "spending_controls[spending_limits][0][{}]".format
    _COUNT = "lifecycle_controls[cancel_after][payment_count]"

    def __init__(self, currency="usd"):
        self.currency, self._answered = currency, {}
        super().__init__()

    @property
    def source(self):
        account = {"cardholder": self.cardholder, "currency": self.currency}
        return {"key": self.key, "url": self.url, **account}

    def token(self, serial):
        return f"ic_1StandIn{serial}"

    def refusal(self, status, message):
        return self.reply(status, {"error": {"type": "invalid_request_error", "message": message}})

    def answer(self, request):
        if (key := request.headers.get("authorization", "")[7:]) != self.key:
            raise Refusal(401, f"Invalid API Key provided: {key[:8]}{'*' * 12}{key[-4:]}")
        if request.body and "form-urlencoded" not in request.headers.get("content-type", ""):
            raise Refusal(400, "The body must be form-encoded")
        if not (once := request.headers.get("idempotency-key")):
            return self._answer(request)
        if once not in self._answered:
            self._answered[once] = request.body, self._answer(request)
        if self._answered[once][0] != request.body:
            raise Refusal(400, "This idempotency key was first used with other parameters.")
        return self._answered[once][1]

    def _answer(self, request):
        url = urlsplit(request.path)
        lists = parse_qs(request.body.decode() or url.query, keep_blank_values=True)
        given = {name: values[0] for name, values in lists.items()}
        match request.method, url.path.removeprefix("/v1/issuing/").split("/"):
            case "GET", ["cardholders", self.cardholder]:
                return self._holder()
            case "POST", ["cards"]:
                return self._shown(self._create(given))
            case "GET", ["cards"]:
                self._only(given, "cardholder", "created[gte]", "limit", "starting_after")
                cards = [x for x in self.cards if x.created >= int(given.get("created[gte]", 0))]
                return self._list([self._shown(card) for card in cards], given)
            case "GET", ["cards", token]:
                self._only(given, "expand[]")
                card, asked = self._card(token), lists.get("expand[]", []) * self.shows_numbers
                secret = {"number": card.number, "cvc": card.code}
                return self._shown(card) | {name: secret[name] for name in asked}
            case "POST", ["cards", token]:
                self._only(given, "status")
                self._set(card := self._card(token), given["status"])
                return self._shown(card)
            case "GET", ["authorizations"]:
                self._only(given, "card", "limit", "starting_after")
                cards = [x for x in self.cards if given.get("card", x.token) == x.token]
                attempts = enumerate(one for card in cards for one in card.attempts)
                return self._list([self._authorization(n, *x) for n, x in attempts], given)
        raise Refusal(404, f"No such object: {url.path}")

    def _create(self, given):
        notes = {name[9:-1]: x for name, x in given.items() if name.startswith("metadata[")}
        controls = self._LIMIT("amount"), self._LIMIT("interval"), self._COUNT
        metadata = (f"metadata[{name}]" for name in notes)
        self._only(given, "cardholder", "currency", "type", "status", *controls, *metadata)
        wanted = {"cardholder": self.cardholder, "currency": self.currency, "type": "virtual"}
        for name, value in wanted.items():
            if given.get(name) != value:
                raise Refusal(400, f"Invalid {name} for this account.")
        if any(len(name) > 40 or len(value) > 500 for name, value in notes.items()):
            raise Refusal(400, "Invalid metadata: too long.")
        state = self._state(given.get("status", "inactive"), ("active", "inactive"))
        limit, interval, count = map(given.get, controls)
        return self.add(state, limit and int(limit), interval == "all_time", count == "1", **notes)

    def _holder(self):
        billing = {"address": {"country": "US", "postal_code": "94110"}}
        return {"id": self.cardholder, "name": "Sam Lee", "status": "active", "billing": billing}

    def _shown(self, card):
        return {
            "id": card.token,
            "cardholder": self._holder(),
            "currency": self.currency,
            "exp_month": 6,
            "exp_year": 2039,
            "last4": card.number[-4:],
            "metadata": card.notes,
            "status": self._state_of(card),
        }

    def _authorization(self, serial, cents, outcome):
        return {
            "id": f"iauth_{serial}",
            "amount": cents,
            "currency": self.currency,
            "approved": outcome != "declined",
            "status": {"approved": "pending", "declined": "closed"}.get(outcome, outcome),
        }

    def _list(self, entries, given):
        entries, size = entries[::-1], int(given.get("limit", 10))
        if not 1 <= size <= 100:
            raise Refusal(400, "Invalid limit.")
        if after := given.get("starting_after"):
            entries = entries[[one["id"] for one in entries].index(after) + 1 :]
        size = min(size, self.page_size)
        return {"object": "list", "data": entries[:size], "has_more": len(entries) > size}
