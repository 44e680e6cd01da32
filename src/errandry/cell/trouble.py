"""Why the sandbox will not start, and how to put it right."""

import logging
from pathlib import Path

from errandry.core.errors import ErrandryError

_APPARMOR_FIX = """\
AppArmor restricts user namespaces here, as on Ubuntu 24.04. Allow them for bubblewrap alone:

  printf 'abi <abi/4.0>,\\nprofile errandry-bwrap /usr/bin/bwrap flags=(unconfined) {\\n  userns,\\n}\\n' |
    sudo tee /etc/apparmor.d/errandry-bwrap
  sudo apparmor_parser -r /etc/apparmor.d/errandry-bwrap"""  # noqa: E501

_NO_NESTING = ("no usable sandbox", "sandboxing failed", "new namespace", "credentials.cc")

_SWITCHES = (
    ("kernel/apparmor_restrict_unprivileged_userns", "1", _APPARMOR_FIX),
    (
        "kernel/unprivileged_userns_clone",
        "0",
        "Run: sudo sysctl kernel.unprivileged_userns_clone=1",
    ),
    ("user/max_user_namespaces", "0", "Run: sudo sysctl user.max_user_namespaces=16384"),
)

log = logging.getLogger(__name__)


class SandboxError(ErrandryError):
    """No cell could be made. Errandry never runs the work on the host instead."""


def failure(why: str, hosted: bool) -> SandboxError:
    """A hosted owner can mend nothing of the machine, and learns nothing of it."""
    if not hosted:
        return SandboxError(why)
    log.error("%s", why)
    return SandboxError("The sandbox did not start. This home is hosted: tell its operator.")


def explain(output: str | None, sysctl: Path = Path("/proc/sys")) -> str:
    """`output` is what bubblewrap printed, or None if it is not installed."""
    if output is None:
        return "The sandbox needs bubblewrap. Install it: sudo apt-get install bubblewrap"
    problem = f"The sandbox did not start: {output.strip()[-600:]}\n"
    if "Unknown option" in output:
        return problem + "Install bubblewrap 0.8 or newer."
    if "overlay" in output:
        return problem + "This folder cannot be an overlay here. Share it read-only instead."
    if not any(sign in output.lower() for sign in ("namespace", "permi", "no space")):
        return problem + "Run `errandry doctor`."
    for name, bad, fix in _SWITCHES:
        if (sysctl / name).exists() and (sysctl / name).read_text().strip() == bad:
            return problem + fix
    return problem + (
        "Errandry needs user namespaces. In a container, run it as an ordinary user with"
        " --security-opt seccomp=unconfined, apparmor=unconfined and systempaths=unconfined."
    )


def explain_nesting(output: str) -> str:
    """`output` is what Chromium printed as it failed to start in a cell."""
    if not any(sign in output.lower() for sign in _NO_NESTING):
        return f"Chromium did not start: {output.strip()[-600:]}\nRun `errandry doctor`."
    return (
        "Chromium's own sandbox did not start, since this system lets no user namespace be made"
        " inside bubblewrap's. The browser holds passwords, so it never runs without. Raise"
        " user.max_user_namespaces with sysctl if it is low. If an AppArmor profile such as"
        " bwrap-userns-restrict confines bubblewrap, disable that one. " + _APPARMOR_FIX
    )
