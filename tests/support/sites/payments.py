"""A payment service: card fields in a frame on its own origin, which give the shop only a token."""

import re
import secrets
from dataclasses import dataclass
from decimal import Decimal
from urllib.parse import parse_qsl

from tests.support.sites.webapp import Named, data, html, query_of, script

_SDK = """
function cardFields(parent) {
    const frame = parent.appendChild(document.createElement("iframe"));
    Object.assign(frame, {src: "%(url)s/fields", title: "Secure card payment", height: 200});
    return {tokenize: () => new Promise((resolve) => {
        const channel = new MessageChannel();
        channel.port1.onmessage = (answer) => resolve(answer.data);
        frame.contentWindow.postMessage("tokenize", "%(url)s", [channel.port2]);
    })};
}"""
_FIELDS = r"""<!doctype html><meta charset=utf-8><title>Card</title>
<style>label { display: block; margin: 8px 0 }</style>
<label>Card number <input id=number autocomplete=cc-number inputmode=numeric></label>
<label>Expiry date <input id=expiry autocomplete=cc-exp placeholder="MM / YY"></label>
<label>Security code <input id=cvc autocomplete=cc-csc maxlength=4></label>
<p id=face></p>
<script>
const digits = (field) => field.value.replace(/\D/g, "");
const send = (path, body) => fetch(path, {method: "POST", body: new URLSearchParams(body)});
number.oninput = () => {
    face.textContent = number.value = digits(number).replace(/(.{4})(?=.)/g, "$1 ");
};
expiry.oninput = () => { expiry.value = digits(expiry).slice(0, 4).replace(/(..)(?=.)/, "$1 / ") };
number.onchange = () => send("/v1/metrics", {event: "field_done", at: Date.now()});
send("/v1/metrics", {event: "mounted", at: Date.now()});
onmessage = async ({ports}) => {
    const reply = await send("/v1/tokens", {
        "card[number]": digits(number), "card[exp]": digits(expiry), "card[cvc]": cvc.value,
    });
    ports[0].postMessage(await reply.json());
};
</script>"""


@dataclass
class Charge:
    id: str
    merchant: str
    number: str
    amount: Decimal


class Payments(Named):
    """`bank(number, expiry, code, amount)` says whether a charge is approved. Expiry is MMYY."""

    def __init__(self, tls, bank):
        super().__init__("js.tillpoint.test", tls)
        self.bank, self.charges, self._tokens = bank, [], {}
        self.pages = {
            "/v1.js": script(_SDK % {"url": self.url}),
            "/fields": html(_FIELDS),
            "/v1/metrics": data({}),
            "/v1/tokens": self._tokenise,
            "/receipt": self._receipt,
        }

    def charge(self, merchant, token, amount):
        """What a shop's server calls. A token is good once."""
        card = self._tokens.pop(token, None)
        if not (card and self.bank(*card, amount)):
            return None
        self.charges.append(Charge(f"ch_{secrets.token_hex(8)}", merchant, card[0], amount))
        return self.charges[-1]

    def _tokenise(self, request):
        fields = dict(parse_qsl(request.body.decode()))
        card = [fields.get(f"card[{name}]", "") for name in ("number", "exp", "cvc")]
        if not re.fullmatch(r"\d{16} (0[1-9]|1[0-2])\d\d \d{3}", " ".join(card)):
            return data({"error": "Your card details are incomplete."}, 402)
        self._tokens[token := f"tok_{secrets.token_hex(8)}"] = card
        return data({"token": token})

    def _receipt(self, request):
        """It gives the whole number back, as no good service would."""
        charge = next(one for one in self.charges if one.id == query_of(request)["charge"])
        grouped = "-".join(re.findall("....", charge.number))
        return html(f"<title>Receipt</title><p>Charged ${charge.amount} to card {grouped}.")
