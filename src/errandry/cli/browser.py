"""Showing the owner a link to the app."""

import subprocess
import sys
from collections.abc import Mapping

from errandry.cli.terminal import tell

_SCREENS = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME")


def show_link(link: str, env: Mapping[str, str], launch: bool = True) -> None:
    """Without a screen it is only printed, or a text browser would take over the terminal."""
    tell(f"Open the app: {link}")
    tell("The link works once, for 15 minutes. `errandry open` makes another.")
    if launch and any(env.get(name) for name in _SCREENS):
        # A browser may outlive the daemon, so it gets neither its signals nor its secrets.
        plain = {name: value for name, value in env.items() if not _is_secret(name)}
        silent = subprocess.DEVNULL
        subprocess.Popen(
            [sys.executable, "-I", "-m", "webbrowser", "-t", link],
            stdin=silent, stdout=silent, stderr=silent, env=plain, start_new_session=True,
        )  # fmt: skip


def _is_secret(name: str) -> bool:
    return name.endswith(("_KEY", "_PASSPHRASE", "ERRANDRY_TOKEN"))
