"""Where an installation lies outside its home. It needs only the standard library."""

from collections.abc import Mapping
from pathlib import Path


def checkout(env: Mapping[str, str]) -> Path | None:
    """The folder with scripts/run that this Errandry comes from. A pip install has none."""
    installer = env.get("ERRANDRY_INSTALLER")
    root = Path(installer).parents[1] if installer else Path(__file__).parents[3]
    return root.resolve() if all((root / x).exists() for x in ("scripts/run", "uv.lock")) else None


def settings(env: Mapping[str, str]) -> Path:
    """The user's folder of settings, which holds their service's unit and its environment."""
    given = Path(env.get("XDG_CONFIG_HOME", ""))
    return given if given.is_absolute() else Path(env.get("HOME") or Path.home(), ".config")


def never_shared(env: Mapping[str, str]) -> list[Path]:
    """These hold the service's keys, or what runs outside any cell at a start or an update."""
    try:
        found = [settings(env) / name for name in ("errandry", "systemd")]
    except RuntimeError:  # A bare user id with no HOME, as in a container, has no service.
        found = []
    if root := checkout(env):
        found += [root / name for name in ("scripts", ".tools", ".git")]
    return [path.resolve() for path in found]
