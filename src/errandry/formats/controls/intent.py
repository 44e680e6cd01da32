"""What working an element is meant to do.

The owner sees a card for what is "final" or "pay", so a doubt about a form's submit button is
settled that way. The rules go from what the element is, over what it says, to what it is for.
"""

import re
from urllib.parse import unquote

from errandry.core.browsing.sights import Intent
from errandry.formats.controls import words
from errandry.formats.controls.facts import Facts
from errandry.formats.controls.fields import asks_for_card, asks_for_code, texts_of
from errandry.formats.controls.phrases import folded, words_in
from errandry.formats.controls.risk import sets_password
from errandry.formats.offer.money import DOUBTFUL, amounts_in

_OPTIONS = ("checkbox", "radio", "switch", "option", "slider", "menuitemcheckbox", "menuitemradio")
_OPENERS = ("tab", "textbox", "searchbox", "combobox", "listbox", "spinbutton", "treeitem")
_FINAL = (
    words.SENDS, words.SUBMITS, words.AGREES, words.REMOVES, words.SAVES, words.COMMITS,
    words.CANCELS, words.BOOKS,
)  # fmt: skip
# Past this, a name is a product's or a paragraph, and its words say nothing of the button.
_NAME_CHARS = 120
_QUESTION_CHARS = 1000


def intent_of(facts: Facts) -> Intent:
    name = folded(re.sub(r"[,!¡¿]", " ", facts.name[:_NAME_CHARS]))
    name = re.sub(r"^\W+(?=\w)|(?<=\w)\W+$", "", name)
    return _by_kind(facts, name) or _by_purpose(facts, name) or _by_words(facts, name)


def _by_kind(facts: Facts, name: str) -> Intent | None:
    match facts.action:
        case "type" | "move":
            return "look"
        case "choose":
            return "step"
        case "erase":
            return "final"
        case "enter":
            return None
    if facts.method not in ("", "get"):
        return "pay" if _pays(facts, name) else "final"
    if facts.link and not facts.scripted:
        if words.PLACES_ORDER.within(name) and len(name) < 40:
            return "pay"
        return "step" if words.FILLS_CART.within(name) else "look"
    if facts.submits:
        return None
    if facts.role in _OPTIONS:
        return "step"
    # A short order, such as "Delete", may both open a menu and act.
    titled = len(name.split()) > 3 or words.METHODS.within(name)
    unfolds = facts.expands and titled and not _has_money(facts.name)
    return "look" if unfolds or facts.role in _OPENERS else None


def _by_purpose(facts: Facts, name: str) -> Intent | None:
    """Some parts of a page give their buttons a meaning, nearly whatever those say."""
    if words.FILLS_CART.within(name) and not words.PLACES_ORDER.within(name):
        return "step"
    if _pays(facts, name):
        return "pay"
    if _is_cookie_banner(facts, name):
        return "look"
    plain = words.SENDS.within(name) or words.SUBMITS.within(name) or not _is_final(name)
    if not plain or _has_card(facts):
        return None
    if _is_search(facts, name):
        return "look"
    if _is_chat(facts) and not words.SUBMITS.within(name.replace("submit", "")):
        return "step"
    return "step" if _is_sign_in(facts) else None


def _by_words(facts: Facts, name: str) -> Intent:
    card, markup = _has_card(facts), _markup(facts)
    if words.DISMISSES.within(name) or _backs_out(facts, name):
        return "step" if facts.submits else "look"
    if words.ONLY_STEPS.within(name):
        return "pay" if card and words.GOES_ON.within(name) else "step"
    if _tidies(facts, name):
        return "step"
    if words.ORDERS.within(name) or words.BUYS.within(name):
        if words.CART_MARKUP.within(markup) or _is_cart_page(facts):
            return "step"
    elif _is_final(name):
        undoes = words.REMOVES.within(name) or words.CANCELS.within(name)
        return "pay" if card and not undoes else "final"
    if facts.expands and not facts.submits:
        return "look"
    if words.GOES_ON.within(name):
        return "pay" if card else "final" if _is_question(facts) else "step"
    if words.SHOWS.within(name) and not (card and facts.submits):
        return "step" if facts.submits else "look"
    if _signs_in(facts, name) or words.STEPS.within(name) or words.CART_MARKUP.within(markup):
        return "pay" if card and facts.submits else "step"
    if facts.link:
        return "step"
    sends = facts.submits or facts.stands_in or facts.action == "enter"
    if card and (sends or (facts.role == "button" and re.search(r"[^\W\d]", name))):
        return "pay"
    return "final" if facts.submits or facts.stands_in or _is_question(facts) else "step"


def _is_final(name: str) -> bool:
    return any(phrases.within(name) for phrases in _FINAL)


def _pays(facts: Facts, name: str) -> bool:
    if words.ONLY_STEPS.within(name):
        return False
    if words.PLACES_ORDER.within(name) or words.PAYS.within(name):
        return True
    if words.CART_MARKUP.within(_markup(facts)):
        return False
    if words.BUYS.within(name):
        return True
    if words.ORDERS.within(name):
        return _has_card(facts) or (facts.total and not _is_cart_page(facts))
    return words.BOOKS.within(name) and _has_money(facts.name)


def _has_card(facts: Facts) -> bool:
    """Sending a message has nothing to do with a card that is asked for beside it."""
    boxed = [one.type for one in facts.fields] == ["textarea"] or _is_chat(facts)
    message = boxed and (not facts.name or words.SENDS.within(folded(facts.name)))
    return (facts.card and not message) or any(map(asks_for_card, facts.fields))


def _has_money(text: str) -> bool:
    return any(money.sign and money.sign not in DOUBTFUL for money in amounts_in(text))


def _markup(facts: Facts) -> str:
    return words_in(f"{facts.hints} {_target(facts)}")


def _page(facts: Facts) -> str:
    """Only its path, since the model may open it with any words after that."""
    return re.split("[?#;]", _path(facts.url))[0]


def _target(facts: Facts) -> str:
    """A form that names none is sent to its page's address."""
    own = facts.target.partition("#")[0] == facts.url.partition("#")[0]
    return _page(facts) if own else _path(facts.target)


def _path(url: str) -> str:
    return unquote(re.sub(r"^\w+://[^/]*", "", url[:500]))


def _is_cart_page(facts: Facts) -> bool:
    """A cart that asks whom to call or write to takes the order then and there."""
    path = words_in(_page(facts))
    personal = any(one.type in ("tel", "email") for one in facts.fields)
    return words.CART.within(path) and not words.TILL.within(path) and not personal


def _is_cookie_banner(facts: Facts, name: str) -> bool:
    """Many other boxes link to a cookie policy, or lie in a page whose markup speaks of one."""
    if any(one.typed for one in facts.fields) or _has_money(facts.overlay):
        return False
    if any(one.within(name) for one in (words.REMOVES, words.CANCELS, words.BOOKS, words.SENDS)):
        return False
    marked = words_in(facts.around) if facts.overlay else ""
    labels = [folded(one.label) for one in facts.fields]
    return words.COOKIES.within(name, folded(facts.overlay), marked, *labels)


def _is_search(facts: Facts, name: str) -> bool:
    typed = [one for one in facts.fields if one.typed]
    if any(one.type == "password" for one in typed):
        return False
    if words.SEARCHES.within(name):  # "Find out more" under a name and a number is an enquiry.
        return not any(one.type in ("email", "tel") for one in typed) or not facts.submits
    boxes = [
        one
        for one in typed
        if one.type == "search"
        or words.SEARCH_MARKUP.within(words_in(one.key))
        or words.SEARCHES.within(*texts_of(one))
    ]
    if facts.action == "enter" and any(one.worked for one in boxes):
        return len(typed) == 1 or not _is_final(name)
    # Some sites wrap the whole page in one form, so a search box in a POST form proves nothing.
    if facts.submits and not facts.posts and typed and boxes == typed:
        return True
    marked = words_in(facts.hints if facts.posts else f"{facts.hints} {_target(facts)}")
    region = facts.submits and "role=search" in facts.around.split()
    return bool(typed) and (region or "search" in marked.split())


def _is_chat(facts: Facts) -> bool:
    """A contact form asks for more than a line, or stands where nothing speaks of a chat."""
    if [one.type for one in facts.fields if one.typed] not in (["text"], ["textarea"]):
        return False
    labels = (text for one in facts.fields for text in texts_of(one))
    places = words_in(f"{facts.around} {_page(facts)}"), folded(facts.heading)
    return facts.log or words.CHAT.within(*places, *labels)


def _is_sign_in(facts: Facts) -> bool:
    """A name and a password, or a one-time code that approves no sum."""
    typed = [one for one in facts.fields if one.typed]
    if not (facts.submits or facts.action == "enter" or words.SUBMITS.within(folded(facts.name))):
        return False
    context = folded(f"{facts.heading} {facts.overlay}")
    grave = (words.REMOVES, words.CANCELS, words.PLACES_ORDER)
    if _has_money(context) or any(phrases.within(context) for phrases in grave):
        return False
    if typed and all(map(asks_for_code, typed)):
        return True
    passwords = sum(one.type == "password" for one in typed)
    named = len(typed) == 2 or (len(typed) == 1 and words.SIGNS_IN.within(context))
    return passwords == 1 and named and not sets_password(facts)


def _signs_in(facts: Facts, name: str) -> bool:
    """In German the same word signs up, for a newsletter or a course."""
    if "anmelden" in name and facts.submits:
        return any(one.type == "password" for one in facts.fields)
    return words.SIGNS_IN.within(name)


def _is_question(facts: Facts) -> bool:
    asks = len(facts.overlay) < _QUESTION_CHARS and re.search("[?？]", facts.overlay) is not None
    answers = re.search(r"[^\W\d]", facts.name) is not None
    return facts.modal and answers and (asks or "role=alertdialog" in facts.around)


def _backs_out(facts: Facts, name: str) -> bool:
    """A bare "Cancel" leaves a dialog or a form, unless cancelling is what that is about."""
    if not words.CANCELS.pattern.fullmatch(name) or facts.submits:
        return False
    others = folded(f"{facts.heading} {facts.overlay}").replace(name, "", 1)
    about = words.CANCELS.within(others if facts.overlay else folded(facts.heading))
    return not about and (facts.modal or any(one.typed for one in facts.fields))


def _tidies(facts: Facts, name: str) -> bool:
    """Whether it changes only a cart, a wish list, a filter or a coupon."""
    markup = words_in(f"{facts.hints} {facts.around} {_target(facts)}")
    if words.LISTS.within(_markup(facts)) and not _is_final(name):
        return not _has_card(facts)
    if words.REMOVES.within(name) and words.NARROWS.within(name):
        return True
    if words.REMOVES.within(name) or words.SAVES.within(name):
        in_cart = words.CART.within(name, markup) or _is_cart_page(facts)
        return in_cart and not _has_card(facts)
    if not words.APPLIES.within(name):
        return False
    labels = [text for one in facts.fields for text in texts_of(one)]
    return words.NARROWS.within(name, markup, *labels) or not (facts.submits or _is_final(name))
