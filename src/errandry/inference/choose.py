"""Which model to use: the one that the owner named, or the best that is at hand."""

import asyncio
import contextlib
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from errandry.core.errors import ErrandryError
from errandry.core.http import HttpRequest, Url
from errandry.core.settings import Settings
from errandry.egress.outbound import Outbound
from errandry.inference.providers import PROVIDERS

_MAX_LIST_BYTES = 4 << 20
_OLLAMA_CAVEAT = "Small local models lose their way in errands of many steps."


@dataclass(frozen=True)
class Choice:
    """`why` is set when Errandry made the choice itself, and must say so."""

    spec: str
    url: str = ""
    why: str = ""
    lent: bool = False


class _OllamaModel(msgspec.Struct):
    name: str


class _OllamaModels(msgspec.Struct):
    models: list[_OllamaModel]


def named(env: Mapping[str, str], settings: Settings) -> Choice | None:
    url = env.get("ERRANDRY_MODEL_URL", "")
    if spec := env.get("ERRANDRY_MODEL", "").strip():
        return Choice(spec, url)
    return Choice(settings.model, url or settings.model_url) if settings.model else None


def by_key(outbound: Outbound) -> Choice | None:
    for prefix, provider in PROVIDERS.items():
        if provider.key_name and outbound.has_key(provider.key_name):
            spec = f"{prefix}:{provider.default_model}"
            return Choice(spec, why=f"Using {spec}, since {provider.key_name} is set.")
    return None


async def on_this_machine(env: Mapping[str, str], outbound: Outbound) -> Choice:
    url = ollama_url(env)
    if names := await ollama_models(url, outbound):
        spec = f"ollama:{names[0]}"
        return Choice(spec, url, f"Using {spec} from the Ollama at {url}. {_OLLAMA_CAVEAT}")
    return Choice("local", why="No model key and no Ollama was found. Using the embedded model.")


def ollama_url(env: Mapping[str, str]) -> str:
    """OLLAMA_HOST is also where the server listens, so it may lack a scheme or a port."""
    given = env.get("OLLAMA_HOST", "").strip().rstrip("/").replace("0.0.0.0", "127.0.0.1")
    if not given:
        return PROVIDERS["ollama"].url
    if "://" in given:
        return given
    host = f"127.0.0.1{given}" if given.startswith(":") else given
    return f"http://{host}" if host.rpartition(":")[2].isdigit() else f"http://{host}:11434"


async def ollama_models(url: str, outbound: Outbound) -> list[str]:
    with contextlib.suppress(ErrandryError, TimeoutError, ValueError, RecursionError):
        request = HttpRequest("GET", Url.parse(f"{url}/api/tags"))
        async with (
            asyncio.timeout(2),
            outbound.exchange(request, repeatable=True, provider=True) as reply,
        ):
            body = await reply.whole(_MAX_LIST_BYTES)
        models = msgspec.json.decode(body, type=_OllamaModels).models
        return [model.name for model in models if "embed" not in model.name]
    return []
