import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errandry.core.errors import InvalidInput
from errandry.core.http import Url
from errandry.core.transcript import Trail


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (" HTTPS://Example.ORG.:443 ", "https://example.org/"),
        ("http://example.org:8080/a b?q=ü#part", "http://example.org:8080/a%20b?q=%C3%BC"),
        ("https://bücher.example/", "https://xn--bcher-kva.example/"),
        ("http://a.example/x/%2e%2E/./%61dmin%2f/.?%61", "http://a.example/admin%2F/?%61"),
        ("http://[0:0::1]:80/", "http://[::1]/"),
    ],
)
def test_a_url_has_one_spelling(text, plain):
    assert str(Url.parse(text)) == plain


@pytest.mark.parametrize(
    "text",
    [
        "file:///etc/passwd", "example.org", "http://", "http://good.example@bad.example/",
        "http://a.example/\r\nx: y", "http://2130706433/", "http://0x7f.1/", "http://0177.0.0.1/",
        "http://127.1/", "http://a.example:0/", "http://a.example:99999/", "http://[fe80::1%eth0]/",
        "http://a.example\\.b.example/", "http://a.example/" + "x" * 9000,
    ],
)  # fmt: skip
def test_a_url_that_could_be_read_two_ways_is_refused(text):
    with pytest.raises(InvalidInput, match="Cannot use the URL"):
        Url.parse(text)


@settings(derandomize=True, max_examples=500, database=None)
@given(st.text("ab1.:/?#[]@%\\ é。-_", max_size=20))
def test_what_is_shown_of_a_url_parses_to_the_same_url(rest):
    try:
        url = Url.parse(f"http://{rest}")
    except InvalidInput:
        return
    assert Url.parse(str(url)) == url
    assert str(url).isascii()


@pytest.mark.parametrize(
    ("words", "destination", "seen"),
    [
        ("See https://a.example/x.", "https://a.example/x", "typed"),
        ("(see https://a.example/wiki/B_(c))", "https://a.example/wiki/B_(c)", "typed"),
        ("请看https://a.example/x，谢谢", "https://a.example/x", "typed"),
        ("look at a.example/x", "https://a.example/x", "typed"),
        ("See https://a.example/x", "https://a.example/x?data", "new"),
        ("See https://a.example/secret", "https://a.example/sec", "new"),
        ("mail sam@a.example", "https://a.example/", "new"),
        ("mail sam@a.example.", "sam@a.example", "typed"),
        ("mail sam@a.example.org", "sam@a.example", "new"),
    ],
)
def test_only_a_whole_destination_counts_as_typed(words, destination, seen):
    trail = Trail()
    trail.hear(words)
    assert trail.of(destination)[0] == seen


def test_a_bare_host_means_https_even_if_its_query_holds_a_url():
    typed = "a.test:8443/in?next=https://b.test/"
    assert str(Url.typed(typed)) == f"https://{typed}"
    with pytest.raises(InvalidInput, match="must begin with http"):
        Url.typed("mailto:sam")


def test_the_limit_holds_for_a_url_as_it_is_sent():
    fits = Url.parse("https://a.test/" + "é" * 1300)
    assert Url.parse(str(fits)) == fits
    with pytest.raises(InvalidInput, match="once it is escaped"):
        Url.parse("https://a.test/" + "é" * 1400)


@pytest.mark.parametrize(
    ("href", "path"), [("x;", "/a;b/x;"), ("..;x", "/a;b/..;x"), (";y", "/a;b/;y"), ("../z", "/z")]
)
def test_a_semicolon_in_a_link_is_a_letter_like_any_other(href, path):
    assert Url.linked(href, "https://a.test/a;b/c;d").path == path


def test_only_tls_or_loopback_is_confidential():
    here = ["127.0.0.2", "[::1]", "[::ffff:127.0.0.1]", "localhost", "shop.localhost"]
    away = ["10.0.0.1", "[64:ff9b::7f00:1]", "[2002:7f00:1::]", "localhost.example", "xlocalhost"]
    assert [host for host in here + away if Url.parse(f"http://{host}").is_confidential] == here
    assert all(Url.parse(f"https://{host}").is_confidential for host in away)
