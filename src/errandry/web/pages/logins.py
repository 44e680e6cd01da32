"""The sites that the browser can sign in to."""

from errandry.web.page import App, Page


def logins(app: App, site: str = "") -> Page:
    """A link can name the `site` that a login is wanted for."""
    return Page("settings/logins.html", logins=app.operations.logins.all(), wanted=site[:2000])


ROUTES = [("GET", "/settings/logins", logins)]
