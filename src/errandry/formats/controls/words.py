"""What buttons say.

Each list goes: English, German, French, Spanish, Italian, Portuguese, Dutch, Polish, Russian,
Chinese, Japanese. A word that two languages share stands once.
"""

from errandry.formats.controls.phrases import Phrases

PLACES_ORDER = Phrases(
    r"""(?:place|submit|confirm|complete|finish|send)(?: my| your| the)? (?:order|purchase),
    (?:submit|confirm|complete|send)(?: my| your| the)? payment(?! method| details),
    (?:and|&) (?:pay|buy), obligation to pay, (?:zahlungs|kosten)pflichtig, und (?:be)?zahlen,
    (?:bestellung|kauf|zahlung) (?:abschicken|absenden|abschliessen|aufgeben|bestätigen), et payer,
    (?:confirmer|valider) (?:le|mon) paiement, confirmer (?:la |ma |l'|mon )(?:commande|achat),
    obligation de paiement, [ye] pagar,
    (?:realizar|confirmar)(?: el| la| mi| o| a)? (?:pedido|compra|pago|pagamento|encomenda), e paga,
    (?:conferma|invia|effettua) (?:l'|il )?(?:ordine|acquisto|pagamento), en betalen,
    bestelling (?:plaatsen|bevestigen), (?:plaats|bevestig) (?:je )?bestelling, i (?:za)?pła[cć]~,
    obowiązkiem zapłaty, (?:potwierdz~|złóż|składam) (?:zamówienie|zakup|płatność), и оплатить,
    подтвер~ (?:заказ|оплату|покупку), 提交[订訂][单單], [确確][认認](?:[订訂][单單]|支付|付款),
    并支付, (?:注文|購入|支払い?)を?確定"""
)
PAYS = Phrases(
    """^(?:yes )?pay(?! (?:later|attention|monthly|yearly|annually)), pay now, (?:1|one).click,
    (?:apple|google|shop|amazon) ?pay, ^paypal$, ^donate, ^transfer(?! (?!now|money|funds)[a-z]),
    send (?:money|funds), (?:make|authori[sz]e)(?: a| the)? (?:payment|transfer|donation),
    confirm (?:transfer|donation), ^top up, (?<!zum )(?:be)?zahlen$, spenden, überweisen, ^payer,
    faire un don, (?:effectuer|valider) le virement, ^pagar, ^donar, ^transferir, ^paga, ^dona,
    invia bonifico, ^doar, (?<!naar )betalen, ^betaal, doneer, doneren, overmaken, zapła(?:ć|cę),
    ^płać, ^płacę$, wpłać, (?:wyślij|wykonaj) przelew, (?:о|за)платить, пожертвовать, ^перевести,
    立即(?:支付|付款), ^(?:支付|付款)(?!方|宝), 捐[款赠], [转轉][账帳], 支払う, 決済する, 寄付する,
    送金, 振り?込む"""
)
# On an expander, these head one way to pay among several.
METHODS = Phrases(
    "paypal, (?:apple|google|shop|amazon) ?pay, by, with, in, mit, per, par, avec, con, com, met"
)
# These pay, unless the page's own markup says that they fill a cart.
BUYS = Phrases(
    """^buy, ^purchase(?! history), kaufen$, sofortkauf~, achet~ maintenant, achat immédiat,
    compr~ (?:ahora|ya|agora|já|ora|subito), acquista (?:ora|subito), (?:nu|direct) kopen, koop nu,
    kup teraz, ^kupuję, ^zamawiam, купить сейчас, в (?:1|один) клик, 立即[购購][买買],
    今すぐ(?:買う|購入), 購入する, 注文する"""
)
# Shops put these on the way to the till as often as at it.
ORDERS = Phrases(
    """^order(?: now)?$, bestellen, ^acheter, ^commander, j'achète, je commande,
    (?:passer|valider|finaliser) (?:la |ma )?commande, ^comprar?, ^acquista, ^ordina$,
    (?:finalizar|tramitar|fechar|hacer|concluir)(?: el| la| o| a)? (?:compra|pedido|encomenda),
    (?:concludi|completa) (?:l')?(?:ordine|acquisto), kopen, ^koop, ^bestel, afrekenen, ^kup,
    ^zamów, купить, заказать, оформить(?: заказ)?, [购購][买買], 下[单單], ^購入$"""
)
BOOKS = Phrases(
    """^book, ^reserve, ^rent, ^order, buchen, reservieren, réserver, reservar, prenota, boeken,
    ^boek, reserveren, (?:za)?rezerwuj~, забронировать, [预預][订訂], 予約する"""
)
FILLS_CART = Phrases(
    r"""add(?:ed)?(?: .{1,90})? to(?: my| your)?(?: shopping)? (?:cart|bag|basket|trolley|order),
    in den (?:warenkorb|einkaufswagen), zum warenkorb, (?:au|dans (?:le|mon)) panier,
    (?:al|a la|a mi) (?:carrito|carro|cesta|bolsa), (?:al|nel) carrello,
    (?:ao|no|à|na) (?:carrinho|cesto|sacola), (?:in|aan)(?: de| het| mijn)? winkel(?:wagen|mand)~,
    do koszyka, в корзину, 加入[购購]物[车車袋], (?:カート|かご|カゴ|バッグ)[にへ](?:入れる|追加)"""
)
# Steps whose words would otherwise sound final.
ONLY_STEPS = Phrases(
    r"""(?:continue|proceed|go|next|back|return):? to(?: secure)? (?:pay~|check ?out|confirmation),
    ^review(?: (?:and|&) (?:pay|confirm|submit)| (?:my |your )?order)$, ^save (?:as |a )*draft,
    save for later, ^save (?:and|&) (?:continue|next|go on),
    (?:re)?send(?: me)?(?: a| the| new| verification)* code, (?:update|empty) (?:cart|bag|basket),
    (?:submit|clear|remove|reset)(?: all)? (?:search|filters?),
    ^(?:add|save|move|remove)… (?:to|from)(?: my)? (?:wish ?list|favou?rites), entwurf speichern,
    speichern und weiter, code (?:erneut )?senden, warenkorb aktualisieren, merk(?:zettel|liste),
    enregistrer (?:le |un |comme )?brouillon, enregistrer et continuer, (?:r)?envoyer le code,
    favoris, guardar (?:como |el )?borrador, (?:guardar|salvar) [ye] continuar,
    (?:re)?enviar (?:el |o )?código, ^ir a pagar, favoritos, salva (?:come )?bozza,
    salva e continua, invia (?:il )?codice, preferiti, (?:salvar|guardar) (?:como )?rascunho,
    concept opslaan, opslaan (?:als concept|en doorgaan),
    zapisz (?:wersję roboczą|szkic|i kontynuuj), wyślij kod, ulubion~,
    сохранить (?:черновик|и продолжить), (?:отправить|получить) код, избранно~, 草稿,
    [验驗][证證][码碼], 下書き, 確認画面, 内容を確認, お気に入り"""
)
SENDS = Phrases(
    """send, (?:ab)?senden, (?:ab)?schicken, envoyer, enviar, invia~, (?:ver)?stu(?:ur|ren),
    verzend~, wyślij, отправить, [发發傳]送, 送信"""
)
# Final, but they do not say what is done, so a form for a password or a code may have them too.
SUBMITS = Phrases(
    """submit, confirm, ^done$, bestätigen, einreichen, ^fertig$, soumettre, confirmer, valider,
    confirmar, conferma, submeter, bevestig~, indienen, potwierd~, zatwierdź, подтвер(?:дить|ждаю),
    ^готово$, 提交, [确確][认認定]"""
)
AGREES = Phrases(
    """accept, agree, allow, approve, authori[sz]e, i consent, ^yes, akzeptieren, annehmen,
    zustimmen, stimme zu, einverstanden, erlauben, ^ja, accepte[rz]?, d'accord, autoriser, ^oui,
    acept(?:ar|o), de acuerdo, permitir, ^si, accett[ao], acconsento, aceit(?:ar|o), concordo, ^sim,
    accepte(?:er|ren), akkoord, (?:za)?akceptuj~, zgadzam, ^tak, принять, принимаю,
    соглас(?:ен|на|иться), разрешить, ^да, 同意, 接受, ^是的?$, 承諾, 承認, ^はい"""
)
REMOVES = Phrases(
    """remove, delete, entfernen, löschen, supprimer, retirer, eliminar, quitar, borrar, rimuovi,
    elimina, remover, excluir, apagar, verwijder~, usuń, удалить, [删刪移]除, 削除"""
)
SAVES = Phrases(
    r"""^save(?! (?:up to|[^ ]?\d)), ^update, apply changes, speichern, aktualisieren, enregistrer,
    sauvegarder, mettre à jour, guardar, actualizar, salva, aggiorna, salvar, atualizar, opslaan,
    bijwerken, zapisz(?! się), (?:za)?aktualizuj, сохранить, обновить, 保存, 儲存, 更新"""
)
COMMITS = Phrases(
    """(?:un)?subscribe, publish, ^post(?! ?code), ^reply$,
    ^sign(?!.?(?:in|on|out|off)$| in (?:with|to)), register, create… account, ^join, ^enrol+,
    apply (?:now|for), ^finish, ^complete, ^upgrade, ^downgrade, ^renew,
    (?:switch|change)… (?:plan|tariff|contract|password), start… (?:trial|membership|subscription),
    (?:close|end)… (?:account|membership|subscription), (?:de)?activate, terminate, revoke,
    withdraw, ^decline, ^reject, ^erase, ^discard, ^invite, ^rsvp, ^vote, place(?: a)? bid, ^redeem,
    ^request, ^claim, check.in now, abonnieren, abbestellen, veröffentlichen, registrieren,
    konto (?:erstellen|anlegen), kündigen, widerrufen, unterschreiben, abschliessen, beantragen,
    bewerben, ablehnen, (?:dés)?abonne[rz]?, (?:dés)?inscri(?:re|s|vez), publier, résilier, signer,
    souscrire, créer… compte, terminer, refuser, su[bs]+cr[ie][bv]~, publicar, regist(?:r)?ar~,
    cr[ei]ar… (?:cuenta|conta), firmar, de baja, contratar, solicitar, finalizar, rechazar,
    iscriviti, abbonati, pubblica, registrati, disdici, ^firma$, rifiuta, assinar, inscrever~,
    cadastrar~, abonne(?:er|ren), (?:in|uit)schrijven, publiceren, registreren, opzeggen,
    onderteken~, subskrybuj, zapisz się, opublikuj, zarejestruj, podpisz, (?:z)?rezygnuj~,
    (?:под|от)писать~, опубликовать, зарегистрироваться, расторгнуть, [订訂][阅閱], [发發][布佈表],
    注册, 註冊, 退[订訂], [签簽]署, 登録, 購読, 投稿, 公開する, 申し?込, 解約, 退会"""
)
CANCELS = Phrases(
    """cancel(?:ar|la)?, abbrechen, stornieren, annul(?:er|la|eren), anul(?:ar|uj), отмен(?:а|ить),
    取消, キャンセル, 取り消"""
)
GOES_ON = Phrases(
    """^next, continue, proceed, check ?out, ^go to (?:pay~|shipping|delivery), ^weiter, fortfahren,
    zur kasse, suivante?, continuer, poursuivre, siguiente, continuar, ^ir a (?:la )?(?:caja|pagar),
    avanti, continua, prosegui, procedi, alla cassa, próxim[oa], seguinte, avançar, prosseguir,
    volgende, doorgaan, verder, naar de kassa, dalej, kontynuuj, do kasy, далее, продолжить,
    к оформлению, 下一[步页頁], [继繼][续續], [结結][算账帳], 次へ, 続[け行], 進む, 手続きへ"""
)
SIGNS_IN = Phrases(
    """(?:sign|log).?(?:in|on|out|off), ^(?:jetzt )?anmelden$, einloggen, connecter, connexion,
    identifier, iniciar (?:sesión|sessão), acceder, ^entrar, ingresar, accedi, inloggen, zaloguj,
    войти, ^вход, 登[录入錄], ログイン, サインイン"""
)
STEPS = Phrases(
    """^verify, ^track, ^select, ^choose, ^add$, ^add (?:another|more), ^preview, ^review,
    ^calculate, ^estimate, ^compare, filters?, ^sort, (?:use|deliver to|ship to) this, ^upload,
    ^attach, ^skip, ^start$, ^get started, (?:start|open)… chat, quantity, ^increase, ^decrease,
    verifizieren, (?:aus)?wählen, vorschau, berechnen, filtern, sortieren, vergleichen, menge,
    vérifier, choisir, sélectionner, aperçu, filtrer, trier, ^ajouter$, verificar, selec+ionar,
    elegir, filtrar, ordenar, ^añadir$, ^agregar$, verifica, seleziona, scegli, filtra, ^aggiungi$,
    escolher, ^adicionar$, verifiëren, selecte(?:er|ren), kies, filteren, zweryfikuj, wybierz,
    filtruj, sortuj, проверить, выбрать, фильтр~, сравнить, [验驗][证證], [选選][择擇],
    [筛篩][选選], 認証, 選択, 絞り込"""
)
APPLIES = Phrases(
    """^apply, ^redeem, anwenden, einlösen, übernehmen, appliquer, aplicar, applica, toepassen,
    zastosuj, применить, [应應套使]用, 適用"""
)
SEARCHES = Phrases(
    """search, ^find(?! out), ^look ?up, ^track, check (?:availability|prices),
    (?:show|see)… results, suchen?, finden, (?:re)?cherche[rz]?, trouver, buscar?, búsqueda,
    (?:ri)?cerca, pesquisar?, procurar, zoek(?:en)?, (?:wy)?szukaj, найти, поиск, искать, 搜[索尋],
    查[询詢找], 検索"""
)
DISMISSES = Phrases(
    """^close(?: (?:this )?(?:dialog|window|modal|menu|popup|banner))?$, ^dismiss, ^(?:go )?back,
    ^previous, ^no(?: thank~(?: you)?)?$, not now, ^(?:maybe )?later$, continue shopping, ^[x×✕]$,
    ^schliessen$, ^zurück, ^nein(?: danke)?$, weiter einkaufen, ^fermer$, ^retour$, ^précédent,
    ^non(?: merci)?$, continuer (?:mes|vos) achats, ^cerrar$, ^volver, ^atrás, ^anterior,
    (?:seguir|continuar) comprando, ^chiudi$, ^indietro, ^fechar$, ^voltar, ^não$, ^sluiten$,
    ^terug$, ^vorige, ^nee$, verder winkelen, ^zamknij$, ^wstecz, ^wróć, ^nie$, ^закрыть$, ^назад,
    ^нет$, продолжить покупки, ^[关關][闭閉]$, ^返回, ^上一步, ^否$, ^閉じる, ^戻る, ^いいえ"""
)
SHOWS = Phrases(
    """^show, ^hide, ^view, ^see, ^(?:read|learn|load) more, ^more, ^details, ^edit, ^help, menu,
    ^zoom, full ?screen, ^expand, ^collapse, ^print, anzeigen, ^mehr, bearbeiten, ^afficher, ^voir,
    ^modifier, ^mostrar?, ^ver, ^editar, ^vedi, ^modifica, ^toon, ^bekijk, ^meer, ^pokaż, ^zobacz,
    ^edytuj, ^показать, ^подробнее, меню, 查看, 更多, 表示, もっと見る, メニュー"""
)

# What stands around a button: in the page's text, its markup or its address.
COOKIES = Phrases("cookies?(?! policy| notice), ciastecz~, куки, クッキー, traceurs")
CHAT = Phrases(
    """(?<!has )(?<!with )(?:live|web)?t?chat(?:box|bot|log|ten)?, czat~, чат~, 聊天, 在线客服,
    チャット"""
)
CART = Phrases(
    """(?:mini|shopping)?cart, basket, bag, warenkorb, panier, carrito, cesta, carrello, carrinho,
    winkel(?:wagen|mand)~, koszyk~, korzina, корзин~, [购購]物[车車], カート"""
)
TILL = Phrases("check ?out, payment, confirm~, review, order, kasse, commande, pedido")
CART_MARKUP = Phrases(
    "add ?(?:to|2)? ?(?:cart|basket|bag), (?:cart|basket) add, to ?(?:cart|basket), add product"
)
LISTS = Phrases("wish ?list, favou?rites?, compare, comparison")
SEARCH_MARKUP = Phrases("search~, ^(?:q|s|query|keywords?|term)(?! [0-9])")
NARROWS = Phrases(
    """filter~, filtr~, facets?, sort(?! code), coupon, promo~, discount, voucher, gutschein~,
    rabat~, cupón, cupom, sconto, korting~, промокод, купон, [优優]惠, クーポン"""
)
