"""A scripted solver for each MiniWoB++ task. Each gets a `Play`, and so only snapshots and verbs.

There is none for a task that needs dragging, drawing, or positions on the screen.
"""

import calendar
import datetime as dt
import re

SOLVERS = {}


def solves(*names):
    def register(solver):
        SOLVERS.update(dict.fromkeys(names, solver))
        return solver

    return register


def value(item):
    return re.search(r'= "((?:[^"\\]|\\.)*)"', item.state)[1]


def whole_value(play, item):
    return value(play.all(text=play.do("read", item).said)[0])


def answer(play, text):
    play.type(play.all("textbox|spinbutton")[-1], str(text)).submit()


@solves("click-button", "click-link")
def _(play):
    play.click(play.asked(r'"(.+)"'), "button|clickable|link")


@solves("click-button-sequence")
def _(play):
    for name in play.asked(r"button (\w+), then click button (\w+)"):
        play.click(name)


@solves("click-checkboxes-large", "click-option")
def _(play):
    for name in play.asked(r"Select (.+) and click").split(", "):
        play.click(name)
    play.submit()


@solves("choose-list", "click-scroll-list")
def _(play):
    wanted, box = play.asked(r"Select (.+) from the"), play.one("combobox|listbox")
    options = re.findall(r'"([^"]+)"', box.state.partition("options:")[2])
    chosen = [one for one in options if f", {one}, " in f", {wanted}, "]
    play.do("select", box, "\n".join(chosen)).submit()


@solves("click-collapsible-2", "click-tab-2")
def _(play):
    name = play.asked(r'link "(.+)"\.')
    for tab in play.all("tab"):
        if play.do("click", tab).read().all("clickable", name):
            return play.click(name, "clickable")
    raise LookupError(name)


@solves("click-dialog-2")
def _(play):
    play.click({"x": "Close"}.get(name := play.asked(r'labeled "(.+)"'), name), "button")


@solves("click-menu")
def _(play):
    *way, last = play.asked(r"Select (.+)").split(">")
    for name in way:
        before = len(play.all())
        if len(play.do("hover", play.one("menuitem", name)).read().all()) == before:
            play.do("wait", seconds=2).read()
    play.do("click", play.all("menuitem", last)[-1])


@solves("navigate-tree")
def _(play):
    name, opened = play.asked(r'named "(.+)"'), set()
    while not play.all(name=name):
        shut = next(one for one in play.all() if "expandable" in one.name and one.ref not in opened)
        opened.add(shut.ref)
        play.do("click", shut).read()
    play.do("click", play.all(text=play.do("find", text=name).said, name=name)[-1])


@solves("enter-text-2")
def _(play):
    text, case = play.asked(r'Type "(.+)" in all (\w+)')
    answer(play, text.upper() if case == "upper" else text.lower())


@solves("enter-date")
def _(play):
    month, day, year = play.asked(r"(\d+)/(\d+)/(\d+)")
    answer(play, f"{year}-{month}-{day}")


@solves("enter-time")
def _(play):
    hour, minute, half = play.asked(r"(\d+):(\d+) ([AP])M")
    answer(play, f"{int(hour) % 12 + 12 * (half == 'P'):02}:{minute}")


@solves("enter-password")
def _(play):
    for field in play.all("textbox"):
        play.type(field, play.asked(r'password "(.+)" into'))
    play.submit()


@solves("login-user-popup")
def _(play):
    wanted = play.asked(r'username "(.+)" and the password "(.+)" into')
    for field, text in zip(play.all("textbox"), wanted, strict=True):
        if play.do("click", field).read().all("button", "Cancel"):
            play.click("Cancel", "button")
        play.type(field, text)
    play.read().click("OK", "button")


@solves("copy-paste-2")
def _(play):
    answer(play, whole_value(play, play.all("textbox")[int(play.asked(r"the (\d)")) - 1]))


@solves("scroll-text")
def _(play):
    words = whole_value(play, play.one("textbox")).split()
    answer(play, words[0 if "first" in play.goal else -1].strip(".,"))


@solves("sign-agreement")
def _(play):
    if "Scroll" in play.goal:
        play.do("scroll", play.one("textbox"), "bottom")
    if name := re.search(r'name "(\w+)"', play.goal):
        play.type(play.all("textbox")[-1], name[1])
    play.click(re.findall(r"(?i)agree|cancel", play.goal)[-1].title(), "button")


@solves("find-word")
def _(play):
    answer(play, play.rows[1].split()[int(play.asked(r"the (\d+)")) - 1].strip(".,"))


@solves("simple-algebra")
def _(play):
    left, sign, right, result = play.asked(r"(\w+) ([-+]) (\w+) = (-?\d+)")
    known, result = int(right if left == "x" else left), int(result)
    answer(
        play, result - known if sign == "+" else result + known if left == "x" else known - result
    )


@solves("read-table-2")
def _(play):
    table = dict(re.findall(r"\| (.+?) \| (.+?) \|", play.text))
    for field in play.all("textbox"):
        label = field.name if field.name.endswith(":") else play.rows[field.row - 1]
        play.type(field, table[label.rstrip(":")])
    play.submit()


@solves("multi-layouts", "multi-orderings")
def _(play):
    genre, director, year = play.asked(r"for (.+) movies directed by (.+) from year (\d+)")
    known = {"Genre": genre, "Director": director, "Year": year, "Date": year}
    fields = play.all("textbox")
    labels = re.findall("|".join(known), "\n".join(play.rows[1:]))
    for field, label in zip(fields, dict.fromkeys(labels), strict=True):
        play.type(field, known[label])
    play.do("click", play.all("button|clickable")[-1])


@solves("form-sequence-2")
def _(play):
    radio, text, box = play.asked(r'the (\d).. radio .* "(.+)" into the (\d)')
    play.do("click", play.all("radio")[int(radio) - 1])
    play.type(play.all("textbox")[int(box) - 1], text).submit()


@solves("form-sequence-3")
def _(play):
    option, button = play.asked(r'Choose (.+) from .* "(.+)"')
    play.do("click", play.all()[0]).read().do("click", play.all(name=option)[-1]).click(button)


@solves("use-slider", "form-sequence")
def _(play):
    handle, wanted = play.all()[0], int(play.asked(r"Select (-?\d+)"))
    gap = lambda: wanted - int(play.read().asked(r"(?m)^ *(-?\d+)$"))  # noqa: E731
    for _ in range(5):
        if abs(left := gap()) > 12:
            play.do("key", handle, "PageUp" if left > 0 else "PageDown")
    for _ in range(abs(left := gap())):
        play.do("key", handle, "ArrowRight" if left > 0 else "ArrowLeft")
    if box := re.search(r"the (\d).. checkbox", play.goal):
        play.do("click", play.all("checkbox")[int(box[1]) - 1])
    play.submit()


@solves("use-spinner")
def _(play):
    wanted = int(play.asked(r"Select (-?\d+)"))
    for _ in range(abs(wanted)):
        play.do("click", play.all("button")[wanted < 0])
    play.submit()


def suggested(play, field, text, fits):
    """Types, and presses the first suggestion that fits."""
    before = {one.ref for one in play.all()}
    play.type(field, text).read()
    if not any(one.ref not in before for one in play.all()):
        play.do("wait", seconds=2).read()
    play.do("click", next(one for one in play.all() if one.ref not in before and fits(one.name)))
    return play.read()


@solves("use-autocomplete")
def _(play):
    start, *end = re.findall(r'"(.+?)"', play.goal)
    fits = lambda name: name.startswith(start) and name.endswith("".join(end))  # noqa: E731
    suggested(play, play.one("textbox|combobox"), start, fits).submit()


def pick_date(play, field):
    month, day, year = map(int, play.asked(r"(\d+)/(\d+)/(\d+)"))
    play.do("click", field).read()
    while True:
        name, its_year = play.asked(rf"({'|'.join(calendar.month_name[1:])})\s(\d{{4}})")
        shown = dt.date(int(its_year), list(calendar.month_name).index(name), 1)
        if shown == dt.date(year, month, 1):
            return play.click(str(day), "link").read()
        play.click("Prev" if shown > dt.date(year, month, 1) else "Next").read()


@solves("choose-date")
def _(play):
    pick_date(play, play.one("textbox")).click("Submit")


def book(play):
    prices = [one for one in play.all("button") if "$" in one.name]
    lengths = [int(h) * 60 + int(m) for h, m in re.findall(r"(\d+)h (\d+)m", play.text)]
    costs = [int(one.name.partition("$")[2]) for one in prices]
    measure = lengths if re.search("shortest|longest", play.goal) else costs
    best = max if re.search("longest|expensive", play.goal) else min
    play.do("click", prices[measure.index(best(measure))])


solves("buy-ticket")(book)


@solves("book-flight")
def _(play):
    *fields, date = play.all("textbox|combobox")
    for field, place in zip(fields, play.asked(r"from: (.+) to: (.+) on"), strict=True):
        mark = f"({place})" if re.fullmatch("[A-Z]{3}", place) else place
        suggested(play, field, place, lambda name, mark=mark: mark in name)
    book(pick_date(play, date).click("Search").read())


@solves("email-inbox")
def _(play):
    sender = play.asked(r"by (\w+)")
    mail = next(one for one in play.all() if one.name.startswith(f"{sender} "))
    if icon := re.search(r"the (trash|star) icon", play.goal):
        return play.do("click", next(one for one in play.all(name=icon[1]) if one.row > mail.row))
    forward = re.search(r"forward that email to (\w+)", play.goal)
    text = forward[1] if forward else play.asked(r'text "(.+)"')
    play.do("click", mail).read()
    word = "Forward" if forward else "Reply"
    play.do("click", next(one for one in play.all() if word in one.name)).read()
    play.type(play.one("textbox"), text)
    return play.do("click", next(one for one in play.all() if "send" in one.name))


@solves("social-media")
def _(play):
    user, action = play.asked(r'user (@\w+), click on the "(.+)" button')
    row = next(n for n, text in enumerate(play.rows) if n and text.endswith(user))
    own = [one for one in play.all() if one.row > row]
    like = next(n for n, one in enumerate(own) if one.name == "like")
    if direct := [one for one in own[: like + 1] if one.name == action.lower()]:
        return play.do("click", direct[0])
    before = {one.ref for one in play.all()}
    fresh = [one for one in play.do("click", own[like + 1]).read().all() if one.ref not in before]
    return play.do("click", next(one for one in fresh if one.name.startswith(action)))


@solves("phone-book")
def _(play):
    name, what = play.asked(r"Find (\w+) .* their (\w+)")
    while f'heading "{name}"' not in play.text:
        play.click(">").read()
    play.do("click", play.all("clickable")[("phone", "email", "address").index(what)])


@solves("search-engine")
def _(play):
    words, place = play.asked(r'enter "(.+)" and press .* the (\d+)')
    page, nth = divmod(int(place) - 1, 3)
    play.type(play.one("textbox"), words).submit().read()
    if page:
        play.click(str(page + 1), "link").read()
    play.do("click", play.all("link")[nth])


@solves("odd-or-even")
def _(play):
    for odd, even in zip(play.all(name="Odd"), play.all(name="Even"), strict=True):
        play.do("click", odd if int(play.rows[odd.row + 1]) % 2 else even)
    play.submit()


@solves("guess-number")
def _(play):
    least, most = 0, 9
    while least <= most:
        answer(play, guess := (least + most) // 2)
        if not (hint := re.search(rf"(higher|lower) than {guess}", play.read().text)):
            return
        least, most = (guess + 1, most) if hint[1] == "higher" else (least, guess - 1)


@solves("find-greatest")
def _(play):
    numbers = {}
    for card in play.all("clickable"):
        play.do("click", card).read()
        numbers[int(play.asked(r'(?m)^ *(?:clickable ")?(\d+)'))] = card
    if numbers[max(numbers)] != card:
        play.do("click", numbers[max(numbers)])
    play.submit()


@solves("order-food")
def _(play):
    dishes, start = [], 0
    for plus in play.all(name="+"):
        dishes.append((plus, play.rows[start : plus.row]))
        start = plus.row + 1
    if kind := re.search(r"Order (\d+) items that are (\S+)", play.goal):
        fits = next(plus for plus, rows in dishes if f'image "{kind[2]}"' in rows)
        chosen = [fits] * int(kind[1])
    else:
        names = play.goal.partition(": ")[2].split(", ")
        chosen = [plus for plus, rows in dishes if any(name in rows for name in names)]
    for plus in chosen:
        play.do("click", plus)
    play.submit()
