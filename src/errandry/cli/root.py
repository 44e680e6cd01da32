"""The `errandry` command, and how it reports an error."""

import importlib
import sys
from typing import Any

import click

from errandry import __version__
from errandry.cli.terminal import plain
from errandry.core.errors import ErrandryError

# Each lists its COMMANDS. They are loaded in this order, and only until the one wanted is found.
_MODULES = (
    "daemon", "errands", "decisions", "devices", "connect", "logins", "wallet", "reading",
    "artifacts", "schedules", "goals", "memory", "skills", "extensions", "hooks", "new",
    "importing", "suggestions", "notices", "pause", "channels", "activity", "usage", "arrange",
    "service", "update", "backup", "data", "logs", "wizard", "hosting",
)  # fmt: skip
_ONLY_AT_HOME = ("backup", "logs", "restore", "service", "share", "uninstall", "up", "update")
# Most lists are named in the plural, so these answer to theirs too.
PLURALS = {
    "channels": "channel", "goals": "goal", "schedules": "schedule", "shares": "share",
    "triggers": "trigger", "watches": "watch",
}  # fmt: skip


class _Root(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        self._load(until=cmd_name)
        return super().get_command(ctx, cmd_name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        self._load()
        return super().list_commands(ctx)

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

    def _load(self, until: str | None = None) -> None:
        for name in _MODULES:
            if until in self.commands:
                return
            for command in importlib.import_module(f"errandry.cli.{name}").COMMANDS:
                self.add_command(command)


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="errandry %(version)s")
def errandry() -> None:
    """A personal agent that you can leave alone. Try: errandry run "what can you do?" """
