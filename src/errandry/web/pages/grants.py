"""What may happen without a card, in plain words, and which private addresses may be reached."""

from typing import Annotated, NamedTuple

from msgspec import Meta

from errandry.api.shapes import GrantView
from errandry.core.errors import NotFound
from errandry.core.grants import ANY_SOURCE, Lasts
from errandry.web.page import App, Page
from errandry.web.wording import deed, source

PAGE = 25

_SPANS = {Lasts.ONCE: "Once", Lasts.ALWAYS: "Always", Lasts.UNTIL: "Until"}


class Told(NamedTuple):
    """`link` leads to the errand or chat that it lasts for."""

    grant: GrantView
    deed: str
    data: str
    span: str
    link: str


def grants(app: App, page: Annotated[int, Meta(ge=1, le=100_000)] = 1) -> Page:
    operations = app.operations
    count = operations.grants.count()
    page = max(1, min(page, -(-count // PAGE)))  # A page's last one may just have been revoked.
    shown = operations.grants.page((page - 1) * PAGE, PAGE)
    return Page(
        "settings/grants.html",
        grants=[Told(x, deed(x), data(x), *_span(app, x)) for x in shown],
        page=page,
        more=max(0, count - page * PAGE),
        addresses=operations.setup.addresses(),
        can_allow=operations.setup.can_allow(),
        registries=operations.registries.granted(),
    )


def data(grant: GrantView) -> str:
    if ANY_SOURCE in grant.sources:
        return "Whatever private data the errand has read"
    if not grant.sources:
        return "Only if the errand has read nothing private"
    return f"Even after reading {', '.join(map(source, grant.sources))}"


def _span(app: App, grant: GrantView) -> tuple[str, str]:
    if grant.lasts is Lasts.CHAT:
        return "In one chat", f"/chats/{grant.within}"
    if grant.lasts is not Lasts.TASK:
        return _SPANS[grant.lasts], ""
    try:
        return "For one errand", f"/tasks/{app.operations.tasks.show(grant.within).id}"
    except NotFound:
        return "For one of your plans", "/plans"


ROUTES = [("GET", "/settings/grants", grants)]
