"""What banks call their columns and mark their rows with, in many languages."""

import functools
import re
import unicodedata
from typing import Literal

from errandry.formats.accents import bare

Role = Literal[
    "date", "later date", "amount", "debit", "credit", "direction", "balance", "currency", "fee",
    "original", "original currency", "text", "payee", "type", "category", "account",
    "other account", "reference", "status", "goods", "other", "",
]  # fmt: skip


def fold(text: str) -> str:
    """Lower-case words without accents or punctuation."""
    if text.isascii():
        return " ".join(re.findall(r"[a-z0-9]+", text.lower()))
    marks = (c if unicodedata.category(c)[0] in "LMN" else " " for c in bare(text))
    return " ".join("".join(marks).split())


def _any(words: str) -> re.Pattern[str]:
    """In a word, _ is a space and * any letters. Scripts without spaces match anywhere."""

    def pattern(word: str) -> str:
        body = word.strip("*").replace("_", " ")
        if word[-1] >= "\u0e00" and not "\u1e00" <= word[-1] <= "\u1eff":
            return body
        return "(?<![^ ])" * (word[0] != "*") + body + "(?![^ 0-9])" * (word[-1] != "*")

    return re.compile("|".join(pattern(word) for word in bare(words).split()))


_DATE = _any(
    "date dates *datum* data datas fecha* f_valor f_operación dato *dato *dag *tag *päivä* pvm "
    "kuupäev tarih* дата* датум ημερομηνία ημ_νία ngày tanggal tgl tarikh *تاريخ תאריך วันที่ 日付 "
    "日期 取引日 利用日 年月日 交易日 记账日 入帳日 时间 "
    "時間 일자 일시 날짜 거래일 이용일 dagsetning dags "
    "datetime timestamp posted booked bokført bogført bokförd buchung dtposted értéknap dt "
    "wertstellung valör* completed_on created created_on finished_on zaúčtováno dia day"
)
_LATER = _any(
    "value val wert* valut* valor valeur rente* valör* waluty arvo* értéknap interest settle* "
    "verrekening process* clear* due statement effective complet* finished ערך валют*"
)
_BALANCE = _any(
    "balance* bal *saldo* solde sold *kontostand egyenleg* zůstatek zostatok остаток залишок "
    "баланс салдо bakiye υπόλοιπο stanje likutis atlikums jääk số_dư baki *رصيد *יתרה 残高 余额 "
    "餘額 結餘 잔액 คงเหลือ staða disponible behållning"
)
_DEBIT = _any(
    "debit* debet* débito* dr withdraw* out outflow* outgoing* spent expense* soll ausgang "
    "ausgänge ausgabe* belastung* lastschrift af uit cargo* debe retiro* gasto* egreso* uscit* "
    "addebit* dare saída* uttag ut ud hævet obciążeni* wypłat* terhelés kiadás výdaj* расход* "
    "дебет списани* витрат* borç χρέωση isplata duguje breme ghi_nợ keluar مدين חובה 出金 支払 "
    "引出 支出 借方 提款 출금 찾으신 ถอน charges retrait* sortie* dépense* paid_out"
)
_CREDIT = _any(
    "credit* kredit* crédito* cr deposit* money_in paid_in amount_in inflow* incoming* received "
    "income haben eingang eingänge einnahme* gutschrift* bij abono* haber ingreso* entrat* "
    "accredit* avere entrada* insättning* inn innskudd ind indsat uznani* wpłat* jóváírás bevétel "
    "příjem príjem приход* кредит поступлени* зачислени* alacak πίστωση uplata potražuje dobro "
    "ghi_có masuk دائن זכות 入金 預入 預り 預かり 收入 存入 "
    "贷方 存款 입금 맡기신 ฝาก dépôt* entrée* recette* "
    "lodgement* receipts"
)
_NO_CREDIT = re.compile(r"credit card| in (?:[a-z]{3}$|.*currency)")  # "Amount in EUR"
_AMOUNT = _any(
    "*amount* amt *betrag *bedrag montant* importe* importo monto montante valor quantia *belopp "
    "*beløp *beløb määrä summa suma sumă sum kwota částka čiastka objem *összeg* сумма сума "
    "износ iznos znesek tutar* miktar ποσό số_tiền jumlah mutasi nominal *مبلغ סכום 金額 金额 "
    "금액 จำนวนเงิน upphæð umsatz net netto gross brutto value trnamt cantidad"
)
_FOREIGN = _any(
    "orig* foreign fremd* ursprüng* oorspr* local fx source estera étrang* extranjer* utländsk* "
    "původní eredeti oryginaln* 現地 外貨 原币"
)
_CURRENCY = _any(
    "currenc* ccy curr cur *währung *waehrung "
    "munt* muntsoort devise moneda moeda divisa valuta* valuutta "
    "waluta měna deviza* pénznem валюта döviz para_birimi νόμισμα 通貨 币种 幣別 통화 מטבע *عملة"
)
_RATE = _any("rate *kurs koers taux cambio kurz árfolyam курс limit points vat tax レート")
_FEE = _any("fee fees gebühr* kosten frais comisión commission* комисси* prowizja 手数料")
_ACCOUNT = _any(
    "account* acct iban *konto* *rekening* compte cuenta conto conta *számla* účet účtu rachun* "
    "счет* tili* hesap card_no card_number kredietkaart 口座 账号"
)
_OTHERS = _any(
    "counter* gegen* tegen* partner* beneficia* payee recipient empfänger* begünstig* proti* "
    "zahlungsbeteilig* contre* contro* mottag* mottak* modtag* odbiorc* nadawc* kontrahent* saaja* "
    "ellen* to til from fra получател* 对方"
)
_PAYEE = _any(
    "payee merchant* name naam nom nombre nome navn namn neve nazwa název beneficia* recipient "
    "counterpart* counter_party *empfänger* *empfaenger* begünstig* "
    "beguenstig* auftraggeber händler handelaar comercio "
    "commerçant estabelecimento esercente tegenpartij mottagare mottaker modtager saaja* odbiorca "
    "kontrahent получатель контрагент saņēmējs gavėjas 店名 利用先 商户 交易对方 가맹점 בית_העסק"
)
_TEXT = _any(
    "descri* desc narrat* detail* particulars memo* remark* note notes text *text *tekst* title "
    "*zweck beschreibung omschrijving* mededeling* toelichting libell* intitulé communication "
    "nature concepto* detalle* movimiento glosa histórico lançamento causale dettagli beskriv* "
    "forklaring meddelande rubrik specifikation selitys selite viesti opis* tytuł* popis* zpráva "
    "poznámka közlemény leírás megjegyzés részletek описание опис назначение призначення основание "
    "açıklama περιγραφή αιτιολογία detalii namen selgitus paskirtis skýring nội_dung diễn_giải "
    "informācija information informacja "
    "keterangan uraian *بيان *وصف תיאור פרטים 摘要 内容 "
    "备注 備註 说明 적요 내용 รายการ purpose message"
)
_TYPE = _any(
    "*type typ tipo* *típus* *art transaction transaktion* transactie opération operación "
    "operazione vorgang mutatiesoort *tyyppi тип 区分 구분"
)
_CATEGORY = _any("categor* kategor* catégorie категори* 分类 카테고리")
_REFERENCE = _any("ref* *referen* id volgnr fitid time uhrzeit hora heure")
_STATUS = _any("status state statut estado stato статус állapot")
_HOLDER = _any("holder* *houder *inhaber* member titul* bank bic blz *leitzahl sort code")
_GOODS = _any(
    "quantity qty unit units price sku product* item items invoice* order orders customer* "
    "employee* hours shares ticker menge anzahl preis artikel quantité prix precio producto"
)

OUT = frozenset(
    bare(
        "d dr db dbit debit debet débito debito s soll af out outflow outgoing withdrawal expense "
        "cargo debe dare addebito uscita saída belastung ausgang terhelés kiadás obciążenie borç "
        "дебет расход списание 支出 出金 借 출금 - −"
    ).split()
)
IN = frozenset(
    bare(
        "c cr k crdt credit kredit crédito h haben bij in inflow incoming deposit income abono "
        "haber avere accredito entrata entrada gutschrift eingang jóváírás bevétel uznanie alacak "
        "кредит приход пополнение 收入 入金 贷 입금 +"
    ).split()
)
PENDING = _any(
    "pending authorised authorized uncleared unposted processing hold vorgemerkt offen *reserv* "
    "scheduled "
    "en_attente pendiente pendente in_attesa in_behandeling oczekując* blokada függő* в_обработке"
)
VOID = _any(
    "declined reverted failed cancelled canceled denied rejected void voided storniert abgelehnt "
    "annulé* refusé* rechazad* cancelad* annullat* отклонен* отменен* expired"
)
TOTAL = _any("total* subtotal* summe* gesamt* totaal totalt summa sum итого всего 合計 合计 합계")
# Said of a row that states the balance, and is no transaction. "Balance transfer" is one.
_STATED = re.compile(
    bare(
        "(?:(?:opening|closing|beginning|starting|ending|previous|final|initial|end|start|ancien|"
        "nouveau|alter|neuer|ingående|utgående|nyitó|záró|počáteční|konečný|sākuma|beigu|входящий|"
        "исходящий) )?(?:balance|(?:anfangs|end|schluss|eröffnungs|begin|eind|tages|alg|lõpp|alku|"
        "loppu)?saldo|solde|kontostand|egyenleg|zůstatek|atlikums|likutis|остаток)(?: (?:brought|"
        "carried|forward|b f|c f|as|of|at|on|anterior|inicial|final|iniziale|finale|initial|"
        "contabile|do|dia|au|am|per|vom|précédent|początkowe|końcowe|pradžiai|pabaigai|[0-9]+))*|"
        "(?:brought|carried) forward|(?:前月)?繰越|turnover|apgrozījums|apyvarta|käive"
    )
)
# A quick test of raw text, which nearly all rows fail.
MAY_STATE_BALANCE = re.compile(
    "bal|sald|solde|stand|forward|egyenl|statek|atlik|likut|остаток|繰越|turnov|apgroz|apyv|käive"
)
SPENDING = _any(
    "purchase* pos atm withdrawal* card_payment direct_debit kartenzahlung lastschrift compra* "
    "achat* prélèvement restaurant* supermarket* grocer* coffee cafe"
)
EARNING = _any(
    "salary payroll wages deposit refund* interest_paid interest_earned dividend* gehalt lohn "
    "gutschrift salaire salaris nómina salário stipendio lön зарплата thank_you payment_received "
    "pagamento_recebido"
)
# Said of paying a card off. With a minus it is money in, where that of an account is money out.
REPAYING = _any("payment pymt autopay paiement pago pagamento zahlung betaling inbetalning")
THANKS = _any("thank_you thanks received recebido recibido reçu merci gracias dank* erhalten")


def states_balance(text: str) -> bool:
    return len(text) < 60 and _STATED.fullmatch(fold(text)) is not None


def direction(cell: str) -> int:
    """-1 if the cell says that money went out, 1 if it came in, and otherwise 0."""
    word = bare(cell).strip(". ")
    return (word in IN) - (word in OUT)


def spaced(header: str) -> str:
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))


@functools.lru_cache(maxsize=4096)
def role_of(header: str) -> Role:
    """What a column of this name should hold. Its cells have the last word."""
    name = spaced(header) if len(header) <= 80 else ""
    out = _DEBIT.search(name)
    into = _CREDIT.search(_NO_CREDIT.sub("", name)) or re.search(r"(?:^|\bout )in\b", name)
    account, foreign = _ACCOUNT.search(name), _FOREIGN.search(name)
    amount, text = _AMOUNT.search(name), _TEXT.search(name)
    account = None if re.match("ut fra |inn pa ", name) else account  # "out of the account"
    party = re.search(r"(?:credit|debit)(?:or|eur)", name)
    rules: tuple[tuple[object, Role], ...] = (
        (_BALANCE.search(name), "balance"),
        (_DATE.search(name), "later date" if _LATER.search(name) else "date"),
        (_RATE.search(name), "other"),
        (_FEE.search(name), "fee"),
        (amount and foreign, "original"),
        (out and into and not party, "direction"),
        (out and not (party or account or text), "debit"),
        (into and not (party or account or text), "credit"),
        (amount, "amount"),
        (_CURRENCY.search(name), "original currency" if foreign else "currency"),
        (_CATEGORY.search(name), "category"),
        (_STATUS.search(name), "status"),
        (text, "text"),
        (account and _OTHERS.search(name), "other account"),
        (_HOLDER.search(name), "other"),
        (_GOODS.search(name), "goods"),
        (account, "other" if _PAYEE.search(name) or _TYPE.search(name) else "account"),
        (_REFERENCE.search(name), "reference"),
        (_PAYEE.search(name), "payee"),
        (_TYPE.search(name), "type"),
    )
    return next((role for holds, role in rules if holds), "")
