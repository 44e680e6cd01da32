"""The words that shops put around prices and stock, and in the names of their elements.

All patterns are for lower-case text. A phrase is a regular expression, and commas part them.
"""

import re


def _phrases(spaced: str, unspaced: str = "") -> re.Pattern[str]:
    """`spaced` phrases must start a word. `unspaced` is for signs and scripts without spaces."""
    words, others = (re.split(r",\s+", " ".join(text.split())) for text in (spaced, unspaced))
    return re.compile("|".join([rf"\b(?:{'|'.join(words)})", *filter(None, others)]))


FORMER = _phrases(
    r"""was\b, rrp, msrp, srp\b, m\.?r\.?p, list price, retail, orig, reg(?:ular)?\b, compare,
    previous, old price, recommended, suggested, unverb,
    before, uvp, statt, vorher, bisher, ursprünglich, ehem, au lieu de, ancien prix,
    prix (?:conseillé|initial|public), avant, antes, anterior, pvpr?\b, de:, listino, anziché,
    invece di, consigliato, adviesprijs, van\W*$, före\b, ord\., før, veil\., norm, původn, pôvodn,
    běžná, bežná, poprzedni, najniższa, lowest price in, regularna, katalogowa, vechi, prp,
    eredeti, eski, piyasa, старая, стара, было, redna, giá (?:gốc|niêm yết)""",
    "定価, 参考価格, 通常価格, 希望小売, 原价, 原價, 市场价, 정가, 소비자가",
)
OTHER_BEFORE = _phrases(
    r"""sav(?:e|ing), discount(?!ed| price), coupon, voucher, cashback, shipping, delivery,
    postage, orders?\b(?! now),
    over\b, above, spend, under\b, up to, fee\b, deposit, warranty, protection, subtotal, earn,
    estimate, worth, payments? of, instal+ments?, emi\b, spar(?:e|en)?\b,
    ersparnis, rabat, versand, lieferung, gutschein, grundpreis, pfand, économi, economi, remise,
    livraison, frais, dont\b, éco-?part, ahorr, descuento, env[ií]o, cuotas?, frete, portes, poup,
    desconto, parcelas?, entrega, risparmi, sconto, spedizione, rate da, bespaar, korting,
    verzend, frakt, fragt, toimitus, säästä, oszczędz, dostaw, wysyłk, rat[ay]\b, ušetří, sleva,
    zľava, doprav, splátk, livrare, szállítás, kargo, taksit, indirim, garan[tz]i, скидк, эконом,
    выгода, доставк, кредит, рассрочк, знижк, piegāde, pristatym, poštnin, dostav, έκπτωση,
    μεταφορικά, tiết kiệm, ongkir, \d+ ?x(?: de| of)?\s*$""",
    r"""送料, 配送, 运费, 運費, 优惠券, 배송, 적립, توفير, الشحن,
    (?<!\w\s)(?<!\d)[-−–+]$, (?<!\d)\+\s$, ^[-−]\s$""",
)
THRESHOLD = re.compile(
    r"(?:free|grat[iuí]|offert|kostenlos|frei\b|\bfri\b|darmow|za?darm|ingyen|ilmai"
    r"|бесплатн|безкоштовн|безплатн|δωρεάν|bezmaksas|nemokam|tasuta|brezplačn|besplatn)"
    r".*\b(?:from|ab|dès|de|des?de|da|oltre|vanaf|boven|från|fra|[öo]ver|yli|od|nad|powyżej|la|от"
    r"|από|των|від|над|no|nuo|alates|iznad)\s*$"
)
RATE_AFTER = _phrases(
    r"""off\b, or more, value\b, points, бонус, балл, [mb]illion, la(?:kh|c)s?\b, crore,
    (?:a|per|par|pro|al|por|im) (?:month|week|mois|monat|m[eê]s),
    monthly, p/?m\b, mtl, monatl, mensu, de (?:réduction|remise|descuento|desconto|frais|envío),
    d'achat, d'éco, di sconto, miesi, měsíč, mesač, в месяц, x ?\d+\b, in total""",
    r"""/\s?(?:mo\b|month|mois|monat|m[eê]s|мес|maand|mån|md|wk|week|kk|m[ěēė][sn]|mies|hó|ay\b|月),
    ^万, ^相当, ^以上, ^引, ^割引, ^이상""",
)
OTHER_AFTER = _phrases(
    """discount, cashback, shipping, delivery, postage, saved, coupon, voucher, credit, gift, rabat,
    gespart, versand, gutschein, korting"""
)
RESTRICTED = _phrases(
    r"""(?<!non-)(?<!non )member, [ck]lub, loyalty, subscri, with (?:\w+ )?(?:card|code|coupon),
    buy \d, used\b, refurb, trade.in, mitglied, gebraucht, adhérent, occasion, socio, medlem,
    по карте, с картой, total, approx, starting (?:bid|price)""",
    "会員, 会员, 中古",
)
PER_MEASURE = re.compile(
    r"\s?(?:/|per|pro|je|le|par|por|al|za|за)\s?(?:\d+\s?)?"
    r"(?:k?g|kilo|m?l|lit(?:er|re|ro)|lb|oz|fl|ounce|count|кг|л)\b"
)
MEASURE_EQUALS = re.compile(r"\d\s?(?:k?g|m?l|liter|m)\s?[=:]\s?$")
WITHOUT_TAX = _phrases(
    r"""exc?l?\.? (?:vat|tax|gst|btw|moms), excluding, without (?:vat|tax), netto, ht\b,
    (?:exkl|zzgl|ohne)\.? (?:\d+ ?% )?(?:mwst|ust|moms), s[ie][nm] iva, iva esclusa, bez dph,
    brez ddv, bez p[dv][vn], be pvm, fără tva, без (?:ндс|пдв|ддс), alv 0, nettó, χωρίς φπα""",
    r"\+\s?(?:vat|iva|kdv|tva|áfa), 税抜, 税別",
)
FORMER_AFTER = re.compile(r"(?:rrp|msrp|uvp|list price)\W*$")
REDUCED = _phrases(
    r"""now(?: only)?, (?:sale|special|our|your|offer|deal|discounted|online|promo\w*) price, deal,
    jetzt, nur, (?:sonder|aktions|angebots|unser )preis, ahora, por, voor, nu, prix (?:promo|soldé),
    prezzo scontato, cena promocyjna, akční cena, indirimli fiyat""",
    "特価, セール価格, 促销价, 할인가",
)
DISCOUNTED = _phrases(
    r"""(?:with|after) discount, nach rabatt, après remise, con (?:descuento|sconto), com desconto,
    met korting, po (?:slevě|zľave), со скидкой, зі знижкою"""
)
ON_REQUEST = _phrases(
    r"""(?:call|ask|contact us|log ?in|sign in) (?:for|to see|to view) (?:a |our )?pric,
    p\.?o\.?a\b, price in (?:cart|basket),
    price (?:up)?on (?:request|application), preis auf anfrage, prix sur demande, consultar precio,
    precio a consultar, preço sob consulta, prezzo su richiesta, prijs op aanvraag, cena na dotaz,
    zapytaj o cenę, цена по запросу"""
)
CURRENT = _phrases(
    r"""price, now\b, only\b, sale\b, current bid, preis, jetzt, nur\b, prix, precio, ahora, preço,
    por\b, prezzo, prijs, pris, hinta, hind\b, [ck]ena, cijena, kaina, pre[țţt]\b, ár\b, fiyat,
    цена, ціна, τιμή, harga, giá""",
    "価格, 价格, 售价, 售價, 판매가, السعر, מחיר, ราคา, قیمت",
)
WITH_TAX = _phrases(
    r"""in[ck]l?\.?\s?(?:\d+ ?% )?(?:vat|tax|gst|btw|m[ow]|ust), (?:vat|tax|iva) incl, ttc\b,
    brutto, s dph, z ddv, con iva, cu tva, kdv dahil, с ндс""",
    "税込",
)
BUY = _phrases(
    r"""add to (?:my |shopping )?(?:cart|bag|basket|trolley|order), buy(?: it)?(?: now| online)?$,
    order now, pre-?order, place bid, in den (?:warenkorb|einkaufswagen), zum warenkorb hinzu,
    (?:jetzt |sofort.)?kaufen$, ajouter au panier, j'achète, acheter, comprar, compra (?:ora|ya),
    (?:añadir|agregar|adicionar) (?:al?|ao|à) , aggiungi al carrello, acquista, bestel(?:len)?$,
    in (?:mijn |de |het )?winkel(?:wagen|mand), toevoegen aan winkel, lägg (?:i|till i) , köp$,
    l[æe]gg? i (?:\w*kurv|handle), kjøp$, køb$, lisää ostoskoriin, lisa (?:ostu)?korvi, kup teraz,
    do koszyka, do košík[ua], koupit, kúpiť, kosárba, adaug[aă] [iî]n co[sșş], cumpără,
    sepete ekle, satın al, [vu] košaric[ou], u korpu, naroči$, (?:ielikt groz|pievienot groz),
    į krepšelį, pirkt, в корзину, купить$, купити$, [ду][о]? кошик, в количка, купи$, στο καλάθι,
    thêm vào giỏ, mua ngay, beli sekarang, (?:tambah ke|masukkan) keranjang""",
    """カートに(?:入れる|追加), かごに(?:入れる|追加), 購入する, 加入购物车, 加入購物車, 立即购买,
    立即購買, 장바구니 담기, 구매하기, (?:أضف|إضافة) (?:إلى|الى) , הוס(?:ף|פה) לסל, ใส่ตะกร้า,
    افزودن به سبد""",
)
SOLD_OUT = _phrases(
    r"""out.of.stock, sold.?out, (?<!not )(?<![\d+k] )sold$,
    no longer (?:available|in stock|for sale), no stock,
    not (?:currently )?(?:in stock|available$), (?:currently|temporarily|is) (?:un|not )available,
    unavailable$, discontinued, (?:listing|auction|ad) (?:has )?(?:ended|expired), ausverkauft,
    (?:notify|e-?mail) me when (?:\w+ )*(?:available|in stock), vergriffen,
    nicht (?:mehr )?(?:verfügbar|lieferbar|auf lager|vorrätig), rupture, épuisé, indisponible,
    (?:plus|non|pas) (?:disponible|en stock), agotad, sin (?:stock|existencias), fuera de stock,
    no (?:está )?disponible, esgotad, indisponível, sem (?:estoque|stock), fora de (?:estoq|stock),
    não (?:está )?disponível, esaurit, non (?:è )?(?:più )?disponibile, uitverkocht,
    niet (?:meer )?(?:op voorraad|leverbaar|beschikbaar), slutsåld, slut i lager, ej i lager,
    tillfälligt slut, u[dt]solgt, ikke på lager, loppuunmyyty, ei (?:varastossa|saatavilla),
    läbi müüdud, niedostępn, wyprzedan, brak (?:w magazynie|na stanie|towaru), vyprodán, vypredan,
    nen[íi] (?:skladem|na sklad), nie je (?:na sklade|skladom), nedostupn, elfogyott,
    nincs (?:készleten|raktáron), nem (?:elérhető|rendelhető), stoc epuizat, indisponibil,
    tükendi, stokta yok, ni na zalogi, ra[sz]prodan, nema na (?:stanju|zalihi), nav (?:pieej|noli),
    izpārdot, išparduot, не[т]? в наличии, нет на складе, распродан, закончил, снят с прод,
    нема[є]? в наявності, изчерпан, не е наличен, εξαντλ, μη διαθέσιμο, hết hàng, stok habis""",
    """在庫切れ, 在庫なし, 売り切れ, 品切れ, 完売, 販売終了, 缺货, 缺貨, 售罄, 售完, 无货, 已下架,
    품절, غير متوفر, نفدت? , אזל, สินค้าหมด, ناموجود""",
)
IN_STOCK = _phrases(
    r"""in.stock, available(?: now| online)?$, only \d+ left, ready to ship, auf lager, lieferbar,
    vorrätig, verfügbar, en stock, disponib(?:le|ile|il)\b, en existencia, em (?:estoque|stock),
    disponível, disponibilità immediata, op voorraad, i lager, på lager, varastossa, laos\b,
    dostępny, w magazynie, sklad[eo]m, na sklad[eě], raktáron, készleten, [iî]n stoc\b, stokta,
    na zalogi, dobavljivo, na stanju, ir noliktavā, sandėlyje, в наличии, в наявності,
    в наличност, διαθέσιμο, còn hàng, stok tersedia""",
    "在庫あり, 有货, 现货, 現貨, 재고 있음, متوفر, במלאי, มีสินค้า",
)
CONDITIONAL = _phrases(
    r"""if\b, almost, nearly, before, until, in.stores?\b, sizes?\b, colou?rs?\b, pick.?up, wenn,
    falls, fast\b, filiale, größe, presque, bientôt, magasin, taille, casi, tienda, talla, quase,
    loja, tamanho, quasi, negozio, taglia, bijna, winkel\b, butik, myymäl, sklepie, pr[oe]d[ea]jn,
    магазин""",
    r"\?",
)
OTHER_PRODUCTS = _phrases(
    r"""related, similar, you (?:may|might), recommended, customers, people also, recently viewed,
    bought together, accessories, more from, complete the look, ähnliche, zubehör, kunden kauften,
    könnten? (?:ihnen|dir|sie|dich), zuletzt, similaires, aimerez, accessoires, relacionad,
    también te, accesorios, correlati, simili\b, gerelateerd, liknande, relatere?[ad], podobn,
    polecane, souvisej, súvisiac, hasonló, benzer, похожие, с этим товаром, схожі, σχετικά""",
    "関連商品, おすすめ, 相关商品, 猜你喜欢",
)
PRICE_LABEL = re.compile(
    r"\b(?:price|preis|prix|precio|preço|prezzo|prijs|pris|hinta|cena|цена|fiyat)\s?:\s?$"
)

# In the class and id of elements.
NAMED_PRICE = re.compile(
    r"price|preis|prix|preci?o(?![a-z])|prezz|prijs|(?<![a-z])(?:pris|cena|pret|prc)|fiyat|hinta"
    r"|(?<![a-z])(?:cost|money)(?![a-z])"
)
NAMED_FORMER = re.compile(
    r"(?<![a-z])(?:old|was(?![a-z])|rrp|uvp|mrp|prev(?!iew)|before|orig|base-?price|list.?price)"
    r"|strike|line-?through|crossed|compare.?(?:at|price)|msrp|price.{0,2}(?:old|was|compare)"
    r"|barr[eé]|tachado|streich|retail.?price|market.?price"
)
NAMED_USUAL = re.compile(r"regular|normal|standard|full")
NAMED_CURRENT = re.compile(
    r"(?<![a-z])(?:final|current|special|sale|selling|now|new|our|actual|offer|main|promo)"
)
NAMED_OTHER = re.compile(
    r"sav(?:e|ing)|(?<![a-z])(?<!free.)ship|delivery|instal+ment|financ|month|per.?unit|unit.?price|price.?unit"
    r"|warranty|coupon|loyalty|reward|points|parcel|cuota|eco.?tax"
)
NAMED_UNTAXED = re.compile(r"excl(?!usive)|(?<![a-z])(?:ex.?(?:vat|tax)|netto)|price.tax(?!.?inc)")
NAMED_ELSEWHERE = re.compile(
    r"relat(?:ed|iona)|recomm?end|similar|up.?sell|cross.?sell|accessor|also.?(?:like|bought)"
    r"|recent|viewed|suggest|best.?sell|together|sponsor|mini.?(?:cart|basket|bag)|cart.?drawer"
    r"|breadcrumb|cookie|newsletter|mega.?menu|navbar"
    r"|(?:^|\s)(?:(?:site|page|main|global|top)[-_]?)?(?:footer|menu|navigation)(?:\s|$)"
)
NAMED_STATE = re.compile(r"(?<![a-z])(?:has|no|with|without)[-_]\S+")
NAMED_CENTS = re.compile(r"(?<!per)cent(?!er|r)|decimal|fraction|penny|pence|minor|sup")
NAMED_TITLE = re.compile(r"(?:product|item|prod|pdp|listing).{0,9}(?:name|title)")
NAMED_BUY = re.compile(
    r"add.?(?:to|2)?.?(?:cart|bag|basket)|buy.?(?:now|button|btn)|(?:btn|button).?buy"
)
NAMED_STOCK = re.compile(r"stock|availab|sold|inventory")
NAMED_PARTICULAR = re.compile(r"swatch|(?<![a-z])sizes?(?![a-z])|variant|variation|option|pick.?up")
