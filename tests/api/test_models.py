"""Choosing a model, changing several settings at once, and the starter grants."""

import asyncio
from decimal import Decimal

import pytest

from errandry.api import shapes as s
from errandry.api.accounts.shapes import NewAccount
from errandry.api.model_shapes import ChoiceView, NewModel
from errandry.core.errors import Conflict, InvalidInput, NotFound
from errandry.core.settings import Settings
from tests.support.inproc import hosted
from tests.support.web import Model, Response, Site

KEY = "the-right-key-0123"


@pytest.fixture
def env(alone):
    del alone.env["ERRANDRY_MODEL"], alone.env["ERRANDRY_MODEL_URL"]
    return alone.env


def play(env, story):
    async def main():
        async with hosted(env) as host:
            await story(host.operations)

    asyncio.run(main())


def keys_seen(server):
    return [request.headers.get("authorization") for request in server.requests]


def test_several_settings_change_together_or_not_at_all(env):
    async def story(operations):
        setup = operations.setup
        changed = setup.change({"name": " Ines ", "daily_spend": "$3", "quiet_hours": "10pm-7am"})
        assert changed == Settings(name="Ines", daily_spend=Decimal(3), quiet_hours="22:00-07:00")
        with pytest.raises(InvalidInput, match="'Mars' is not a time zone"):
            setup.change({"name": "Bo", "zone": "Mars"})
        with pytest.raises(NotFound, match="no setting 'colour'"):
            setup.change({"name": "Bo", "colour": ""})
        assert setup.change({}) == changed
        assert setup.change({"daily_spend": "", "quiet_hours": " "}) == Settings(name="Ines")

    play(env, story)


def test_a_key_that_fails_its_trial_leaves_the_one_that_works(env, alone, model):
    def answer(_):
        right = keys_seen(model)[-1] == f"Bearer {KEY}"
        return "OK" if right else Response('{"error": {"message": "No."}}', 401)

    async def story(operations):
        models = operations.models
        chosen = await models.choose(
            "main", NewModel("other", "a", model.base_url, KEY, check=True)
        )
        assert chosen.in_use == ChoiceView("other", "a", model.base_url, "vault")
        with pytest.raises(InvalidInput, match=r"The API key was rejected\.$"):
            await models.choose("main", NewModel("other", "b", model.base_url, "no", check=True))
        assert await models.test("main") == chosen

    model.script(answer)
    play(env, story)
    assert keys_seen(model) == [f"Bearer {KEY}", "Bearer no", f"Bearer {KEY}"]
    assert KEY.encode() not in alone.stored_bytes()


@pytest.mark.parametrize("role", ["main", "fallback"])
def test_a_stored_key_follows_to_another_server_only_when_asked(env, model, servers, role):
    other = servers(Model())

    async def story(operations):
        async def choose(server, **fields):
            new = NewModel("other", "mine", server.base_url, check=True, **fields)
            await operations.models.choose(role, new)

        await choose(model, key=KEY)
        await choose(model)
        await choose(other, keep_key=True)
        await choose(model)
        await operations.models.test(role)
        assert operations.setup.secrets() == []

    play({**env, "OPENAI_API_KEY": "only-for-openai"}, story)
    assert keys_seen(model) == [f"Bearer {KEY}", f"Bearer {KEY}", None, None]
    assert keys_seen(other) == [f"Bearer {KEY}"]


@pytest.mark.parametrize(
    ("name", "provider"), [("ERRANDRY_MODEL_KEY", "other"), ("OPENAI_API_KEY", "openai")]
)
def test_a_key_that_cannot_be_left_behind_needs_the_owners_yes(env, model, name, provider):
    async def story(operations):
        new = NewModel(provider, "mine", model.base_url, check=True)
        await operations.setup.store_secret("ERRANDRY_MODEL_KEY", s.NewSecret("of an old server"))
        with pytest.raises(Conflict, match=f"{name} would go to {model.endpoint}"):
            await operations.models.choose("main", new)
        await operations.setup.remove_secret("ERRANDRY_MODEL_KEY")
        new.keep_key = True
        await operations.models.choose("main", new)

    play({**env, name: KEY}, story)
    assert keys_seen(model) == [f"Bearer {KEY}"]


def test_a_server_that_is_set_up_as_openai_keeps_its_key_when_it_is_chosen_again(env, model):
    async def story(operations):
        operations.setup.change({"model": "openai:old", "model_url": model.base_url})
        await operations.models.choose("main", NewModel("other", "new", model.base_url, check=True))
        assert operations.setup.settings() == Settings(model="openai:new", model_url=model.base_url)

    play({**env, "OPENAI_API_KEY": KEY}, story)
    assert keys_seen(model) == [f"Bearer {KEY}"]


def test_a_hosted_provider_gets_its_own_key_and_no_earlier_address(env, model):
    refused = {
        "Anthropic needs an API key": NewModel("anthropic", check=True),
        "no provider 'acme'": NewModel("acme"),
        "Give the model's name": NewModel("other", url=model.base_url),
        "no password, query": NewModel("other", "a", f"{model.base_url}?key=1"),
        "takes no name": NewModel("local", key=KEY),
        "one line": NewModel("anthropic", key="a\nb"),
    }

    async def story(operations):
        await operations.models.choose("main", NewModel("other", "a", model.base_url))
        for advice, new in refused.items():
            with pytest.raises(InvalidInput, match=advice):
                await operations.models.choose("main", new)
        await operations.models.choose("main", NewModel("anthropic", "opus", key=KEY))
        assert operations.setup.settings() == Settings(model="anthropic:opus")
        assert operations.setup.secrets() == [s.SecretView("ANTHROPIC_API_KEY", "", "")]

    play(env, story)


def test_the_registries_are_those_that_pip_and_npm_name(env, servers, tmp_path):
    index = servers(Site({"/simple/pip/": Response('<a href="https://files.test/pip.whl#x">')}))
    said = {"python3": f"--index-url <url> (default {index.url}/simple)", "npm": "https://js.test/"}
    (tools := tmp_path / "tools").mkdir()

    async def story(operations):
        with pytest.raises(NotFound, match="Neither pip nor npm"):
            await operations.registries.grant()
        for name, words in said.items():
            (tools / name).write_text(f"#!/bin/sh\necho '{words}'\n")
            (tools / name).chmod(0o755)
        granted = await operations.registries.grant()
        sites = [grant.destination for grant in granted]
        assert sites == ["https://js.test", index.url, "https://files.test"]
        assert await operations.registries.grant() == granted == operations.grants.all()

    play({**env, "PATH": str(tools)}, story)


def test_a_form_can_still_ask_for_the_client_that_a_plan_must_have(env):
    async def story(operations):
        wish = NewAccount("all", "ines@gmail.com")
        offer = await operations.accounts.offer(wish)
        assert (offer.provider, offer.needs_client_id) == ("Google", True)
        assert offer.password_for == ["mail"]
        with pytest.raises(InvalidInput, match="OAuth sign-in, which needs the --client-id"):
            await operations.accounts.plan(wish)

    play(env, story)


def test_a_typed_key_is_not_kept_for_a_server_that_the_environment_names(alone):
    async def story(operations):
        with pytest.raises(Conflict, match="ERRANDRY_MODEL_URL is set"):
            await operations.models.choose("main", NewModel("other", "x", "https://b.test", KEY))
        assert operations.setup.secrets() == []

    play(alone.env, story)
