"""`errandry setup`: plain questions, so that it works over SSH and in any terminal."""

import contextlib
import os
import sys
from collections.abc import Callable

import click

from errandry.api import model_shapes as m
from errandry.api import shapes as s
from errandry.cli.session import Session, path
from errandry.cli.terminal import plain
from errandry.core.errors import ErrandryError
from errandry.core.http import Url
from errandry.core.settings import Settings


@click.command()
@click.pass_obj
def setup(env: dict[str, str]) -> None:
    """Choose a model, give your name and time zone, and pick starter grants."""
    with Session(env, works=True) as session:
        now = session.call("GET", "/api/settings", Settings)
        click.echo("Press Enter to take what stands in brackets. Each answer is saved at once.\n")
        _model(session)
        _ask(session, "name", "\nYour name", now.name)
        _ask(session, "zone", "Your time zone", now.zone or _system_zone(env))
        _starter_grants(session)
        click.echo()
        for check in session.call("GET", "/api/doctor", list[s.Check]):
            if not check.ok:
                click.secho(f"Still to mend: {plain(check.detail)}", fg="yellow")
        click.echo('Set up. Try `errandry chat`, or `errandry run "..."`.')


def _model(session: Session) -> None:
    now = session.call("GET", "/api/models", m.ModelsView)
    if now.lent and click.confirm("Keep the model that the operator lends?", True):
        return
    titles = {provider.id: provider.title for provider in now.providers}
    titles["other"] += ", such as llama.cpp or vLLM"
    titles["local"] = "The embedded model: no key, a download of about 3 GB, simple errands only"
    for number, title in enumerate(titles.values(), start=1):
        click.echo(f"  {number}. {title}")
    was = "other" if now.main.provider == "openai" and now.main.url else now.main.provider
    keyed = (provider.id for provider in now.providers if provider.key)
    default = list(titles).index(was or next(keyed, "local")) + 1
    number = click.prompt("Model", default, type=click.IntRange(1, len(titles)))

    def choose() -> None:
        new = m.NewModel("local")
        if number <= len(now.providers):
            provider = now.providers[number - 1]
            new = _details(provider, now.main, is_same=provider.id == was)
        session.call("PUT", "/api/models/main", m.ModelsView, new)

    _until_accepted(choose)
    for name in now.overrides:
        click.secho(f"{name} is set, and wins over this choice.", fg="yellow")


def _details(provider: m.ProviderView, before: m.ChoiceView, is_same: bool) -> m.NewModel:
    suggested = before.name if is_same else provider.default_model
    new = m.NewModel(provider.id, click.prompt("Its name", suggested or None))
    if not provider.hosted:
        usual = (before.url if is_same else "") or provider.url
        new.url = click.prompt("Its URL", usual, value_proc=_web_address)
    if provider.id != "ollama":
        question = "Its key, for the vault (Enter to leave it as it is)"
        new.key = click.prompt(question, "", hide_input=sys.stdin.isatty(), show_default=False)
    typed_wins = new.key and before.own_key != "environment"
    if new.url and before.own_key and not typed_wins:
        question = "ERRANDRY_MODEL_KEY is set. Is it for this server?"
        new.keep_key = before.url in ("", new.url) or click.confirm(question)
    return new


def _web_address(typed: str) -> str:
    try:
        Url.parse(typed)
    except ErrandryError as error:
        raise click.UsageError(plain(str(error))) from None
    return typed


def _starter_grants(session: Session) -> None:
    click.echo("\nA task that has read your files asks before its commands go online.")
    if not click.confirm("Let commands read the registries of pip and npm without asking?", True):
        return
    try:
        grants = session.call("POST", "/api/grants/registries", list[s.GrantView])
        click.echo(plain(f"Granted: {', '.join(grant.destination for grant in grants)}."))
    except ErrandryError as error:
        click.echo(plain(str(error)))


def _ask(session: Session, key: str, question: str, default: str) -> None:
    _until_accepted(
        lambda: _put(session, key, click.prompt(question, default, show_default=bool(default)))
    )


def _put(session: Session, key: str, value: str) -> None:
    session.call("PUT", path("/api/settings/{}", key), Settings, s.NewValue(value))


def _until_accepted(ask: Callable[[], None]) -> None:
    while True:
        try:
            return ask()
        except ErrandryError as error:
            click.secho(plain(str(error)), fg="red")


def _system_zone(env: dict[str, str]) -> str:
    with contextlib.suppress(OSError):
        return env.get("TZ") or os.readlink("/etc/localtime").partition("zoneinfo/")[2] or "UTC"
    return "UTC"


COMMANDS = (setup,)
