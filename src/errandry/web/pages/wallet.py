"""What the agent can pay with."""

from errandry.web.page import App, Page


def wallet(app: App) -> Page:
    return Page("settings/wallet.html", sources=app.operations.wallet.all())


ROUTES = [("GET", "/settings/wallet", wallet)]
