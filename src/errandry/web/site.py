"""Finding the pages, and drawing what they return."""

import datetime as dt
import functools
import importlib
import pkgutil
from collections.abc import Callable
from pathlib import Path
from types import CodeType

import jinja2
from jinja2.bccache import Bucket
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from errandry.api.endpoint import endpoint, problem
from errandry.web import navigation, pages, prose, wording
from errandry.web.assets import ASSETS
from errandry.web.page import App, Fragment, Page

SIDE_CHATS = 12


def create_site(app: App) -> ASGIApp:
    templates = load_templates(app.now)
    templates.globals["hosted"] = app.operations.setup.hosted

    def draw(request: Request, view: object, status: int = 200) -> Response:
        assert isinstance(view, Fragment)
        facts = {"now": app.now(), "path": request.scope["path"], **view.facts}
        if isinstance(view, Page):
            facts["glance"] = app.operations.overview.glance()
            facts["recent_chats"] = app.operations.chats.all(SIDE_CHATS)
        html = templates.get_template(view.template).render(facts)
        return HTMLResponse(html.encode(errors="replace"), status)

    def refuse(request: Request, why: str, status: int) -> Response:
        if request.method != "GET":
            return problem(why, status)
        return draw(request, Fragment("problem.html", why=why), status)

    async def missing(scope: Scope, receive: Receive, send: Send) -> None:
        await refuse(Request(scope), "There is no such page.", 404)(scope, receive, send)

    table = [Route("/static/{version}/{name:path}", endpoint(ASSETS.serve))]
    for found in pkgutil.iter_modules(pages.__path__, f"{pages.__name__}."):
        for method, path, view in importlib.import_module(found.name).ROUTES:
            answer = endpoint(functools.partial(view, app), draw, refuse)
            table.append(Route(path, answer, methods=[method]))
    return Router(table, redirect_slashes=False, default=missing)


def compile_templates() -> None:
    """For a process that forks hosts, each of which would else compile what its pages need."""
    templates = load_templates(lambda: dt.datetime.now(dt.UTC))
    for name in templates.list_templates():
        templates.get_template(name)


class _Compiled(jinja2.BytecodeCache):
    def __init__(self) -> None:
        self._code: dict[str, CodeType | None] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self._code.get(bucket.key)

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.code


@functools.cache
def _compiled() -> _Compiled:
    return _Compiled()


def load_templates(now: Callable[[], dt.datetime]) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_compiled(),
    )
    templates.filters |= {"markdown": prose.render, **wording.filters(now)}
    templates.globals |= {"assets": ASSETS, "navigation": navigation}
    return templates
