"""The `errandry` command, and how it reports an error."""

import importlib
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import click

from errandry import __version__
from errandry.cli.terminal import plain
from errandry.core.errors import ErrandryError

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


class _Commands(Mapping[str, click.Command]):
    """Modules are loaded in order, and only until the command that is wanted is found."""

    def __getitem__(self, name: str) -> click.Command:
        for command in self._all():
            if command.name == name:
                return command
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return (str(command.name) for command in self._all())

    def __len__(self) -> int:
        return sum(1 for _ in self._all())

    def _all(self) -> Iterator[click.Command]:
        for name in _MODULES:
            yield from importlib.import_module(f"errandry.cli.{name}").COMMANDS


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


@click.group(
    cls=_Root, commands=_Commands(), context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, message="errandry %(version)s")
def errandry() -> None:
    """A personal agent that you can leave alone. Try: errandry run "what can you do?" """
