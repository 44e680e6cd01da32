"""What an operator has to hear before a worker takes its first shift."""

from collections.abc import Callable, Mapping
from pathlib import Path

from errandry.api.checkup import without_a_host
from errandry.cell.plan import code_folders
from errandry.core.errors import ErrandryError
from errandry.core.settings import Settings
from errandry.inference import choose
from errandry.inference.providers import PROVIDERS, route


def check(env: Mapping[str, str], volume: Path, tell: Callable[[str], None]) -> None:
    """Raises if no errand could run here."""
    if exposed := next((path for path in code_folders() if volume.is_relative_to(path)), None):
        raise ErrandryError(f"Every cell can read {exposed}. Keep the owners' folders outside it.")
    for finding in without_a_host(None):
        if finding.name == "sandbox" and not finding.ok:
            raise ErrandryError(f"The sandbox does not work here. {finding.detail}")
    if choice := choose.named(env, Settings()):
        to = route(choice.spec, choice.url, Settings())
        if to.hosted and not env.get(to.key_name):
            tell(f"{to.key_name} is not set, so each owner has to store a key of their own.")
    elif not any(env.get(provider.key_name) for provider in PROVIDERS.values()):
        tell(
            "No model is set, so an owner's errands fail until they have stored a key of their"
            " own. To give all of them one, set ERRANDRY_MODEL and its key, and start again."
        )
