"""Starting Chromium inside the cell, with the proxy as its pages' only way out."""

import os
from pathlib import Path

from playwright.async_api import Browser, BrowserContext, Error, Playwright

from errandry.cell.browser import Setup
from errandry.cell.trouble import explain_nesting
from errandry.core.browsing.sights import HEIGHT, WIDTH
from errandry.core.errors import ToolError

DOWNLOADS = Path("/tmp/downloads")

# This list replaces Playwright's own, so it repeats those that matter on Linux.
_UNWANTED = (
    "AvoidUnnecessaryBeforeUnloadCheckSync", "AvoidCorsURLLoaderRestartOnRedirect", "PaintHolding",
    "HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "ThirdPartyStoragePartitioning",
    "LensOverlay", "MediaRouter", "OptimizationHints", "NetworkTimeServiceQuerying", "AimEnabled",
    "PreconnectToSearch", "DestroyProfileOnBrowserClose",
    # Parts that nobody sees here, and that would take most of the time to start.
    "WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "PreloadTopChromeWebUI", "InitialWebUI",
    "SpareRendererForSitePerProcess", "Translate",
    # These tell Chromium's maker about a page's forms, or load pages that nobody has asked for.
    "AutofillServerCommunication", "Prerender2", "FedCm",
)  # fmt: skip
_FLAGS = (
    f"--disable-features={','.join(_UNWANTED)}",
    # Only the context has a proxy, so what the browser asks for itself goes nowhere.
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--no-pings",
    "--deny-permission-prompts",
    "--disable-gpu",
    "--disable-smooth-scrolling",
    "--disable-crash-reporter",
    "--disable-blink-features=AutomationControlled",
    "--js-flags=--max-old-space-size=1024",
)
_START_MS = 60_000


async def launch(playwright: Playwright, setup: Setup) -> tuple[Browser, BrowserContext]:
    """The context is off the record, so it keeps no passwords and fills nothing in."""
    try:
        browser = await playwright.chromium.launch(
            executable_path=setup.program,
            args=[*_FLAGS, f"--ignore-certificate-errors-spki-list={setup.authority}"],
            chromium_sandbox=True,
            downloads_path=DOWNLOADS,
            env={"HOME": "/tmp", "PATH": os.defpath, "TZ": setup.zone, "LANG": "C.UTF-8"},
            timeout=_START_MS,
        )
    except Error as error:
        raise ToolError(explain_nesting(error.message)) from None
    context = await browser.new_context(
        proxy={"server": f"http://127.0.0.1:{setup.proxy_port}", "bypass": "<-loopback>"},
        viewport={"width": WIDTH, "height": HEIGHT},
        user_agent=_user_agent(browser.version),
        service_workers="block",
        reduced_motion="reduce",
    )
    return browser, context


def _user_agent(version: str) -> str:
    return (
        f"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)"
        f" Chrome/{version.partition('.')[0]}.0.0.0 Safari/537.36"
    )
