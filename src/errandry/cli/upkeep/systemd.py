"""Errandry's unit in the user's systemd or the system's: where it lies, and what it is doing."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from errandry.cli.upkeep import files
from errandry.cli.upkeep.unit import NAME, Terms, terms_in, variables_in
from errandry.core.errors import Conflict, ErrandryError
from errandry.running import places

_WITHOUT = "Run `errandry up` under a supervisor of your own, or use the container."


@dataclass(frozen=True)
class Service:
    """`config` is /etc, or the user's folder of settings."""

    system: bool
    config: Path
    env: Mapping[str, str]

    @classmethod
    def of(cls, system: bool, env: Mapping[str, str]) -> "Service":
        return cls(system, Path("/etc") if system else places.settings(env), env)

    @classmethod
    def running_from(cls, code: Path, env: Mapping[str, str]) -> "Service | None":
        both = (cls.of(False, env), cls.of(True, env))
        return next((one for one in both if (t := one.terms()) and t.code == str(code)), None)

    @property
    def unit(self) -> Path:
        return self.config / "systemd" / ("system" if self.system else "user") / NAME

    @property
    def environment(self) -> Path:
        return self.config / "errandry/service.env"

    @property
    def journal(self) -> str:
        return "journalctl -u errandry" if self.system else "journalctl --user-unit errandry"

    def terms(self) -> Terms | None:
        return terms_in(self.unit.read_text(errors="replace")) if self.unit.is_file() else None

    def variables(self) -> dict[str, str]:
        there = self.environment.exists()
        return variables_in(self.environment.read_bytes().decode(errors="replace")) if there else {}

    def refuse_if_foreign(self) -> None:
        if os.path.lexists(self.unit) and not self.terms():
            raise Conflict(f"Errandry did not write {self.unit}, so it stays. Move it away first.")

    def state(self) -> dict[str, str]:
        """systemd's properties of the unit. Raises if there is no systemd to ask."""
        names = "ActiveState,SubState,UnitFileState,MainPID,NRestarts,ActiveEnterTimestamp"
        try:
            shown = self.systemctl("show", f"--property={names}", NAME)
        except ErrandryError as error:
            login = "" if self.system else "If it runs here, log in without su, or use --system. "
            raise ErrandryError(f"systemd does not answer. {error}\n{login}{_WITHOUT}") from None
        return dict(row.partition("=")[::2] for row in shown.splitlines())

    def is_on(self) -> bool:
        """Also between a crash and the next try."""
        return self.state().get("ActiveState") in ("active", "activating", "reloading")

    def stop(self) -> None:
        self.systemctl("stop", NAME)

    def start(self) -> None:
        """Returns once the daemon has said that it is ready."""
        try:
            self.systemctl("restart", NAME)
        except ErrandryError as error:
            raise ErrandryError(
                f"The service did not start. {error}\nSee: {self.journal}"
            ) from None

    def lingers(self) -> bool:
        """Whether the user's systemd runs from boot, and not only while they are logged in."""
        try:
            shown = self.run("loginctl", "show-user", str(os.getuid()), "--property=Linger")
        except ErrandryError:
            return False
        return shown.strip() == "Linger=yes"

    def uninstall(self) -> None:
        self.systemctl("disable", "--now", NAME)
        for path in (self.environment, self.unit):
            files.remove(path)
        if self.environment.parent.exists() and not any(self.environment.parent.iterdir()):
            self.environment.parent.rmdir()
        self.systemctl("daemon-reload")

    def systemctl(self, *arguments: str) -> str:
        return self.run("systemctl", "--system" if self.system else "--user", *arguments)

    def run(self, *command: str) -> str:
        try:
            done = subprocess.run(
                command, env=self.env, stdin=subprocess.DEVNULL, capture_output=True
            )
        except FileNotFoundError:
            raise ErrandryError(f"There is no {command[0]} here.") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()[-600:]
            raise ErrandryError(f"`{' '.join(command)}` failed: {said}")
        return done.stdout.decode(errors="replace")
