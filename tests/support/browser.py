"""The system's Chromium, and the owner's devices in it."""

import contextlib
import shutil

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect, sync_playwright

DESKTOP = {"viewport": {"width": 1280, "height": 860}}
PHONE = {"viewport": {"width": 375, "height": 760}, "has_touch": True, "is_mobile": True}

# If any of it is taken for HTML, there is an element of the class "planted".
MARKUP = "</textarea>\"'><img class=planted src=/planted><script class=planted>x()</script>{{7*7}}"

# This list replaces Playwright's own, so it repeats two of those. The others prepare the
# browser's unseen parts, which take three quarters of the time that a new device costs.
_UNWANTED = (
    "HttpsUpgrades", "PaintHolding", "WebUIOmniboxPopup", "WebUIOmniboxAimPopup",
    "PreloadTopChromeWebUI", "SpareRendererForSitePerProcess",
)  # fmt: skip
_QUIET = [
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--use-fake-device-for-media-stream",
    "--disable-gpu",  # There is none, and imitating one costs more than drawing without.
    f"--disable-features={','.join(_UNWANTED)}",
]
# An artifact's page is first shown with its scripts off, for as long as its cage takes to start.
_EXPECTED = ("Failed to load resource", "Blocked script execution in 'about:srcdoc'")
_FAULTS = """async () => {
    // A rule's findings all have the rule's own impact, so the lesser rules need not run.
    const lesser = axe._audit.rules.filter((rule) => ["minor", "moderate"].includes(rule.impact));
    const rules = Object.fromEntries(lesser.map((rule) => [rule.id, {enabled: false}]));
    const options = {rules, resultTypes: ["violations"], preload: false, selectors: false};
    return (await axe.run(document, options)).violations
        .flatMap((one) => one.nodes.map((node) => `${node.html}: ${node.failureSummary}`));
}"""

expect.set_options(timeout=30_000)


def launched(playwright, whole=True):
    """It resolves no name but those in .test, which lead to loopback.

    The headless shell is the same engine at less cost, but cannot notify, install or record.
    """
    names = ["chromium-headless-shell"] * (not whole) + ["chromium", "chromium-browser"]
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, "Chromium is missing. Run scripts/install --dev."
    return contextlib.closing(playwright.chromium.launch(executable_path=path, args=_QUIET))


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright, launched(playwright) as browser:
        yield browser


class Device:
    """One browser of the owner's. `page` is Playwright's, and `errors` what its console said."""

    def __init__(self, browser, owner, **options):
        self.origin, self.errors = f"http://127.0.0.1:{owner.port}", []
        usual = {"base_url": self.origin, "reduced_motion": "reduce", "service_workers": "block"}
        self.context = browser.new_context(**usual | options)
        self.page, self._owner = self.context.new_page(), owner
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", self._note)

    def _note(self, message):
        if message.type == "error" and not message.text.startswith(_EXPECTED):
            self.errors.append(message.text)

    def sign_in(self):
        code = self._owner.api("POST", "/devices/invitations")["code"]
        origin = {"origin": self.origin}
        assert self.context.request.post("/sign-in", data={"code": code}, headers=origin).ok
        return self

    def visit(self, path):
        assert self.page.goto(path).status == 200
        return self.page

    def looks_right(self):
        """At desktop width in the light, and at phone width in the dark."""
        page, size = self.page, self.page.viewport_size
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE_SCRIPT)
        for kind, scheme in ((DESKTOP, "light"), (PHONE, "dark")):
            page.set_viewport_size(kind["viewport"])
            page.emulate_media(color_scheme=scheme)
            expect(page.locator("[aria-busy], [aria-disabled]")).to_have_count(0)
            faults = page.evaluate(_FAULTS)
            assert faults == [], faults
            width = page.evaluate("document.documentElement.scrollWidth")
            assert width <= kind["viewport"]["width"]
        page.set_viewport_size(size)
        page.emulate_media(color_scheme="light")
        assert page.locator(".planted").count() == 0
        assert self.errors == []

    def close(self):
        self.context.close()
