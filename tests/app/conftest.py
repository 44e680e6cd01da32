import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import DESKTOP, Device, launched


@pytest.fixture(scope="package")
def playwright():
    """Playwright keeps an event loop running, so it must be gone before other tests start one."""
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="package")
def browser(playwright):
    with launched(playwright, whole=False) as started:
        yield started


@pytest.fixture
def whole_browser(playwright):
    """A test names it before `devices`, so that it outlasts them."""
    with launched(playwright) as started:
        yield started


@pytest.fixture
def devices(browser, owner):
    """Gives a new browser of the owner's, which is not signed in yet."""
    made = []

    def make(kind=DESKTOP, on=browser, **options):
        made.append(Device(on, owner, **kind, **options))
        return made[-1]

    yield make
    for one in made:
        one.close()
    assert [error for one in made for error in one.errors] == []


@pytest.fixture
def device(devices):
    return devices().sign_in()
