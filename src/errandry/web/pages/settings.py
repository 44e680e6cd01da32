"""The list of settings, and the sections that are one plain form or list."""

import functools
import zoneinfo
from typing import NamedTuple

from errandry.core.channel import WEB_PUSH
from errandry.core.memory import IN_FORCE
from errandry.core.plurals import counted
from errandry.web.page import App, Page
from errandry.web.pages.models import in_words
from errandry.web.wording import dollars


class Standing(NamedTuple):
    """How a section stands, in a few words. One that is `wanting` needs the owner."""

    words: str
    wanting: bool = False


def index(app: App) -> Page:
    version = app.operations.health.status().version
    return Page("settings/index.html", standings=_standings(app), version=version)


def profile(app: App) -> Page:
    settings = app.operations.setup.settings()
    return Page("settings/profile.html", settings=settings, zones=zones(app))


def secrets(app: App) -> Page:
    return Page("settings/secrets.html", secrets=app.operations.setup.secrets())


def folders(app: App) -> Page:
    return Page("settings/folders.html", shares=app.operations.setup.shares())


async def budgets(app: App) -> Page:
    report, settings = await app.operations.usage.show(1), app.operations.setup.settings()
    return Page("settings/budgets.html", settings=settings, today=report.total, quota=report.quota)


def zones(app: App) -> list[tuple[str, str]]:
    """The choices for a time zone, with the one in force among them."""
    names = sorted({*_places(), app.operations.overview.zone()})
    return [(name, name.replace("_", " ")) for name in names]


@functools.cache
def _places() -> list[str]:
    names = zoneinfo.available_timezones()
    return ["UTC", *(name for name in names if "/" in name and not name.startswith("Etc/"))]


def _standings(app: App) -> dict[str, Standing]:
    operations, setup = app.operations, app.operations.setup
    settings, accounts = setup.settings(), operations.accounts.all()
    channels = [one for one in app.channels.all() if one.kind != WEB_PUSH]
    models = operations.models.show()
    skills = [one.status for one in operations.skills.all()]
    sources = operations.wallet.all()
    remembered = operations.memories.count(*IN_FORCE)
    standings = {
        "profile": Standing(settings.name),
        "memory": Standing(f"{remembered:,} kept" if remembered else "None"),
        "accounts": _count(len({account.name for account in accounts}), "account"),
        "models": Standing(in_words(models), wanting=not models.chosen),
        "grants": _count(operations.grants.count(), "grant"),
        "secrets": _count(len(setup.secrets()), "secret"),
        "logins": _count(len(operations.logins.all()), "login"),
        "wallet": Standing(next((one.name for one in sources if one.default), "None")),
        "folders": _count(len(setup.shares()), "folder"),
        "skills": _count(skills.count("active"), "skill"),
        "budgets": Standing(f"{dollars(settings.daily_spend).removesuffix('.00')} a day"),
        "channels": _count(len(channels), "channel"),
        "devices": _count(len(operations.devices.all()), "device"),
    }
    if any(account.lapsed for account in accounts):
        standings["accounts"] = Standing("Needs signing in", wanting=True)
    if any(source.expired for source in sources):
        standings["wallet"] = Standing("A card has expired", wanting=True)
    if waiting := operations.memories.count("proposed"):
        standings["memory"] = Standing(f"{waiting:,} to decide", wanting=True)
    if drafts := skills.count("draft"):
        standings["skills"] = Standing(f"{counted(drafts, 'draft')} to read", wanting=True)
    if any(channel.status != "working" for channel in channels):
        standings["channels"] = Standing("Needs a look", wanting=True)
    return {f"/settings/{name}": standing for name, standing in standings.items()}


def _count(number: int, noun: str) -> Standing:
    return Standing(counted(number, noun) if number else "None")


ROUTES = [
    ("GET", "/settings", index),
    ("GET", "/settings/profile", profile),
    ("GET", "/settings/secrets", secrets),
    ("GET", "/settings/folders", folders),
    ("GET", "/settings/budgets", budgets),
]
