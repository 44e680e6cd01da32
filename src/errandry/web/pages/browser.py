"""A task's browser: watching it, and taking it over."""

from errandry.core.browsing.sights import HEIGHT, WIDTH
from errandry.core.task import OPEN
from errandry.web.page import App, Page


def browser(app: App, task: str) -> Page:
    view = app.operations.tasks.show(task)
    return Page(
        "browser/browser.html",
        task=view,
        open=view.state in OPEN,
        browser=app.operations.browser.show(task),
        width=WIDTH,
        height=HEIGHT,
    )


ROUTES = [("GET", "/browser/{task}", browser)]
