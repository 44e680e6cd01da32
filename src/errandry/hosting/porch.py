"""What a worker answers by itself. It is the same at every name, be that an owner's or not."""

import datetime as dt

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from errandry.api.devices import WRONG_CODE
from errandry.api.endpoint import problem
from errandry.api.faults import Refused
from errandry.api.routines.hooks import UNSIGNED
from errandry.core.errors import NotFound
from errandry.web.assets import ASSETS
from errandry.web.guard import HEADERS, SIGN_IN, opens_a_page
from errandry.web.pages import install
from errandry.web.site import load_templates

_NO_TOKEN = (
    "Send your token as `Authorization: Bearer TOKEN`, to your own address. Whoever runs this"
    " server can give you a new one."
)


class Porch:
    def __init__(self) -> None:
        self._templates = load_templates(lambda: dt.datetime.now(dt.UTC))

    def file(self, request: Request) -> Response | None:
        """One that is the same for all owners."""
        if request.method not in ("GET", "HEAD"):
            return None
        match request.scope["path"].split("/", 3):
            case ["", "static", version, name]:
                try:
                    return ASSETS.serve(version, name)
                except NotFound as error:
                    return problem(str(error), 404)
            case ["", "manifest.webmanifest"]:
                return install.manifest(None)
            case ["", "worker.js"]:
                return install.worker(None)
            case ["", "offline"]:
                return self._page(request, "offline.html")
        return None

    def for_stranger(self, request: Request, named: bool) -> Response:
        """`named`: the request came to a host name that could be an owner's."""
        path = request.scope["path"]
        if path.startswith("/hooks/"):
            return problem(UNSIGNED, 401)
        if named and path == SIGN_IN:
            if request.method == "POST":
                return problem(WRONG_CODE, 403)
            return self._page(request, "sign_in.html", signed_in=False, hosted=True)
        if not opens_a_page(request):
            response = problem(_NO_TOKEN, 401)
            response.headers["www-authenticate"] = "Bearer"
            return response
        if named:
            return RedirectResponse(SIGN_IN, 303)
        return self.refusal(request, Refused(404, "Each owner has an address of their own."))

    def refusal(self, request: Request, refused: Refused) -> Response:
        if opens_a_page(request):
            response = self._page(request, "problem.html", refused.status, why=str(refused))
        else:
            response = problem(str(refused), refused.status)
        if refused.retry_after:
            response.headers["retry-after"] = str(refused.retry_after)
        return response

    def _page(self, request: Request, name: str, status: int = 200, **facts: object) -> Response:
        template = self._templates.get_template(name)
        return HTMLResponse(template.render(path=request.scope["path"], **facts), status)


def guarded(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response
