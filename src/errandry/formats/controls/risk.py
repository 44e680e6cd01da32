"""Whether a form deals in money, identity or the keys to an account."""

from errandry.core.browsing.sights import Intent, Risk
from errandry.formats.controls import words
from errandry.formats.controls.facts import Facts, Field
from errandry.formats.controls.fields import asks_for_card, asks_for_code, texts_of
from errandry.formats.controls.phrases import Phrases, folded

_BANK = Phrases(
    """iban, bic, swift(?: code)?$, routing (?:number|no), sort ?code, bank ?account, bsb,
    kontonummer, bankleitzahl, rib, compte bancaire, cuenta bancaria, clabe, conto corrente,
    conta bancária, rekeningnummer, numer (?:rachunku|konta bankowego), бик, расчетный счет,
    [银銀]行[账帳卡], 口座番号"""
)
_IDENTITY = Phrases(
    """ssn, social (?:security|insurance), passport, national (?:id~|insurance),
    (?:id|identity) (?:card|document), identity number, driv~(?:'s| s)? licen[cs]e,
    tax ?(?:payer )?id~, aadhaa?r, ~ausweis~, reisepass~, passnummer, steuer.?(?:id~|nummer),
    sozialversicherung~, führerschein~, passeport, sécurité sociale, (?:carte|pièce) d'identité,
    numéro fiscal, dni, nif, ^nie$, curp, pas+aporte, seguridad social, codice fiscale, passaporto,
    carta d'identità, cpf, cartão de cidadão, bsn, burgerservicenummer, paspoort~, pesel,
    dowodu osobistego, paszport~, паспорт~, снилс, инн, 身份[证證], [护護]照, マイナンバー,
    パスポート, 旅券, 免許証"""
)
_NEW = Phrases(
    """new, create, choose, repeat, retype, neue[sr]?, wiederholen, nouve(?:au|l|lle), nuev[ao],
    nuov[ao], nov[ao], nieuwe?, now[ey], нов(?:ый|ая), 新"""
)
_CONTACT = Phrases(
    """e.?mail~, (?:tele)?phone, mobile, telefon~, handy~, courriel, téléphone, correo, celular,
    telefoon~, почт~, телефон~, [邮郵][箱件], 手[机機], メール, 電話"""
)
_ADDRESS = Phrases("address, adres~, anschrift, dirección, indirizzo, endereço, адрес, 地址, 住所")
_FOR_AN_ORDER = Phrases(
    """shipping, delivery, billing, liefer~, rechnungs~, livraison, envío, entrega, spedizione,
    bezorg~, dostawy, доставки, 收货, 配送, 届け"""
)
_CHANGES = Phrases(
    """change, update, ändern, modifier, changer, cambiar?, modifica, alterar, wijzig~, zmień,
    zmiana, (?:из|с)менить, смена, 修改, 更[改换], 変更"""
)
_SPARE = Phrases(
    """recovery, backup, wiederherstellung~, récupération, secours, recupera~, recupero, herstel~,
    odzyskiwania, pomocniczy, резервн~, восстановлени~, [备備]用, 恢[复復], 再設定用, 予備"""
)
_SECOND_FACTOR = Phrases(
    """2 ?fa, mfa, (?:two|2|multi).(?:factor|step), authenticator, passkeys?,
    (?:security|secret) (?:question|key), (?:recovery|backup) codes, zwei.faktor~, sicherheitsfrage,
    deux (?:facteurs|étapes), dos (?:pasos|factores), due (?:fattori|passaggi), dois fatores,
    duas etapas, tweestaps~, dwu(?:etapow|składnikow)~, двух(?:фактор|этап)~,
    [两兩双雙][步重][验驗认], [2二]段階"""
)


def risk_of(facts: Facts, intent: Intent) -> Risk:
    """Empty fields count only where the form is sent, or where the step is about to fill them."""
    if intent == "look" and facts.action != "type" and not facts.submits:
        return ""
    sent = facts.submits or intent in ("final", "pay")
    fields = [one for one in facts.fields if sent or one.worked or one.value]
    asked = [texts_of(one) for one in fields if one.typed or one.type == "file"]
    if (sent and facts.card and intent == "pay") or any(map(asks_for_card, fields)):
        return "payment"
    if any(_BANK.within(*texts) for texts in asked):
        return "payment"
    if any(_IDENTITY.within(*texts) for texts in asked):
        return "identity"
    if sets_password(facts) and any(one.type == "password" for one in fields):
        return "password"
    return "recovery" if _changes_recovery(facts, fields, intent) else ""


def sets_password(facts: Facts) -> bool:
    """A sign-in form may claim "new-password" only to keep the browser from filling it."""
    passwords = [one for one in facts.fields if one.type == "password" and not asks_for_code(one)]
    if len(passwords) != 1:
        return bool(passwords)
    claimed = "new-password" in passwords[0].autocomplete
    signs_in = words.SIGNS_IN.within(folded(facts.name))
    return not signs_in and (claimed or _NEW.within(*texts_of(passwords[0])))


def _changes_recovery(facts: Facts, fields: list[Field], intent: Intent) -> bool:
    name, heading = folded(facts.name), folded(facts.heading)
    entered = [one for one in fields if not asks_for_code(one)]
    if _SECOND_FACTOR.within(name) or (intent == "final" and _SECOND_FACTOR.within(heading)):
        return True
    for field in entered:
        texts = texts_of(field)
        if _SECOND_FACTOR.within(*texts):
            return True
        if not field.typed:
            continue
        if field.type in ("email", "tel") or _CONTACT.within(*texts):
            if _SPARE.within(*texts, heading) or _NEW.within(*texts):
                return True
            if words.SAVES.within(name) and intent == "final":
                return True
        if _is_about_a_move(name) or _is_about_a_move(heading):
            return True
    return False


def _is_about_a_move(text: str) -> bool:
    named = _CONTACT.within(text) or _ADDRESS.within(text)
    return named and _CHANGES.within(text) and not _FOR_AN_ORDER.within(text)
