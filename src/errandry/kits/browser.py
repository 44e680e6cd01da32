"""Playwright, which drives the system's Chromium."""

import os
from collections.abc import Iterable
from pathlib import Path

from errandry.core.browsing.programs import CHROMIUMS
from errandry.core.errors import ToolError
from errandry.kits.kit import Kit

KIT = Kit("the browser", "browser", ("playwright", "PIL"))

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


def chromium(programs: Iterable[str] = CHROMIUMS) -> Path:
    for program in programs:
        if os.access(program, os.X_OK):
            return Path(program).resolve()
    raise ToolError(
        "The browser needs Chromium, which is not installed. Run: sudo apt-get install chromium."
        " On Ubuntu, whose Chromium is a snap, install Google Chrome's .deb instead."
    )
