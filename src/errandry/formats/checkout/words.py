"""The words of an order's summary, in the languages and the notation of `controls.words`."""

from errandry.formats.controls.phrases import Phrases

TOTAL = Phrases(
    """total[e]?, (?:amount|balance|payment) (?:due|payable), to pay,
    you(?:'ll| will)? (?:pay|be charged), due (?:now|today), gesamt(?:summe|betrag|preis|kosten)?,
    (?:end|bestell|rechnungs)?summe, (?:end|rechnungs|zahl)betrag, endpreis, insgesamt,
    zu zahlen(?:der)?, à (?:payer|régler), a pagar, da pagare, totaal(?:bedrag|prijs)?, te betalen,
    razem, suma, łącznie, do zapłaty, итого, всего, к оплате,
    (?:общая|итоговая) (?:сумма|стоимость), 合[计計], [总總][计計额額价價], [应應实實]付, 総額,
    請求, 支払い?金?額"""
)
# What else the label of a total may say. Anything more, and it is a product or another sum.
BESIDE_TOTAL = Phrases(
    """(?:in[ck]l~[.]?|for|with|after|by|für|pour|avec|para|con|com|voor|met|za|z|с|за) .*,
    (?:iva|tva|vat|tax~) in[ck]l~, of, stay, grand, order, your, the, final, estimated, trip,
    booking, cart, basket, price, amount, cost, charged?, due, payable, payment, now, today, is, to,
    be, paid, in, betrag, brutto, ihre?, der, bestellung, montant, prix, net, ttc, général, de, la,
    votre, commande, importe, precio, del, pedido, compra, importo, prezzo, ordine, dell,
    complessivo, valor, do, da, geral, encomenda, bedrag, nog, kwota, zamówienia, сумма, заказа,
    [订訂][单單], 金?[额額], 款, 含税, 税込み?, ご?注文, [ごお]"""
)
PARTIAL = Phrases(
    """sub.?tota~, (?:items?|products?|merchandise|line) total, total (?:items|products), before,
    excl~, ex vat, sav(?:e|ed|ings?), discounts?, coupon, promo~, tax(?:es)?,
    vat, gst, points, zwischensumme, (?:gesamt)?netto~, mwst, ust, ersparnis, rabat~, sous.total,
    ht, tva, remise, réduction, économ~, iva, descuento, ahorr~, impuestos?, parziale, sconto,
    risparmi~, desconto, btw, korting, częściowa, podatek, подытог, скидк~, ндс, товар(?:ы|ов),
    小[计計], [优優]惠, 折扣, 商品(?:の)?(?:合[计計]|[总總]), 消費税, 割引, 税[费额抜]"""
)
RATE = Phrases(
    r"""(?:per|a|pro|par|al|por|im|в) (?:month|week|night|person|monat|mois|mes|mese|maand|месяц),
    (?<=/) ?(?:mo|month|monat|mois|mes|mese|maand|mies|мес), monthly, monatlich, mtl, mensu~,
    mensil~, miesięcznie, instal+ments?, payments of, raten, cuotas, parcelas, rate da, /月, 每月,
    月々, 分期"""
)
SHIPPING = Phrases(
    """shipping, delivery, postage, versand~, liefer(?:ung|kosten), livraison, frais de port,
    expédition, envío, entrega, spedizione, consegna, frete, portes, verzend~, bezorg~, dostaw~,
    wysyłk~, доставк~, [运運][费費], 配送, 送料"""
)
FREE = Phrases(
    r"""free, included, (?<![\d.,])0[.,]00, (?:versand)?kostenlos~, (?:versand)?kostenfrei~, gratis,
    gratuit~, offerte?s?, darmow~, bezpłatn~, бесплатн~, 免[运運费費], 包邮, 無料"""
)
RETURNS = Phrases(
    r"""returns, returnable, return (?:policy|within|it|any|for|by|window), (?:days?|free) return,
    be returned, refund~, money.back, cancell?ations?,
    cancel… (?:until|up to|within|before|any ?time), final sale, rückgabe~, rücksendung~, widerruf~,
    storn~, retours, retour (?:gratuit|sous|offert), rembours~, annulation, rétractation, devoluci~,
    reembols~, cancelación, res[oi], rimbors~, cancellazione, recesso, devoluç~, cancelamento,
    retourn~, bedenktijd, annuler(?:en|ing), zwrot~, anulowani~, возврат~, отмена, 退[货貨款换],
    取消政策, 免费取消, 返品, 返金, キャンセル[料無ポ不]"""
)
# What changes by itself while the order stays the same.
FLEETING = Phrases(
    r"""\d+[^ ]*… (?:left|remaining), (?:ends?|expires?|order) (?:with)?in(?= \d| the next),
    (?:reserved|held|holding… |hold… ?|locked) for(?= \d+:\d\d| \d+ (?:min|sec)), time left,
    (?:in|within|ends|expires|valid) \d+:\d\d(?! ?[ap]m)(?<!check.in \d\d:\d\d),
    (?:people|others|shoppers) (?:are|have|viewed|bought), in \d+ carts, \d+:\d\d:\d\d, noch \d+,
    endet in, innerhalb(?: von)? \d+ (?:std|stunden|min~), reserviert für, plus que \d+,
    expire dans, il reste, quedan?, (?:termina|expira|caduca) en, scade tra, rimast[ei], restam,
    (?:termina|expira) em, nog \d+, pozostał~, zostało, осталось, [仅还]剩, 剩[余餘], 倒计时, 残り,
    あと\d"""
)
SOLD_BY = Phrases(
    """^(?:(?:ships from|shipped) and )?sold by, ^(?:seller|merchant)(?=:),
    ^verkauf(?:t von| durch), ^vendu par, ^vendido por, ^venduto da, ^verkocht door, ^sprzedawca,
    ^продавец, ^[卖賣]家, ^販売元"""
)
PAST_ORDERS = Phrases(
    """(?:(?:view|see|my|your|past|all|manage|returns (?:&|and)) )*(?:orders|bookings|purchases),
    (?:my|your) (?:trips|reservations|tickets), (?:order|purchase|booking) history,
    (?:meine |ihre )?(?:bestellungen|buchungen), bestell(?:verlauf|historie),
    (?:mes |vos |historique des )?(?:commandes|réservations),
    (?:mis |tus |meus |minhas |as minhas |historial de )?(?:pedidos|reservas|encomendas),
    (?:i miei |le mie )?(?:ordini|prenotazioni), (?:mijn )?(?:bestellingen|boekingen),
    (?:moje |twoje )?(?:zamówienia|rezerwacje), historia zamówień, (?:мои )?(?:заказы|бронирования),
    история заказов, 我的(?:[订訂][单單]|预订), ご?(?:注文|購入|予約)履歴"""
)
# What a title or a link says that is no merchant's name.
GENERIC = Phrases(
    """(?:secure )?check ?out, payment, pay, (?:your |shopping )*(?:cart|basket|bag|order|booking),
    (?:review|confirm)…, order (?:summary|review), home ?(?:page)?, logo, (?:back|go|return) to…,
    continue shopping, shop, kasse, warenkorb, zahlung, startseite, paiement, panier, commande,
    accueil, pago, carrito, inicio, finalizar compra, pagamento, carrello, cassa, carrinho,
    afrekenen, kasa, koszyk, płatność, strona główna, оформление заказа, оплата, корзина, главная,
    结算, 首页, 确认订单, ご?注文(?:内容の)?確認, ホーム"""
)
