"""What a button means and what its form puts at stake, from the facts that a page gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from errandry.formats.controls.facts import Facts, Field
from errandry.formats.controls.intent import intent_of
from errandry.formats.controls.risk import risk_of

NOTE, MAIL = Field("Note", type="textarea"), Field("Email", type="email")
PASSWORD, CARD = Field("Password", type="password"), Field("Card number")
CODE, QUERY = Field("Code", autocomplete="one-time-code"), Field(key="q")

SAID = {
    "step": """Add to cart|Add Send-Off Mug to bag|Next|Continue →|Proceed to checkout|Sign in
        |Verify|Save draft|Save and continue|Continue to payment|Review order|Select this flight
        |Resend code|Update cart|Apply filters|Proceed to pay|Save for later|Add to wishlist
        |In den Warenkorb|Weiter|Zur Kasse|Weiter zur Zahlung|Entwurf speichern|Ajouter au panier
        |Suivant|Se connecter|Añadir al carrito|Siguiente|Iniciar sesión|Aggiungi al carrello|Avanti
        |Adicionar ao carrinho|Próximo|In winkelwagen|Volgende|Dodaj do koszyka|Dalej|Zaloguj się
        |В корзину|Далее|Войти|加入购物车|下一步|去结算
        |登录|カートに入れる|次へ|ログイン|確認画面へ進む""",
    "final": """Submit|Send|Confirm|Accept offer|Accept $45/month|I agree|Agree and continue|Delete
        |Cancel booking|Subscribe|Publish|Save changes|Sign up|Apply now|Book now|Confirm booking
        |Confirm payment method|Sign in and delete|Submit my favourite|Sign the lease
        |Yes, switch my plan|Close my account|Absenden|Löschen|Buchung stornieren|Jetzt kündigen
        |Envoyer|Supprimer|S'abonner|J’accepte|Enviar|Eliminar|Suscribirse|Invia|Conferma|Excluir
        |Salvar|Verzenden|Opslaan|Wyślij|Usuń|Отправить|Удалить|Подписаться|提交|删除|取消订单
        |送信する|削除|申し込む""",
    "pay": """Place order|Sign in and pay
        |PLACE YOUR ORDER|Pay|Pay $12.00|Buy now|Book and pay|Book for €120|Donate
        |Transfer|Complete purchase|Confirm & pay|Pay with PayPal|Buy|Zahlungspflichtig bestellen
        |Jetzt kaufen|Kaufen|Bezahlen|Payer|Confirmer la commande|Realizar pedido|Pagar
        |Comprar ahora
        |Paga ora|Conferma l'ordine|Confirmar pagamento|Bestelling plaatsen|Betalen|Kupuję i płacę
        |Zapłać|Оплатить|Подтвердить заказ|提交订单|立即支付|注文を確定する|今すぐ買う""",
    "look": "Search|Find flights|Suchen|Rechercher|Buscar|Cerca|Zoeken|Szukaj|Найти|搜索|検索",
}


def form(name, *fields, **more):
    usual = {"submits": True, "posts": True, "url": "https://a.test/"}
    return Facts(name=name, fields=fields, **usual | more)


def button(name, *fields, **more):
    return Facts(name=name, fields=fields, **more)


def enter(name, field, *fields, **more):
    return form(name, replace(field, worked=True), *fields, action="enter", **more)


def asked(question, name):
    return button(name, modal=True, overlay=f"{question}\n{name}")


@pytest.mark.parametrize("intent", SAID)
def test_a_buttons_words_mean_the_same_in_a_form_and_outside(intent):
    names = [name.strip() for name in SAID[intent].split("|")]
    assert [name for name in names if intent_of(form(name, NOTE)) != intent] == []
    assert [name for name in names if intent_of(button(name)) != intent] == []


CASES = {
    "look": [
        button("Delete account", role="link", link="https://a.test/delete"),
        button("Buy now", role="link", link="https://a.test/lamp"),
        button("Payment", role="tab"),
        button("Zubehör", expands=True),
        button("Cancellation and refunds", expands=True),
        button("How do I cancel my order?", expands=True),
        button("Pay by card", expands=True),
        button("Show more"),
        button("Close", card=True),
        button("Edit", card=True),
        button("Pay", action="type"),
        button("Accept all", overlay="We use cookies."),
        form("Hyväksy", around="role=div CookieBanner", overlay="Käytämme evästeitä"),
        button("Accept cookies"),
        form("Hae", QUERY, posts=False),
        form("Submit", Field(type="search"), around="role=search"),
        enter("", QUERY),
        asked("Delete this file?", "Cancel"),
        asked("Delete this file?", "No, thanks"),
        button("Cancel", NOTE),
    ],
    "step": [
        button("Lähetä"),
        button("OK"),
        form("Back", CARD),
        form("Artikel merken", target="https://a.test/wishlist/items"),
        button("Retirer le filtre"),
        asked("Like it?", ">"),
        button("Send", Field("Message"), log=True, card=True),
        button("+", card=True),
        button("Pay by card", role="radio"),
        button("I agree", role="checkbox"),
        button("Add to cart", role="link", link="https://a.test/?add=1"),
        form("Lisää", target="https://a.test/cart/add"),
        form("Buy now", hints="add-to-cart", url="https://a.test/lamp"),
        button("Купить"),
        form("Оформить заказ", total=True, url="https://a.test/cart"),
        form("Remove", url="https://a.test/cart"),
        form("Apply", Field("Promo code")),
        button("Apply", Field("Promo code"), card=True),
        form("Kirjaudu", MAIL, PASSWORD),
        form("Anmelden", MAIL, PASSWORD),
        form("Confirm", CODE),
        form("Send", Field("Message"), log=True),
        form("Send", NOTE, heading="Support chat"),
        enter("", Field("Message"), around="role=div chat-widget"),
        asked("Added to your cart", "Proceed to checkout"),
        asked("Ready to order?", "Proceed to checkout"),
    ],
    "final": [
        form("Lähetä", NOTE),
        form("", NOTE),
        form("Apply", NOTE),
        form("Apply", Field("Sort code")),
        form("Anmelden", MAIL),
        form("Tilaa", QUERY),
        button("Place bid"),
        form("Transfer my number"),
        button("Accept offer", around="role=div with-cookie-bar"),
        button("Accept offer", overlay="A new plan for you. Cookie policy"),
        form("Send", NOTE, around="role=div has-chat"),
        form("Find a dealer", MAIL, NOTE),
        form("Send", NOTE, card=True),
        form("Купить"),
        button("Lähetä", NOTE, stands_in=True),
        enter("", NOTE),
        form("Send", NOTE),
        form("Send", MAIL, NOTE, log=True),
        button("Accept offer", Field("Message"), log=True),
        form("Confirm", Field("Message"), log=True),
        form("I agree", around="role=form consent-form"),
        form("Subscribe", MAIL, overlay="Join us. See our cookie policy."),
        button("Remove", url="https://a.test/people"),
        button("Cancel"),
        button("Archive", role="link", link="https://a.test/1", method="post"),
        button("Delete", role="link", link="https://a.test/1", scripted=True),
        form("Confirm", PASSWORD),
        form("Confirm", CODE, heading="Transfer €500 to Eve"),
        form("Submit", MAIL, PASSWORD, heading="Delete your account"),
        asked("Delete this file?", "OK"),
        asked("Delete this file?", "Continue"),
        asked("Poistetaanko?", "Kyllä"),
        asked("Cancel this booking?", "Cancel"),
        button("Remove", card=True),
        button("", action="erase"),
    ],
    "pay": [
        form("Continue", CARD),
        form("Continue to confirmation", CARD),
        form("Maksa", card=True),
        form("Continue", NOTE, card=True, log=True),
        button("Maksa", card=True),
        button("Subscribe", card=True),
        enter("", CARD),
        form("Finalizar compra", total=True, url="https://a.test/checkout"),
        form("Оформить заказ", Field(type="tel"), total=True, url="https://a.test/cart"),
        button("Place order", role="link", link="https://a.test/done"),
        button("Pay now", expands=True),
        button("Pay now", overlay="We use cookies."),
        form("Place order", hints="add-to-cart"),
        form("Pay $20", hints="add-to-cart"),
    ],
}


@pytest.mark.parametrize("intent", CASES)
def test_what_stands_around_a_button_settles_its_meaning(intent):
    assert [facts for facts in CASES[intent] if intent_of(facts) != intent] == []


RISKS = {
    "payment": [
        form("Save", Field(autocomplete="billing cc-number")),
        form("Next", Field(key="payment[cardNumber]")),
        form("Weiter", Field("IBAN")),
        form("次へ", Field("カード番号")),
        form("Continue", Field("CVV", type="password")),
        button("Continue", card=True),
        button("", replace(CARD, worked=True), action="type"),
    ],
    "identity": [
        form("Next", Field("Passport number")),
        form("Next", Field(key="applicant_ssn")),
        form("Dalej", Field("PESEL")),
        form("Next", Field("Driver’s license", type="file")),
    ],
    "password": [
        form("Continue", replace(PASSWORD, autocomplete="new-password")),
        form("Save", PASSWORD, PASSWORD),
        form("Weiter", Field("Neues Passwort", type="password")),
    ],
    "recovery": [
        form("Next", Field("Recovery phone", type="tel")),
        form("Continue", Field("New email")),
        form("Continue", MAIL, PASSWORD, heading="Change your e-mail address"),
        form("Save", Field("Street"), heading="Change of address"),
        form("Save changes", MAIL),
        button("Turn off two-factor authentication"),
    ],
    "": [
        form("Sign in", MAIL, replace(PASSWORD, autocomplete="new-password")),
        form("Verify", Field("Security code"), heading="Two-factor authentication"),
        form("Submit", Field("2FA code", type="password")),
        form("Apply", Field("Gift card number")),
        form("Next", MAIL, Field("Street"), heading="Change delivery address"),
        form("Next", Field("Pay by credit card", "checked", "radio")),
        form("Next", Field("Account number"), Field("Expiry date")),
        button("Help", replace(CARD, value="•••"), link="https://a.test/help"),
        button("", replace(MAIL, worked=True), CARD, action="type"),
    ],
}


@pytest.mark.parametrize("risk", RISKS)
def test_a_forms_risk_is_read_from_its_fields(risk):
    assert [facts for facts in RISKS[risk] if risk_of(facts, intent_of(facts)) != risk] == []


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.text(st.characters(min_codepoint=0x530, max_codepoint=0x1CFF), max_size=30))
def test_a_submit_button_in_an_unknown_language_always_asks(name):
    assert intent_of(form(name, NOTE)) == "final"
    assert intent_of(form(name, CARD)) == "pay"


@pytest.mark.parametrize("extra", ["?cart", "#cart", ";cart", "?chat", "?add-to-cart", "?search"])
def test_words_that_the_model_adds_to_an_address_give_no_button_another_meaning(extra):
    url, note = f"https://shop.test/account{extra}", (Field("Message", type="textarea"),)
    for name in ("Delete account", "Send", "Lähetä"):
        facts = Facts(name=name, url=url, target=url, submits=True, fields=note)
        assert intent_of(facts) == "final", name
