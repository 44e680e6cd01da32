"""Playwright, which drives the system's Chromium."""

import os
from collections.abc import Iterable
from pathlib import Path

from errandry.core.errors import ToolError
from errandry.kits.kit import Kit

KIT = Kit("the browser", "browser", ("playwright", "PIL"))

# The commands on PATH are scripts that read /etc, or start a snap. Neither works in a cell.
PROGRAMS = (
    "/usr/lib/chromium/chromium",
    "/usr/lib64/chromium-browser/chromium-browser",
    "/usr/lib/chromium-browser/chromium-browser",
    "/usr/lib64/chromium/chrome",
    "/opt/google/chrome/chrome",
)
# Settings that have no flag. Chromium and Chrome read them from these folders of a cell's /etc.
POLICY_FOLDERS = ("chromium/policies/managed", "opt/chrome/policies/managed")
POLICY = {
    "URLBlocklist": ["file://*", "chrome://*", "devtools://*", "view-source:*"],
    "AlwaysOpenPdfExternally": True,
    "PasswordManagerEnabled": False,
    "AutofillAddressEnabled": False,
    "AutofillCreditCardEnabled": False,
    "PaymentMethodQueryEnabled": False,
    "PrintingEnabled": False,
    "SafeBrowsingProtectionLevel": 0,
    "NetworkPredictionOptions": 2,  # no connection or page ahead of need
}


def chromium(programs: Iterable[str] = PROGRAMS) -> Path:
    for program in programs:
        if os.access(program, os.X_OK):
            return Path(program).resolve()
    raise ToolError(
        "The browser needs Chromium, which is not installed. Run: sudo apt-get install chromium."
        " On Ubuntu, whose Chromium is a snap, install Google Chrome's .deb instead."
    )
