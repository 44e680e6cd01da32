"""Which model is judged, and all that it needs of the machine."""

import asyncio
import contextlib
import os
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from errandry.cell.launch import Sandbox
from errandry.core.errors import ErrandryError
from errandry.core.settings import Settings
from errandry.inference.providers import OWN_KEY, route
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store
from errandry.vault.client import Vault
from tests.support.kits import KIT_ENV

SCRIPTED, CONFIGURED = "scripted", "configured"
OF_THE_MODEL = ("context_window", "tool_calls", "input_price", "output_price")


@dataclass(frozen=True)
class Judged:
    spec: str = SCRIPTED
    url: str = ""
    keys: dict = field(default_factory=dict, repr=False)
    settings: dict = field(default_factory=dict)

    def __str__(self):
        return self.spec + f" at {self.url}" * bool(self.url)

    @property
    def env(self):
        """Nothing else of the caller's environment reaches a world."""
        named = {"ERRANDRY_MODEL": self.spec, "ERRANDRY_MODEL_URL": self.url}
        return {"PATH": os.environ["PATH"], **KIT_ENV, **named, **self.keys}


def choose(spec, url, env):
    """A flag comes before the environment."""
    spec = (spec or env.get("ERRANDRY_MODEL", "")).strip() or SCRIPTED
    url = url or env.get("ERRANDRY_MODEL_URL", "")
    if spec == SCRIPTED:
        return Judged()
    if spec == CONFIGURED:
        return asyncio.run(_configured(url, env))
    url *= spec != "local"
    return Judged(spec, url, {name: env[name] for name in _key_names(spec, url) if env.get(name)})


def _key_names(spec, url):
    return [name for name in (route(spec, url, Settings()).key_name, OWN_KEY) if name]


async def _configured(url, env):
    """It reads copies, since even a reader of SQLite leaves files beside a database."""
    data = Path(env.get("XDG_DATA_HOME", ""))
    default = (data if data.is_absolute() else Path.home() / ".local/share") / "errandry"
    home = Path(env.get("ERRANDRY_HOME") or default).expanduser()
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        copy = Path(scratch)
        for file in (home / "ledger.db", home / "ledger.db-wal"):
            with contextlib.suppress(FileNotFoundError):
                shutil.copy(file, copy)
        store = stack.enter_context(contextlib.closing(Store(copy / "ledger.db")))
        standing = Ledger(store, float).standing
        if not (spec := standing.settings.model):
            raise ErrandryError(f"No model is chosen in {home}. Name one with --model.")
        named = choose(spec, url or standing.settings.model_url, env)
        names = [
            x for x in _key_names(spec, named.url) if x in standing.secrets.keys() - named.keys
        ]
        keys = await _stored(names, home, copy) if names else {}
    settings = {key: getattr(standing.settings, key) for key in OF_THE_MODEL}
    settings = {key: value for key, value in settings.items() if value is not None}
    return Judged(spec, named.url, named.keys | keys, settings)


async def _stored(names, home, scratch):
    with contextlib.closing(Sandbox(scratch / "etc")) as sandbox:
        copy = shutil.copytree(home / "vault", scratch / "vault")
        for path in copy.rglob("*"):
            sandbox.own(path)
        with contextlib.closing(Vault(sandbox, copy)) as vault:
            try:
                return {name: await vault.release(name) for name in names}
            except ErrandryError:
                advice = f"Set {' or '.join(names)} in the environment."
                raise ErrandryError(f"The vault in {home} is locked. {advice}") from None
