"""Making this Errandry, as it is run now, into a service."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from errandry.cli.upkeep import files, unit
from errandry.cli.upkeep.systemd import Service
from errandry.core.errors import Conflict, ErrandryError
from errandry.home import Home
from errandry.inference.providers import PROVIDERS
from errandry.running.places import checkout

# The default home of the service's user, so that a command which is run as that user finds it.
SYSTEM_HOME = unit.SYSTEM_FOLDER / ".local/share/errandry"

_CARRIED = re.compile(
    r"ERRANDRY_(?!(HOME|INSTALLER|SERVICE|CGROUP)$)\w+|(?i:(https?|no)_proxy)|BRAVE_API_KEY|OLLAMA_HOST"
    r"|SSL_CERT_FILE|HF_ENDPOINT|TZ",
    re.ASCII,
)


def code(env: Mapping[str, str]) -> Path:
    return checkout(env) or Path(sys.prefix).resolve()


def terms(env: Mapping[str, str], port: int, system: bool) -> unit.Terms:
    root = checkout(env)
    command = [str(root / "scripts/run")] if root else [sys.executable, "-P", "-m", "errandry"]
    home = SYSTEM_HOME if system else Home.find(env).path
    return unit.Terms(str(code(env)), command, str(home), port)


def carried(env: Mapping[str, str], system: bool) -> dict[str, str]:
    """The variables that Errandry reads. Another user has a PATH and a cache of its own."""
    names = {provider.key_name for provider in PROVIDERS.values()}
    names |= set() if system else {"PATH", "XDG_CACHE_HOME"}
    found = {k: v for k, v in env.items() if v and (k in names or _CARRIED.fullmatch(k))}
    if "SSL_CERT_FILE" in found:
        found["SSL_CERT_FILE"] = os.path.abspath(found["SSL_CERT_FILE"])
    return found


def merged(before: Mapping[str, str], now: Mapping[str, str]) -> dict[str, str]:
    """What was set earlier stays, except for the address and key of a model that is replaced."""
    stale = ["ERRANDRY_MODEL_KEY"] * _differs("ERRANDRY_MODEL_URL", before, now)
    stale += ["ERRANDRY_MODEL_URL", "ERRANDRY_MODEL_KEY"] * _differs("ERRANDRY_MODEL", before, now)
    return {**{name: value for name, value in before.items() if name not in stale}, **now}


def _differs(name: str, before: Mapping[str, str], now: Mapping[str, str]) -> bool:
    return name in now and now[name] != before.get(name)


def write(service: Service, wanted: unit.Terms, variables: Mapping[str, str], to: Path) -> None:
    """Only write the two files into a folder, for whoever puts them in place."""
    text = unit.unit_text(wanted, service.environment, service.system)
    target, environment = to / unit.NAME, to / service.environment.name
    for path, is_ours in ((target, unit.terms_in), (environment, unit.is_environment)):
        if path.exists() and not is_ours(path.read_text(errors="replace")):
            raise Conflict(f"Errandry did not write {path}, so it stays. Name another folder.")
    files.write(environment, unit.environment_text(variables), 0o600)
    files.write(target, text)


def install(service: Service, wanted: unit.Terms, variables: Mapping[str, str]) -> None:
    text = unit.unit_text(wanted, service.environment, service.system)
    environment = unit.environment_text(variables)
    service.refuse_if_foreign()
    if (before := service.terms()) and before.home != wanted.home:
        raise Conflict(f"The service runs {before.home}. Run `errandry service uninstall` first.")
    if not service.is_on():
        with files.alone_in(Path(wanted.home)):
            pass
    if service.system:
        user = f'u {unit.SYSTEM_USER} - "Errandry" {unit.SYSTEM_FOLDER}'
        service.run("systemd-sysusers", "--inline", user)
    files.write(service.environment, environment, 0o600)
    files.write(service.unit, text)
    service.systemctl("daemon-reload")
    service.systemctl("enable", unit.NAME)
    service.start()


def refuse_if_private(*folders: Path) -> None:
    """The system service's user has to get at the code and at Python."""
    for folder in folders:
        for step in (*reversed(folder.parents), folder):
            if not step.stat().st_mode & 0o001:
                raise ErrandryError(
                    f"The user {unit.SYSTEM_USER} could not enter {step}, so it cannot run"
                    f" {folder}. Clone Errandry into /opt/errandry, and use the system's Python."
                )
