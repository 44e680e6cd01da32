"""`errandry wallet` and `errandry logins`, as the owner uses them."""

import asyncio
import contextlib

import pytest

from errandry.api.logins import MAX_ORIGIN_CHARS, LoginOperations
from errandry.api.logins_shapes import NewLogin, SiteChoice
from errandry.cell.launch import Sandbox
from errandry.core.browsing.sights import Cookie, Jar
from errandry.core.errors import InvalidInput, NotFound
from errandry.engine.browsing.logins import Logins
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store
from errandry.vault.client import Vault
from tests.support.inproc import Clock
from tests.support.issuer import Privacy, Stripe

NUMBER, PASSWORD = "4000056655665556", " canary pässword "


def test_sources_and_logins_are_added_listed_and_removed_and_no_secret_shows(alone, servers):
    owner, privacy, stripe = alone.up(), servers(Privacy()), servers(Stripe("gbp"))
    printed = []

    def cli(*arguments, **options):
        done = owner.cli(*arguments, **options)
        printed.append(done.stdout + done.stderr)
        return printed[-1]

    def defaults(views):
        return {view["name"]: view["default"] for view in views}

    assert cli("wallet", "add", "card", stdin=f"{NUMBER}\r\n3/89\r\n737\r\n") == (
        "Added visa-5556, the default: Visa ending in 5556. "
        "Only Errandry enforces the amount, and the merchant gets the real number.\n"
    )
    assert "three lines" in cli("wallet", "add", "card", stdin=NUMBER, code=1)
    assert "card, privacy or stripe" in cli("wallet", "add", NUMBER, code=2)
    cli("wallet", "add", "privacy", "--url", privacy.url, stdin=privacy.key)
    account = "--cardholder", stripe.cardholder, "--currency", "gbp", "--url", stripe.url
    assert owner.json("wallet", "add", "stripe", *account, "--default", stdin=stripe.key) == {
        "name": "stripe",
        "kind": "stripe",
        "default": True,
        "summary": "Single-use cards from Stripe",
        "enforcement": "Stripe enforces the amount.",
        "currency": "GBP",
        "url": stripe.url,
        "expired": False,
    }
    assert "visa-5556 (default)" in cli("wallet", "default", "Visa-5556")

    add = "logins", "add", "Shop.Example.com/in?next=https://x.example", "--user", "sam"
    assert "Pass --user and --password-stdin" in cli(*add, code=1)
    assert "never one" in cli(*add, PASSWORD, code=2)
    assert "only on https://shop.example.com." in cli(*add, "--password-stdin", stdin=PASSWORD)

    owner.crash_and_restart()
    now = defaults(owner.json("wallet"))
    assert now == {"privacy": False, "stripe": False, "visa-5556": True}
    assert NUMBER.encode() not in owner.stored_bytes()
    left = defaults(owner.json("wallet", "remove", "visa-5556"))
    assert left == {"privacy": True, "stripe": False}
    login = {"origin": "https://shop.example.com", "site": "https://example.com", "user": "sam"}
    assert owner.json("logins", "sign-out", "example.com") == [login | {"has_password": True}]
    assert "No logins" in cli("logins", "remove", "https://shop.example.com/a?b=c&d")

    everywhere = owner.stored_bytes() + "".join(printed).encode()
    for secret in (NUMBER, PASSWORD.strip(), privacy.key, stripe.key):
        assert secret.encode() not in everywhere
    assert len(list(owner.home.rglob("*.secret"))) == 2


def test_a_login_is_for_one_origin_and_its_cookies_go_with_it(tmp_path):
    store, sandbox = Store(tmp_path / "ledger.db"), Sandbox(tmp_path / "etc")
    site, jar = "https://example.com", Jar((Cookie("session", "1", "example.com"),))

    async def main(vault):
        ledger = Ledger(store, Clock())
        logins = Logins(ledger, vault)
        operations = LoginOperations(ledger, logins, logins.drop_cookies)
        longest = f"https://{'a' * 60}.".ljust(MAX_ORIGIN_CHARS, "b")
        origins = {
            " WWW.Example.com:443/login#top ": "https://www.example.com",
            "bücher.example": "https://xn--bcher-kva.example",
            "http://localhost:3000/in": "http://localhost:3000",
            "http://[::1]:3000": "http://[::1]:3000",
            longest: longest,
        }
        for typed, origin in origins.items():
            assert (await operations.add(NewLogin(typed, " sam ", PASSWORD))).origin == origin
            assert await logins.password(origin) == PASSWORD
        for new, why in {
            ("http://example.com", "sam", "x"): "must be https",
            ("ftp://example.com", "sam", "x"): "no web address",
            ("https://sam:canary@example.com", "sam", "x"): "no user name or password",
            ("canary", "sam", "x"): "whole host",
            (f"{longest}b", "sam", "x"): "115 characters at most",
            ("example.com", " ", "x"): "A user name",
            ("example.com", "sam", "canary\nmore"): "A password",
            ("example.com", "sam", ""): "A password",
        }.items():
            with pytest.raises(InvalidInput, match=why) as refused:
                await operations.add(NewLogin(*new))
            assert "canary" not in str(refused.value)

        for change, cookies in (
            (lambda: operations.add(NewLogin("www.example.com", "sam", "newer")), jar),
            (lambda: operations.add(NewLogin("www.example.com", "kim", "other")), None),
            (lambda: operations.sign_out(SiteChoice("shop.example.com")), None),
        ):
            await logins.keep_cookies(site, jar)
            await change()
            assert await logins.cookies(site) == cookies

        await logins.keep_cookies(site, jar)
        for typed in ("mail.example.com", "", "http://"):
            with pytest.raises(NotFound):
                await operations.remove(typed)
        for typed in ("example.com", "bücher.example", "localhost:3000", "[::1]:3000", longest):
            await operations.remove(typed)
        assert (operations.all(), list((tmp_path / "vault").glob("*.secret"))) == ([], [])
        with pytest.raises(NotFound, match="no login at that address"):
            await operations.sign_out(SiteChoice(site))

    async def with_vault():
        with contextlib.closing(Vault(sandbox, tmp_path / "vault")) as vault:
            await main(vault)

    with contextlib.closing(store), contextlib.closing(sandbox):
        asyncio.run(with_vault())
