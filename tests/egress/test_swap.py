import asyncio
import base64
import html
import json
from urllib.parse import quote_plus

from hypothesis import given, settings
from hypothesis import strategies as st

from errandry.core.browsing.hiding import HIDDEN, without
from errandry.egress.swap import Swap

SECRET = "abab/abab+key"


def scrubbed(chunks):
    async def source():
        for chunk in chunks:
            yield chunk

    async def main():
        return [chunk async for chunk in swap.scrub_stream(source())]

    swap = Swap()
    swap.hide(SECRET, "<S>")
    return asyncio.run(main())


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from([SECRET, "ab", "abab/", " ", "key"])), st.integers(1, 20))
def test_a_secret_is_stripped_however_the_reply_is_cut_up(parts, size):
    whole = "".join(parts).encode()
    chunks = [whole[at : at + size] for at in range(0, len(whole), size)]
    assert b"".join(scrubbed(chunks)) == whole.replace(SECRET.encode(), b"<S>")


def test_a_stream_is_not_held_up_by_text_that_cannot_start_a_secret():
    assert scrubbed([b"data: 1\n\n", b"data: 2\n\n"]) == [b"data: 1\n\n", b"data: 2\n\n"]


def test_escaped_and_encoded_echoes_are_stripped_too():
    echoes = [b"abab%2Fabab%2Bkey", b"abab\\/abab+key"]
    echoes += [base64.b64encode(f"{user}:{SECRET}".encode()) for user in ("a", "ab", "abc")]
    echoes += [b"abab/abab%2Bkey", b"abab%2fabab%2bkey", b"abab%252Fabab%252Bkey"]
    assert all(b"<S>" in b"".join(scrubbed([echo])) for echo in echoes)


def test_the_proxy_and_the_browser_hide_the_same_echoes():
    secret, swap = "pä ss<w>'r\"d&???~~~", Swap()
    swap.hide(secret, HIDDEN)
    echoes = [html.escape(secret), html.escape(secret, quote=False), quote_plus(secret)]
    echoes += [json.dumps(secret, ensure_ascii=only) for only in (True, False)]
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        echoes += [encode(f"{user}:{secret}.".encode()).decode() for user in ("a", "ab", "abc")]
    for echo in echoes:
        assert HIDDEN in swap.scrub(echo.encode()).decode()
        assert HIDDEN in without([secret], echo)
