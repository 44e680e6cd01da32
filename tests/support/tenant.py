"""A hosted owner inside the test's process, who has the API and the app and nothing else."""

import contextlib

import httpx
import msgspec

from errandry.core.tenancy import Quota, Tenancy
from errandry.web.app import create_app
from tests.support.inproc import hosted, rest

ORIGIN = "https://ada.example.com"
OPERATORS_KEY = "sk-the-operators-own-key"


def operators_env(folder, model, **more):
    return {
        "ERRANDRY_HOME": str(folder / "ada"),
        "ERRANDRY_MODEL": "openai:lent",
        "ERRANDRY_MODEL_URL": model.base_url,
        "OPENAI_API_KEY": OPERATORS_KEY,
        **more,
    }


class Tenant:
    """`heard` is all that the host has ever answered."""

    def __init__(self, host, client):
        self.host, self._client, self.heard = host, client, ""

    async def ask(self, method, path, body=None, **options):
        reply = await self._client.request(method, path, json=body, **options)
        self.heard += reply.text
        return reply

    async def api(self, method, path, body=None, **options):
        reply = await self.ask(method, f"/api{path}", body, **options)
        assert reply.status_code == 200, reply.text
        return reply.json()

    async def refusal(self, method, path, body=None, **options):
        reply = await self.ask(method, f"/api{path}", body, **options)
        assert reply.status_code >= 400, reply.text
        return reply.json()["error"]

    async def set(self, **settings):
        return await self.api("PATCH", "/settings", {k: str(v) for k, v in settings.items()})

    async def start(self, text="Do it."):
        return (await self.api("POST", "/tasks", {"text": text}))["id"]

    async def rested(self, task):
        await rest(self.host, task)
        return await self.api("GET", f"/tasks/{task}")

    async def run(self, text="Do it."):
        return await self.rested(await self.start(text))


async def no_names(host, port):
    raise OSError("no such name")


@contextlib.asynccontextmanager
async def tenant(env, *reachable, quota=None, resolve=no_names, **options):
    opened = frozenset(site.endpoint for site in reachable)
    tenancy = Tenancy("ada", ORIGIN, msgspec.convert(quota or {}, Quota), opened)
    async with hosted(env, tenancy=tenancy, resolve=resolve, **options) as host:
        transport = httpx.ASGITransport(create_app(host.operations, host.hub.channels, "token"))
        headers = {"authorization": "Bearer token"}
        async with httpx.AsyncClient(
            transport=transport, base_url=ORIGIN, headers=headers
        ) as client:
            yield Tenant(host, client)
