"""What an operator has to hear before a worker takes its first shift."""

from collections.abc import Callable, Mapping
from pathlib import Path

from errandry.api.checkup import without_a_host
from errandry.cell.plan import code_folders
from errandry.core.errors import ErrandryError
from errandry.core.settings import Settings
from errandry.inference import choose
from errandry.inference.providers import route


def check(env: Mapping[str, str], volume: Path, tell: Callable[[str], None]) -> None:
    """Raises if no errand could run here."""
    if exposed := next((path for path in code_folders() if volume.is_relative_to(path)), None):
        raise ErrandryError(f"Every cell can read {exposed}. Keep the owners' folders outside it.")
    check_the_sandbox()
    if lack := _lack_of_a_model(env):
        tell(f"{lack}, so an owner's errands fail until they have chosen a model of their own.")


def check_the_sandbox() -> None:
    for finding in without_a_host(None):
        if finding.name == "sandbox" and not finding.ok:
            raise ErrandryError(f"The sandbox does not work here. {finding.detail}")


def _lack_of_a_model(env: Mapping[str, str]) -> str:
    if not (choice := choose.named(env, Settings())):
        return "No model is set in ERRANDRY_MODEL"
    to = route(choice.spec, choice.url, Settings())
    if not to.url:
        return "The embedded model is not offered to hosted owners"
    return f"{to.key_name} is not set" if to.hosted and not env.get(to.key_name) else ""
