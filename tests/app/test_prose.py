import datetime as dt
from html.parser import HTMLParser
from urllib.parse import urlsplit

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from errandry.web import prose
from errandry.web.pages.sign_in import device_name
from errandry.web.site import load_templates
from errandry.web.wording import exact, ticks

ALLOWED = {
    *("p", "br", "hr", "h3", "ul", "ol", "li", "blockquote", "em", "strong", "s", "code", "pre"),
    *("a", "span", "div", "table", "thead", "tbody", "tr", "th", "td"),
}
ATTRIBUTES = {"href", "target", "rel", "class", "start", "tabindex", "role", "aria-label"}


def link(address, words):
    return f'<a href="{address}" target="_blank" rel="noopener noreferrer nofollow">{words}</a>'


def where(host):
    return f' <span class="where">({host})</span>'


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("**a** _b_ `<c>`", "<p><strong>a</strong> <em>b</em> <code>&lt;c&gt;</code></p>"),
        ("[x] a\n- [x] b\n- [ ] c", "<p>[x] a</p><ul><li>☑ b</li><li>☐ c</li></ul>"),
        ("Dear Ann,\nhello", "<p>Dear Ann,<br>hello</p>"),
        ("# Plan\n3. x\n4. y", '<h3>Plan</h3><ol start="3"><li>x</li><li>y</li></ol>'),
        ('```js" onload=x\n<b>\n```', "<pre><code>&lt;b&gt;\n</code></pre>"),
        ("<button>Approve</button>", "<p>&lt;button&gt;Approve&lt;/button&gt;</p>"),
        ("See https://a.test/x.", f"<p>See {link('https://a.test/x', 'https://a.test/x')}.</p>"),
        ("<http://xn--ib9b.com>", f"<p>{link('http://xn--ib9b.com', 'http://xn--ib9b.com')}</p>"),
        ("[" * 1001, f'<p class="typed">{"[" * 1001}</p>'),
        ("Run setup.py or make.sh", "<p>Run setup.py or make.sh</p>"),
        ("[bank](https://a.test/)", f"<p>{link('https://a.test/', 'bank')}{where('a.test')}</p>"),
        (
            "<https://bank.test@a.test/>",
            f"<p>{link('https://bank.test@a.test/', 'https://bank.test@a.test/')}"
            f"{where('a.test')}</p>",
        ),
        (
            "![x](https://a.test/?secret)",
            f"<p>{link('https://a.test/?secret', '[image not loaded: x]')}{where('a.test')}</p>",
        ),
        ("[Approve](/api/approvals/x/approve)", "<p>Approve</p>"),
        ("[x](//a.test) [y](tel:1)", "<p>x y</p>"),
        ("[x](javascript:go())", "<p>[x](javascript:go())</p>"),
    ],
)
def test_markdown_can_only_be_read(written, shown):
    assert prose.draw(written) == shown


def test_a_look_alike_host_is_spelled_out():
    assert where("xn--80ak6aa92e.com") in prose.draw("<https://аррӏе.com/>")


def test_what_is_past_the_limit_stays_whole_as_text():
    first = "a" * (prose.MAX_CHARS - 10)
    shown = prose.draw(f"{first}\n**<b>** and the rest")
    assert shown == f'<p>{first}</p><p class="typed">**&lt;b&gt;** and the rest</p>'


def test_a_little_text_cannot_make_a_huge_table():
    def table(columns, rows):
        return prose.draw(f"{'|a' * columns}\n{'|-' * columns}\n" + "b\n" * rows)

    assert table(10, 500).count("<td>") == 5000
    assert table(250, 250).count("<td>") == 0


class Checker(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = []

    def handle_starttag(self, tag, attributes):
        assert tag in ALLOWED
        assert dict(attributes).keys() <= ATTRIBUTES
        assert dict(attributes).get("class") in (None, "where", "wide")
        if tag == "a":
            assert "a" not in self.open
            assert urlsplit(dict(attributes)["href"]).scheme in ("http", "https", "mailto")
        self.open += [tag] * (tag not in ("br", "hr"))

    def handle_endtag(self, tag):
        assert self.open.pop() == tag


PIECES = [
    *"[]()<>*_`|\\\"'!#& \n", "\n\n", "![", "](", "](https://a.test/", "http://b.test", "data:",
    "javascript:", "<img src=x>", "</p>", "```", "> ", "- ", "1. ", "|a|\n|:-:|\n|", "&#x3c;", "~~",
    "a@b.test", "x", "http://xn--ib9b.com", "@xn--ib9b.com",
]  # fmt: skip


@seed(5)
@settings(max_examples=600, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_gives_balanced_html_of_the_allowed_tags(text):
    checker = Checker()
    checker.feed(prose.draw(text).encode().decode())
    assert checker.open == []


def test_a_card_spells_out_what_would_not_show():
    assert exact("<a\u202eb\u200b\n") == "&lt;a<mark>U+202E</mark>b<mark>U+200B</mark>\n"


def test_advice_leads_to_the_page_that_does_a_commands_job():
    page = '<a href="/settings/models">Settings › Models</a>'
    assert ticks("Choose another with `errandry setup`.") == f"Choose another in {page}."


def test_a_command_in_a_message_stays_text():
    assert ticks("Run `x <b>`.") == "Run <code>x &lt;b&gt;</code>."


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("(iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15", "Safari on iPhone"),
        ("(Linux; Android 10; K) AppleWebKit/537.36 Chrome/140.0 Safari/537", "Chrome on Android"),
        ("(Windows NT 10.0) AppleWebKit/537.36 Chrome/140.0 Safari/5 Edg/140", "Edge on Windows"),
        ("<b>", "A browser"),
    ],
)
def test_a_device_is_named_for_its_browser(agent, name):
    assert device_name(agent) == name


@pytest.mark.parametrize("line", ["word " * 20, "| a | b |", "[a] [b]"])
def test_the_opening_of_a_long_text_is_whole_lines_that_are_all_drawn(line):
    text = "| a | b |\n|---|--:|\n" + f"{line}\n" * 5000
    start = prose.opening(text)
    assert text.startswith(start)
    assert start.endswith(f"{line}\n")
    assert '<th class="right">b</th>' in prose.draw(start)
    assert 'class="typed"' not in prose.draw(start)


def test_a_time_from_now_counts_from_the_drawing_and_not_from_the_templates_first_use():
    now = dt.datetime(2040, 3, 1, 9, tzinfo=dt.UTC)
    template = load_templates(lambda: now).from_string("{{ 24 | from_now }}")
    assert template.render() == "2040-03-02T09:00:00+00:00"
    now += dt.timedelta(days=7)
    assert template.render() == "2040-03-09T09:00:00+00:00"
