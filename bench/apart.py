"""Keeping others' code apart: in an environment of its own, and where there is only loopback."""

import os
import subprocess
import sys

UV = ("uv", "--quiet", "--system-certs", "--no-config")


def install(folder, *releases):
    wanted = " ".join(releases)
    if not ((mark := folder / "installed").exists() and mark.read_text() == wanted):
        print(f"Installing {wanted}.", file=sys.stderr)
        subprocess.run([*UV, "venv", "--clear", "--python", sys.executable, folder], check=True)
        packages = ["pip", "install", "--compile-bytecode", "--python", folder, *releases]
        subprocess.run([*UV, *packages], check=True)
        mark.write_text(wanted)


def restart_isolated(module):
    """Does not return. The module starts again with its arguments, and with `--isolated`."""
    isolate = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    os.execvp("bwrap", [*isolate, sys.executable, "-m", module, "--isolated", *sys.argv[1:]])
