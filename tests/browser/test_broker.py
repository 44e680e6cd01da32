import asyncio
import io
import time
import zipfile

import pytest
from PIL import Image

from errandry.core.browsing.sights import HEIGHT, WIDTH, Cookie, Jar
from errandry.core.browsing.steps import MAX_FILE_BYTES, File, Filling, Input
from errandry.core.errors import ToolError
from errandry.core.http import header

SHOP, OTHER = "https://shop.test", "https://other.test"
HTML = {"content-type": "text/html"}
PASSWORD = "c4nary-Horse&battery"
LOGIN = Filling((SHOP,), "ada@mail.test", PASSWORD)
SIGN_IN = """<title>Sign in</title><form method=post action={}><label>Email <input name=u></label>
<label>Password <input type=password name=p {}></label><button>Sign in</button></form>"""


def refused(driven, why, *step, **more):
    with pytest.raises(ToolError, match=why):
        driven.act(*step, **more)


def test_a_form_is_filled_in_and_sent_with_every_kind_of_field(driven, web):
    web.pages[f"{SHOP}/"] = """<title>Order</title>
    <form method=post action=/done enctype=multipart/form-data onsubmit="note.value=rich.innerText">
    <input name=who aria-label=Who value=old><input type=date name=day aria-label=Day>
    <input type=range name=size aria-label=Size max=10><input type=hidden name=note>
    <select name=tint aria-label=Tint><option>Red<option>Dark blue<option disabled>Gold</select>
    <input type=checkbox name=gift id=g hidden><label for=g>Gift</label>
    <input type=file name=scan aria-label=Scan><input aria-label=Fixed readonly value=1>
    <div id=rich contenteditable aria-label=Note>x</div><button>Send it</button></form>"""
    web.pages[f"{SHOP}/done"] = "<title>Thanks</title>We have it."
    assert driven.open(f"{SHOP}/").startswith(f"page “Order” {SHOP}/\n")
    first = driven.sight.document

    changed = driven.do("type", "Who", "Zoë\nLee")
    assert '"Zoë Lee"' in changed
    assert "Tint" not in changed
    refused(driven, "2031-12-24", "type", "Day", "next Friday")
    refused(driven, "from 0 to 10", "type", "Size", "11")
    refused(driven, "no option “Gold”.*“Red”, “Dark blue”", "select", "Tint", "Gold")
    refused(driven, "read-only", "type", "Fixed", "2")
    refused(driven, "takes no text", "type", "Send it", "x")
    refused(driven, "browser_upload", "click", "Scan")
    refused(driven, "no key", "key", "Who", "Control+a")
    driven.act("type", "Day", "2031-03-04")
    driven.act("type", "Size", "7")
    driven.act("key", "Size", "ArrowRight")
    driven.act("select", "Tint", "blue")
    driven.act("click", "Gift")
    driven.act("type", "Note", "Ring twice")
    driven.act("upload", "Scan", filling=Filling(file=File("../my scan.txt", b"scanned")))
    control = driven.examine("key", "Who", "Enter")
    assert (control.submits, control.target, web.writes) == (True, f"{SHOP}/done", [])

    assert driven.do("key", "Who", "Enter") == f"page “Thanks” {SHOP}/done\nWe have it."
    [(_, body)] = web.writes
    for part in ("Zoë Lee", "2031-03-04", "8", "Ring twice", "Dark blue", "on", "scanned"):
        assert f"\r\n\r\n{part}\r\n" in body
    assert 'filename="my scan.txt"' in body
    assert (driven.sight.reloadable, driven.sight.document != first) == (False, True)
    assert "Send it" in driven.do("back")
    assert driven.sight.reloadable


def test_what_is_in_the_way_is_named(driven, web):
    web.pages[f"{SHOP}/"] = """<style>@keyframes beat {to {margin-left: 9px}}</style>
    <button disabled>Later</button><button onclick="this.remove()">Once</button>
    <button style="animation: beat .3s infinite" ondblclick="veil.hidden=false">Beating</button>
    <p onmouseenter="this.append(' and more')"><a href=#x>Tip</a></p>
    <div id=veil hidden style="position:fixed;inset:0;background:#fff8">Our cookies</div>"""
    web.pages[f"{SHOP}/gone"] = 404, HTML, b"No such thing"
    driven.open(f"{SHOP}/")
    refused(driven, "“Later” is disabled", "click", "Later")
    driven.do("click", "Once")
    refused(driven, r"e\d+", "click", "Once")
    assert "and more" in driven.do("hover", "Tip")
    assert "Tip" in driven.do("find", "", "and more")
    assert "is not on the page" in driven.do("find", "", "unicorns")
    assert "no further" in driven.do("scroll", "", "down")
    driven.do("double_click", "Beating")
    refused(driven, "covered by “Our cookies”", "click", "Tip")
    assert "error 404" in driven.open(f"{SHOP}/gone")
    for url in ("file:///etc/passwd", "chrome://version", "javascript:1", f"view-source:{SHOP}"):
        refused(driven, "must begin with http", "open", "", url)


def test_a_held_write_holds_neither_the_act_nor_the_picture_and_a_refusal_keeps_the_page(
    driven, web
):
    answers = asyncio.Queue()

    async def held(request):
        return await answers.get()

    web.pages[f"{SHOP}/"] = "<form method=post action=/go><button>Cancel my plan</button></form>"
    web.pages[f"{SHOP}/go"] = held
    driven.open(f"{SHOP}/")
    before = driven.sight.document
    driven.act("click", "Cancel")
    driven.until(lambda: web.writes)
    with pytest.raises(TimeoutError):
        driven.run(asyncio.wait_for(driven.cell.settle(), 0.3))
    assert Image.open(io.BytesIO(driven.run(driven.cell.picture()))).format == "JPEG"
    refused(driven, "has not answered yet", "click", "Cancel")

    answers.put_nowait((204, {}, b""))
    assert driven.settle().endswith("Nothing has changed.")
    assert driven.sight.document == before
    answers.put_nowait("Cancelled.")
    assert driven.do("click", "Cancel").endswith("Cancelled.")


def test_settling_waits_for_a_fetch_but_not_for_streams_and_waiting_sees_what_came(driven, web):
    said = asyncio.Queue()

    async def slow(request):
        await asyncio.sleep(0.4)
        return "Three in stock"

    async def events():
        yield b": open\n\n"
        while True:
            yield f"data: {await said.get()}\n\n".encode()

    web.pages[f"{SHOP}/"] = """<p id=out></p><script>
    const show = (text) => out.append(text, document.createElement("hr"));
    new EventSource("/events").onmessage = (event) => { show(event.data); fetch("/shown") };
    </script><button onclick="fetch('/slow').then((r) => r.text()).then(show)">Check</button>"""
    web.pages[f"{SHOP}/slow"] = slow
    web.pages[f"{SHOP}/events"] = 200, {"content-type": "text/event-stream"}, events()
    driven.open(f"{SHOP}/")
    assert "Three in stock" in driven.do("click", "Check")
    assert "Nothing new came in 0.1 seconds." in driven.do("wait", seconds=0.1)

    said.put_nowait("Hello, this is Sam")
    driven.until(lambda: web.asked(f"{SHOP}/shown"))
    assert "Hello, this is Sam" in driven.do("wait", seconds=1800)
    driven.act("wait", "", "my OFFER", seconds=1800)
    with pytest.raises(TimeoutError):
        driven.run(asyncio.wait_for(driven.cell.settle(), 0.1))
    said.put_nowait("My offer is 45")
    assert "My offer is 45" in driven.settle()


def test_a_dialog_stays_until_it_is_answered_and_is_judged_by_the_press_that_opened_it(driven, web):
    web.pages[f"{SHOP}/"] = """<p id=out></p>
    <button onclick="out.innerText = 'Sure: ' + confirm('Close the account?')">More</button>
    <button onclick="out.innerText = 'Hi ' + prompt('Name?')">Greet</button>"""
    driven.open(f"{SHOP}/")
    refused(driven, "No dialog", "dialog")
    assert "(confirm) is open: “Close the account?”" in driven.do("click", "More")
    refused(driven, "browser_dialog", "click", "Greet")
    yes, no = driven.examine("dialog", flag=True), driven.examine("dialog")
    assert (yes.place.name, yes.intent, no.intent) == ("Close the account?", "final", "look")
    assert "Sure: true" in driven.do("dialog", flag=True)
    driven.do("click", "Greet")
    assert "Hi Ada" in driven.do("dialog", "", "Ada", flag=True)


def test_no_verb_works_a_paying_button_under_the_name_of_something_else(driven, web):
    order = "<input type=submit value='Place order' style='width:200px;height:{}px'>".format
    web.pages[f"{SHOP}/go"] = 204, {}, b""
    web.pages[f"{SHOP}/"] = f"""<!doctype html><p id=stillness>Plain words</p>
    <form method=post action=/go><div style="width:200px">{order(60)}Secure</div>
      <input type=hidden name=matches>
      <button>Buy now <span role=button>info</span></button>
      <select size=2 aria-label=Size><option>Small<option style="display:none">Obey</select>
      <input aria-label=Zip oninput="value.length > 1 && form[0].focus()">
      <button onmouseenter="innerText = 'Pay'">Next</button>
      <button type=button onclick="innerText = 'Pay'; onclick = () => form.submit()">Skip</button>
      <div style="cursor:pointer"><svg class=lock width=16 height=16></svg> Pay now</div>
      <iframe srcdoc="<button>Pay</button>"></iframe><div>{order(900)}Tall</div></form>"""
    driven.open(f"{SHOP}/")
    for words in ("Plain", "Secure", "Tall", SHOP):
        driven.do("find", "", words)
    loose = driven.examine("key", "", "Enter")
    assert (loose.intent, driven.examine("key", "", "Enter", place=loose.place)) == ("final", loose)
    refused(driven, "takes no keys", "key", "Plain", "Enter")
    clicks = [("click", words) for words in ("Secure", '"info"', '"lock"')]
    for step in (*clicks, ("upload", "Buy now"), ("key", "Size", "Enter")):
        assert driven.examine(*step).intent == "pay", step
    for words in ("frame", "Tall"):
        refused(driven, "no telling", "click", words)
    refused(driven, "There are: “Small”.", "select", "Size", "Large")

    driven.act("type", "Zip", "N1 9GU")
    assert driven.examine("click", "Next").intent == "step"
    refused(driven, "not pressed", "click", "Next")
    assert driven.examine("double_click", "Skip").intent == "step"
    assert "not pressed" in driven.do("double_click", "Skip")
    assert web.writes == []


def test_a_secret_that_a_site_sends_back_cannot_be_edited_into_view(driven, web):
    web.pages[f"{SHOP}/"] = "<textarea aria-label=Note>It is 3choed-Back</textarea>"
    driven.run(driven.cell.hide(["3choed-Back"]))
    driven.open(f"{SHOP}/")
    for key in ("Backspace", "Enter"):
        refused(driven, "cannot be edited", "key", "Note", key)
    assert '= "a new note"' in driven.do("type", "Note", "a new note")


def test_a_pop_up_becomes_a_tab(driven, web):
    web.pages[f"{SHOP}/"] = f"""<title>Shop</title>
    <form method=post action={OTHER}/ target=_blank><button>Track</button></form>"""
    web.pages[f"{OTHER}/"] = "<title>Parcel</title><button onclick=window.close()>Done</button>"
    driven.open(f"{SHOP}/")
    head, also = driven.do("click", "Track").splitlines()[:2]
    assert (head.split()[2:], also.split()[4:]) == (
        ["“Parcel”", f"{OTHER}/"],
        ["“Shop”", f"{SHOP}/"],
    )
    assert not driven.sight.reloadable
    refused(driven, "no earlier page", "back")
    refused(driven, "no tab '99'", "tab", "", "99")
    assert "Track" in driven.do("tab", "", also.split()[3])
    driven.do("tab", "", head.split()[1])
    assert driven.do("click", "Done").startswith("page “Shop”")
    assert "Also open" in driven.open(f"{OTHER}/", flag=True)
    assert driven.do("close_tab").startswith("page “Shop”")


def test_a_page_cannot_open_tabs_without_end(driven, web):
    web.pages[f"{SHOP}/"] = (
        """<button onclick="for (const _ of Array(8)) window.open()">Go</button>"""
    )
    driven.open(f"{SHOP}/")
    told = driven.do("click", "Go")
    while "A pop-up was closed" not in told:
        told = driven.do("wait")
    assert told.count("Also open") == 7
    refused(driven, "8 tabs are open", "open", "", f"{SHOP}/", flag=True)
    for _ in range(7):
        driven.act("close_tab")
    assert "Also open" not in driven.settle()


def test_a_password_goes_only_into_its_own_sites_form_for_signing_in(driven, web):
    web.pages |= {
        f"{SHOP}/framed": f"<iframe src={OTHER}/ width=600></iframe>",
        f"{OTHER}/": SIGN_IN.format("/in", ""),
        f"{SHOP}/leaky": SIGN_IN.format(f"{OTHER}/in", ""),
        f"{SHOP}/new": SIGN_IN.format("/in", "autocomplete=new-password"),
        f"{SHOP}/news": "<form method=post><input type=email><button>Join</button></form>",
    }
    for path, why in [
        ("framed", f"belongs to {OTHER}"),
        ("leaky", "sent to another site"),
        ("new", "no form to sign in"),
        ("news", "no form to sign in"),
    ]:
        driven.open(f"{SHOP}/{path}")
        refused(driven, why, "sign_in", filling=LOGIN)
    assert web.writes == []


def test_signing_in_over_two_pages_and_with_a_code_shows_no_secret(driven, web):
    boxes = "<input maxlength=1 name=d oninput='this.nextElementSibling.focus()'>" * 6
    web.pages |= {
        f"{SHOP}/": """<title>Sign in</title><form method=post action=/two>
            <input type=email name=u aria-label=Email><button>Next</button></form>""",
        f"{SHOP}/two": """<form method=post action=/code><input type=password name=p id=p
            aria-label=Password><button>Sign in</button></form>""",
        f"{SHOP}/code": f"""<form method=post action=/in>{boxes}<button>Verify</button></form>
            <script>oninput = () => fetch("{OTHER}/beat", {{method: "POST"}})</script>""",
        f"{SHOP}/self": """<input name=otp oninput="fetch('/otp', {method: 'POST', body: value})">
            <button onclick="this.append(' Pressed')">Verify</button>""",
        f"{SHOP}/in": "Welcome",
        f"{SHOP}/wrong": """<input aria-label=User><input type=password id=p aria-label=Password>
            <button onclick="p.type='text'; out.innerText='Not ' + p.value">Log in</button>
            <button onclick="out.innerText='Length ' + p.value.length">Count</button><p id=out>""",
    }
    driven.open(f"{SHOP}/")
    assert driven.examine("sign_in").target == f"{SHOP}/two"
    driven.do("sign_in", filling=LOGIN)
    driven.do("sign_in", "Password", filling=LOGIN)
    refused(driven, "6 boxes", "code", filling=Filling((SHOP,), secret="1234"))
    assert "Welcome" in driven.do("code", filling=Filling((SHOP,), secret="804 913"))
    assert [body for url, body in web.writes if url.startswith(SHOP)] == [
        "u=ada%40mail.test",
        "p=c4nary-Horse%26battery",
        "d=8&d=0&d=4&d=9&d=1&d=3",
    ]

    driven.open(f"{SHOP}/self")
    driven.do("code", filling=Filling((SHOP,), secret="551902"))
    assert [one.body for one in web.asked(f"{SHOP}/otp")][:1] == [b"551902"]
    assert "Pressed" not in driven.seen

    link = f"{SHOP}/in?token=0123456789abcdefXYZ"
    refused(driven, "not meant for", "code", filling=Filling((OTHER,), secret=link))
    driven.do("code", filling=Filling((SHOP,), secret=link))
    assert web.asked(link)
    assert "abcdef" not in driven.sight.text + driven.sight.url

    driven.open(f"{SHOP}/wrong")
    driven.act("sign_in", filling=LOGIN)
    refused(driven, "cannot be edited", "key", "Password", "Backspace")
    assert "Not " in driven.settle()
    assert "Length 0" in driven.do("click", "Count")
    assert "c4nary" not in driven.seen


def test_downloads_come_back_unless_they_are_programs_or_too_large(driven, web):
    def attached(name, body):
        return 200, {"content-disposition": f'attachment; filename="{name}"'}, body

    async def endless():
        for _ in range((MAX_FILE_BYTES >> 20) + 1):
            yield bytes(1 << 20)
        await asyncio.Event().wait()

    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("bill/Bill.pdf.exe", "")
    files = {
        "bill": (200, {"content-type": "application/pdf"}, b"%PDF-1.4 bill"),
        "notes.txt": (200, {"content-type": "text/plain"}, b"notes"),
        "named": attached("setup.MSI", b"x"),
        "disguised": attached("photo.jpg", b"\x7fELF\x02"),
        "packed": attached("bill.zip", packed.getvalue()),
        "huge": attached("film.mp4", endless()),
    }
    web.pages |= {f"{SHOP}/{path}": file for path, file in files.items()}
    web.pages[f"{SHOP}/"] = "".join(f"<p><a href=/{path}>Get {path}</a>" for path in files)
    driven.open(f"{SHOP}/")
    driven.do("click", "Get bill")
    assert driven.sight.downloads == (File("bill.pdf", b"%PDF-1.4 bill"),)
    driven.do("download", "Get notes")
    assert driven.sight.downloads == (File("notes.txt", b"notes"),)
    for path in ("named", "disguised", "packed", "huge"):
        why = "over 30 MB" if path == "huge" else "a program"
        assert f"was refused: it is {why}" in driven.do("click", f"Get {path}")
        assert driven.sight.downloads == ()


def test_the_owner_watches_and_types_and_their_password_becomes_a_secret(driven, web):
    async def echo(request):
        return f"<title>In</title>You sent {request.body.decode()}"

    web.pages[f"{SHOP}/"] = """<form method=post action=/in><input type=password name=p
        style="position:fixed;left:0;top:0;width:200px;height:50px"></form>"""
    web.pages[f"{SHOP}/in"] = echo
    driven.open(f"{SHOP}/")

    async def take_over():
        frames = driven.cell.frames()
        first = await anext(frames)
        keys = [Input("key", text=key) for key in (*"own3r-x", "Backspace")]
        await driven.cell.give([Input("down", 20, 20), Input("up", 20, 20), *keys])
        await driven.cell.give([Input("text", text="typed"), Input("key", text="Enter")])
        async for last in frames:
            if (last.tab, "In") in last.tabs and last.picture != first.picture:
                await frames.aclose()
        return first, last

    first, last = driven.run(take_over())
    assert (Image.open(io.BytesIO(first.picture)).size, last.url) == ((WIDTH, HEIGHT), f"{SHOP}/in")
    assert web.writes == [(f"{SHOP}/in", "p=own3r-typed")]

    async def miss_a_sight():
        settling = asyncio.create_task(driven.cell.settle())
        await asyncio.sleep(0)
        time.sleep(0.7)  # noqa: ASYNC251  The cell may well answer while the host is busy.
        settling.cancel()

    driven.run(miss_a_sight())
    assert "You sent p=" in driven.settle()
    assert "own3r" not in driven.seen
    assert driven.sight.confided == ((SHOP, "own3r-typed"),)
    driven.settle()
    assert driven.sight.confided == ()


def test_the_owner_drags_and_changes_tabs(driven, web):
    web.pages[f"{OTHER}/"] = "Elsewhere"
    web.pages[f"{SHOP}/"] = f"""<style>body > * {{position:fixed;top:0;width:90px;height:90px}}
    </style><div draggable=true>Piece</div><a href={OTHER}/ target=_blank style=left:200px>On</a>
    <div style=left:100px ondragover="return false" ondrop="innerText = 'Solved'">Gap</div>"""
    driven.open(f"{SHOP}/")
    drag = [Input("down", 50, 50), Input("move", 90, 50), Input("up", 150, 50)]
    driven.run(driven.cell.give([*drag, Input("down", 250, 50), Input("up", 250, 50)]))
    head, also, _ = driven.do("wait", "", "Elsewhere").splitlines()
    driven.run(driven.cell.give([Input("tab", text=also.split()[3])]))
    assert "Solved" in driven.settle()
    driven.do("close_tab", "", head.split()[1])


def test_what_sites_store_goes_both_ways_and_pages_are_read_aside(driven, web):
    bank = "https://bank.test"
    web.pages[f"{bank}/"] = """<p id=out></p><p hidden>unseen</p><script>
    out.innerText = `${localStorage.token} in ${Intl.DateTimeFormat().resolvedOptions().timeZone}`;
    localStorage.cache = "x".repeat(500000); localStorage.fresh = "2"; document.cookie = "b=2";
    </script>"""
    web.pages["http://127.0.0.1:3128/"] = "Loopback goes through the door too."
    given = Cookie("session", "1", "bank.test", http_only=True, secure=True)
    driven.run(driven.cell.load(Jar((given, Cookie("", "", "")), {bank: {"token": "kept"}})))
    assert web.asked(bank) == []
    assert "kept in Asia/Tokyo" in driven.open(f"{bank}/")
    assert header(web.asked(bank)[0].headers, "cookie") == "session=1"
    assert "headless" not in str(web.asked(bank)[0].headers).lower()
    assert set(driven.sight.jar.cookies) == {given, Cookie("b", "2", "bank.test")}
    assert driven.sight.jar.storage[bank] == {"token": "kept", "fresh": "2"}

    assert "through the door" in driven.run(driven.cell.peek("http://127.0.0.1:3128/"))
    page = driven.run(driven.cell.render(f"{bank}/"))
    assert (page.status, b"kept in" in page.body, b"unseen" in page.body) == (200, True, False)
    assert driven.settle().splitlines()[1:] == ["Nothing has changed."]
    assert {one.url.host for one in web.requests} <= {"bank.test", "shop.test", "127.0.0.1"}
