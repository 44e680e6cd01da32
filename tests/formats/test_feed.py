import json
import random

import pytest
from msgspec.structs import replace

from errandry.core.errors import InvalidInput
from errandry.formats.feed import MAX_ENTRIES, Entry, Feed, read_feed

URL = "https://news.test/feeds/all"
RSS = """<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom"><channel>
<title>Town news</title><atom:link rel="self" href="/feeds/all"/>
<item><itunes:title>Short</itunes:title><title>Fish &amp; chips</title>
<link>/fish?a=1&amp;b=2</link>
<guid isPermaLink="false">7</guid><pubDate>Mon, 04 Jan 2027 09:30:00 GMT</pubDate>
<description><![CDATA[<p>The <b>café</b> is</p><p>open.</p><script>x()</script>]]></description>
</item></channel></rss>"""
RDF = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
xmlns="http://purl.org/rss/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/">
<channel><title>Town news</title></channel>
<item rdf:about="7"><title>Fish &#38; chips</title><link>https://news.test/fish?a=1&b=2</link>
<dc:date>2027-01-04T09:30:00Z</dc:date><description>The caf&eacute; is open.</description></item>
</rdf:RDF>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://news.test/">
<title>Town news</title><entry><id>7</id><title type="html">Fish &amp;amp; chips</title>
<link rel="replies" href="talk"/><link href="fish?a=1&amp;b=2"/>
<updated>2027-02-02T00:00:00Z</updated><published>2027-01-04T09:30:00+00:00</published>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>The café is</p><p>open.</p></div>
</content></entry></feed>"""
ITEM = {"id": 7, "title": "Fish & chips", "url": "/fish?a=1&b=2"}
ITEM |= {"date_published": "2027-01-04T09:30:00Z", "content_html": "<p>The café is open.</p>"}
JSON = json.dumps(
    {"version": "https://jsonfeed.org/version/1.1", "title": "Town news", "items": [ITEM, 5]}
)


@pytest.mark.parametrize(
    "text",
    [
        RSS,
        RDF,
        ATOM,
        JSON,
        f"\n<b>Warning</b>: headers already sent\n{RSS}\n<!-- cached -->junk",
        RSS.replace("Town", "To\x08wn&#1;\u200b"),
    ],
    ids=["rss", "rdf", "atom", "json", "junk around it", "control characters"],
)
def test_each_kind_of_feed_gives_the_same_entry(text):
    link, date = "https://news.test/fish?a=1&b=2", "2027-01-04 09:30 +0000"
    entry = Entry("7", "Fish & chips", link, date, "The café is open.")
    feed = read_feed(text, URL)
    assert feed == Feed("Town news", (replace(entry, written=feed.entries[0].written),))
    assert "café" in feed.entries[0].written


def test_angle_brackets_in_a_title_are_kept():
    atom = ATOM.replace('type="html">Fish &amp;amp; chips', ">Use &lt;b&gt; less")
    rss = RSS.replace("Fish &amp; chips", "Why Vec&lt;T&gt; is &lt;em&gt;fast&lt;/em&gt;")
    titles = [read_feed(text).entries[0].title for text in (atom, rss)]
    assert titles == ["Use <b> less", "Why Vec<T> is fast"]


def test_declared_entities_are_never_expanded():
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    head = f'<!DOCTYPE rss [<!ENTITY e0 "ha">{levels}<!ENTITY far SYSTEM "other.xml">]>'
    text = f"{head}<rss><channel><title>&e12; &far;</title></channel></rss>"
    assert read_feed(text) == Feed("&e12; &far;", ())


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (RSS[:-20], "it is cut off"),
        (RSS.replace("</item>", ""), "broken in line 8"),
        (JSON[:-5], "broken or cut off"),
        ('{"items": []}', "no JSON Feed"),
        ("", "not RSS, Atom or a JSON Feed$"),
        (
            '<html><link rel="alternate" type="application/rss+xml" href="/rss"><feed >',
            "names its feed as https://news.test/rss$",
        ),
        (f"<rss>{'<item/>' * (MAX_ENTRIES + 1)}</rss>", "the limit is 10,000"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_no_whole_feed_is_refused_with_the_reason(text, why):
    with pytest.raises(InvalidInput, match=why):
        read_feed(text, URL)


def test_a_damaged_feed_is_read_or_refused():
    chance, refused = random.Random(4), 0
    pieces = [
        "<",
        ">",
        "&",
        "&#xD800;",
        "&#99999999;",
        '"',
        "\\ud800",
        "]]>",
        "<a:b>",
        "\0",
        "9" * 9,
    ]
    for _ in range(1000):
        text = chance.choice([RSS, RDF, ATOM, JSON])
        at = chance.randrange(len(text))
        text = text[:at] + chance.choice(pieces) + text[at + chance.randrange(4) :]
        try:
            read_feed(text, URL).text.encode()
        except InvalidInput:
            refused += 1
    assert 0 < refused < 1000


@pytest.mark.parametrize(("digits", "read"), [("9" * 5000, "\ufffd"), ("0" * 5000 + "65", "A")])
def test_a_character_reference_may_have_any_length(digits, read):
    feed = read_feed(f"<rss><item><description>a &amp;#{digits}; b</description></item></rss>")
    assert feed.entries[0].summary == f"a {read} b"
