"""What a field asks for, by its autocomplete token, its type, its name and its label."""

from typing import Literal

from errandry.formats.controls.facts import Field
from errandry.formats.controls.phrases import Phrases, folded, words_in

CardPart = Literal["number", "code", "expiry", "month", "year", "holder", "postcode", ""]

_TOKENS: dict[str, CardPart] = {
    "cc-number": "number", "cc-csc": "code", "cc-exp": "expiry", "cc-exp-month": "month",
    "cc-exp-year": "year", "cc-name": "holder", "postal-code": "postcode",
}  # fmt: skip
_OTHER_CARD = Phrases(
    """gift~, loyalty, rewards?, member~, library, voucher, coupon, id card, identity, insurance,
    sim, geschenk~, gutschein~, kunden~, cadeau~, fidélité, identité, regalo, presente, cidadão,
    podarunk~, подароч~, бонус~, 礼品, 会[员員], ギフト, ポイント"""
)
_NUMBER = Phrases(
    """(?:card|cc) ?(?:number|num|no|nr|#), (?:credit|debit) ?card$, ^card$, ^cc$, card details,
    (?:kredit)?karten ?(?:nummer|nr), (?:numéro|n°) de(?: la| votre)? carte,
    número de(?: la)? tarjeta, numero(?: della| di)? carta, número d[oe] cartão,
    (?:credit)?[ck]aa?r[td]nummer, numer karty, номер карты, 卡[号號], カード番号"""
)
_CARD_CODE = Phrases(
    """cv[vcn], csc, ccv, card (?:security |verification )?code, card verification,
    (?:karten)?prüf(?:nummer|ziffer), cryptogramme"""
)
_SECURITY_CODE = Phrases(
    """security code, sicherheitscode, code de sécurité, código de segur(?:idad|ança),
    codice di sicurezza, beveiligingscode, kod (?:bezpieczeństwa|zabezpieczający), код безопасности,
    安全[码碼], セキュリティー?コード"""
)
_HOLDER = Phrases(
    """card ?holder~, ^holder, holder name, name on(?: the)? card, (?:cc|card) ?(?:name|owner),
    karteninhaber~, titulaire, nom sur la carte, titular, nombre en la tarjeta, titolare,
    intestatario, nome (?:impresso )?no cartão, kaarthouder, naam op(?: de)? kaart, na karcie,
    posiadacz~, владел~, держател~, имя на карте, 持卡人, 名義"""
)
_EXPIRY = Phrases(
    """exp, expir~, exp(?:date|month|year), valid (?:thru|until|to), ablauf~, gültig~, validité,
    caducidad, vencimiento, scadenza, validade, verval~, ważności, срок действия, 有效期,
    有効期限"""
)
_BOTH = Phrases("(?:mm|мм) ?/? ?(?:yy|jj|aa|rr|гг)~, 月 ?/ ?年")
_MONTH = Phrases("(?:exp)?month, mm, ~monat, mois, mes, mese, ~maand, miesiąc, месяц, 月")
_YEAR = Phrases("(?:exp)?year, yy~, jj~, aa(?:aa)?, ~jahr, année, año, anno, ~jaar, rok, год, 年")
_POSTCODE = Phrases(
    """zip(?:code)?, post(?:al)? ?code, plz, postleitzahl, (?:code|código) postal, cap, cep,
    kod pocztowy, индекс, [邮郵]政?[编編], 郵便番号"""
)
_ONE_TIME = Phrases(
    """t?otp, (?:verification|one.time|sms|digit|authentication|confirmation|login|sign.in) code,
    ^code$, 2 ?fa, (?:bestätigungs|einmal|verificatie)code, code de vérification, ^código$,
    código de verifica~, codice di verifica, kod (?:sms|weryfikacyjny), код (?:из|подтверждения),
    [验驗][证證][码碼], (?:認証|確認)コード"""
)


def texts_of(field: Field) -> tuple[str, str, str]:
    label = folded(field.label).strip(" *:")
    return label, folded(field.placeholder), words_in(field.key)


def card_part(field: Field) -> CardPart:
    """What the field would be in a form for a card. Only `asks_for_card` says that it is in one."""
    if not field.typed and field.type != "select":
        return ""
    texts = texts_of(field)
    if _OTHER_CARD.within(*texts):
        return ""
    for token in field.autocomplete.split():
        if token in _TOKENS:
            return _TOKENS[token]
    if field.typed:
        if _CARD_CODE.within(*texts) or _SECURITY_CODE.within(*texts):
            return "code"
        if _HOLDER.within(*texts):
            return "holder"
        if _NUMBER.within(*texts):
            return "number"
    return "postcode" if _POSTCODE.within(*texts) else _part_of_date(field, texts)


def _part_of_date(field: Field, texts: tuple[str, ...]) -> CardPart:
    """One label often serves both month and year, so the name and the placeholder go first."""
    if field.type == "date" or any("birth" in text or "dob" in text for text in texts):
        return ""
    for text in reversed(texts):
        month, year = _MONTH.within(text), _YEAR.within(text)
        if _BOTH.within(text) or (month and year):
            return "expiry"
        if month or year:
            return "month" if month else "year"
    return "expiry" if _EXPIRY.within(*texts) else ""


def asks_for_card(field: Field) -> bool:
    """A bare "security code" may as well have come by SMS, and a passport expires too."""
    part = card_part(field)
    sure = "cc-" in field.autocomplete or _CARD_CODE.within(*texts_of(field))
    return part == "number" or (sure and part in ("code", "expiry", "month", "year"))


def asks_for_code(field: Field) -> bool:
    """Whether it is for a one-time code."""
    texts = texts_of(field)
    named = _ONE_TIME.within(*texts) or _SECURITY_CODE.within(*texts)
    return not asks_for_card(field) and (named or "one-time-code" in field.autocomplete)
