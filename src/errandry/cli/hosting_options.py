"""What the hosting commands share. Nothing of the extra is imported until one of them runs."""

import contextlib
import functools
import importlib.util
from collections.abc import Callable
from typing import Any

import click

from errandry.cli.options import json_flag, with_flags
from errandry.cli.terminal import tell
from errandry.core.errors import ErrandryError, InvalidInput
from errandry.core.tenancy import Quota

Command = Callable[..., None]

QUOTA = {
    "daily_steps": "Model calls in a day.",
    "daily_spend": "US dollars in a day, for models.",
    "tasks_at_once": "Tasks at the model at one time.",
    "cells": "Sandboxes at one time.",
    "command_memory_mb": "Memory for each process of a command.",
    "routines": "Schedules, watches and triggers.",
    "disk_mb": "The home's files and its ledger.",
    "requests_per_minute": "Requests to the app and the API.",
}


def need_the_extra() -> None:
    if not all(map(importlib.util.find_spec, ("dbos", "prometheus_client", "psycopg"))):
        raise ErrandryError(
            "Hosting is an extra that is not installed. Run `scripts/install --extra hosting`, or"
            ' for a package, `pip install ".[hosting]"` in a clone.'
        )


def with_admin(command: Command) -> Command:
    """Give a command an Admin as its first argument, and a --json flag as `as_json`."""

    @json_flag
    @functools.wraps(command)
    def wrapped(**arguments: object) -> None:
        need_the_extra()
        from errandry.hosting import whereabouts
        from errandry.hosting.admin import Admin
        from errandry.hosting.cluster import Cluster
        from errandry.hosting.directory import Directory

        context = click.get_current_context()
        env = whereabouts.variables(context.obj)
        with contextlib.closing(Directory(Cluster.find(env))) as directory:
            try:
                command(Admin(directory, env, tell), **arguments)
            except InvalidInput as error:
                raise InvalidInput(with_flags(str(error), context.command)) from None

    return wrapped


def with_quota(command: Command) -> Command:
    """An option for each part of a quota. Those that were given come as `wanted`."""

    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in QUOTA}
        command(wanted={name: one for name, one in given.items() if one is not None}, **arguments)

    for name, words in reversed(QUOTA.items()):
        usual = getattr(Quota(), name)
        kind, shown = (int, "N") if isinstance(usual, int) else (str, "USD")
        flag, words = f"--{name.replace('_', '-')}", f"{words} At first {usual}."
        click.option(flag, type=kind, metavar=shown, help=words)(wrapped)
    return wrapped
