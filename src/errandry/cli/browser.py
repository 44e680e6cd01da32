"""Opening a link in the owner's own browser."""

import subprocess
import sys
from collections.abc import Mapping

from errandry.cli.terminal import tell

_SCREENS = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME")
_SECRETS = ("_KEY", "_PASSPHRASE", "ERRANDRY_TOKEN")


def show_link(link: str, env: Mapping[str, str], launch: bool = True) -> None:
    tell(f"Open the app: {link}")
    tell("The link works once, for 15 minutes. `errandry open` makes another.")
    if launch:
        open_link(link, env)


def open_link(link: str, env: Mapping[str, str]) -> None:
    """Not without a screen, or a text browser would take over the terminal.

    A browser chatters and may outlive the command, so it gets no output, signals or secrets.
    """
    if any(env.get(name) for name in _SCREENS):
        plain = {name: value for name, value in env.items() if not name.endswith(_SECRETS)}
        silent = subprocess.DEVNULL
        subprocess.Popen(
            [sys.executable, "-I", "-m", "webbrowser", "-t", link],
            stdin=silent, stdout=silent, stderr=silent, env=plain, start_new_session=True,
        )  # fmt: skip
