"""All that a host serves: the API and the pages, behind the guard."""

import functools

from starlette.types import ASGIApp, Receive, Scope, Send

from errandry.api.app import create_api
from errandry.api.routes import Operations
from errandry.channels.operations import Channels
from errandry.web.guard import Cookie, Guard, is_api


def create_app(operations: Operations, channels: Channels, token: str) -> ASGIApp:
    api = create_api(operations)

    @functools.cache
    def site() -> ASGIApp:
        """A host whose app is never opened loads neither templates nor Markdown."""
        from errandry.web.page import App
        from errandry.web.site import create_site

        return create_site(App(operations, channels, Cookie(token, operations.devices.origin)))

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        scope["hosted"] = operations.setup.hosted
        await (api if is_api(scope["path"]) else site())(scope, receive, send)

    return Guard(serve, operations, token)
