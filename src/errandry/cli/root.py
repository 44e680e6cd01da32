"""The `errandry` command, and how it reports an error."""

import sys
from typing import Any

import click

from errandry import __version__
from errandry.cli import (
    activity,
    arrange,
    artifacts,
    backup,
    channels,
    connect,
    daemon,
    data,
    decisions,
    devices,
    errands,
    extensions,
    goals,
    hooks,
    hosting,
    importing,
    logins,
    logs,
    memory,
    new,
    notices,
    pause,
    reading,
    schedules,
    service,
    skills,
    suggestions,
    update,
    usage,
    wallet,
    wizard,
)
from errandry.cli.terminal import plain
from errandry.core.errors import ErrandryError

_ONLY_AT_HOME = ("backup", "logs", "restore", "service", "share", "uninstall", "up", "update")
# Most lists are named in the plural, so these answer to theirs too.
PLURALS = {
    "channels": "channel", "goals": "goal", "schedules": "schedule", "shares": "share",
    "triggers": "trigger", "watches": "watch",
}  # fmt: skip


class _Root(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        args = [PLURALS.get(args[0], args[0]), *args[1:]]
        is_remote = (ctx.obj or {}).get("ERRANDRY_URL", "").strip()
        if is_remote and args[0] in _ONLY_AT_HOME and not {"-h", "--help"} & set(args):
            raise ErrandryError(
                f"`errandry {args[0]}` is for a home on this machine, and ERRANDRY_URL names a"
                " server. Unset it, or ask whoever runs that server."
            )
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            for argument in sys.argv:
                argument.encode()
        except UnicodeError:
            raise click.UsageError("An argument is not valid UTF-8. Retype or rename it.") from None
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ErrandryError, OSError) as error:
            raise click.ClickException(plain(str(error))) from None


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="errandry %(version)s")
def errandry() -> None:
    """A personal agent that you can leave alone. Try: errandry run "what can you do?" """


for _module in (
    daemon,
    errands,
    decisions,
    devices,
    connect,
    logins,
    wallet,
    reading,
    artifacts,
    schedules,
    goals,
    memory,
    skills,
    extensions,
    hooks,
    new,
    importing,
    suggestions,
    notices,
    pause,
    channels,
    activity,
    usage,
    arrange,
    service,
    update,
    backup,
    data,
    logs,
    wizard,
    hosting,
):
    for _command in _module.COMMANDS:
        errandry.add_command(_command)
