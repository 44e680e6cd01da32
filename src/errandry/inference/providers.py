"""The providers that Errandry knows, and how a name such as `openai:NAME` leads to one."""

from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct

from errandry.core.conversation import Model, Usage
from errandry.core.errors import InvalidInput
from errandry.core.settings import Settings

OWN_KEY = "ERRANDRY_MODEL_KEY"  # for a main model at a URL of the owner's own
EMBEDDED_WINDOW = 8192
_OLLAMA_PORT = 11434


@dataclass(frozen=True)
class Provider:
    """`window` is a size that most of its models have. One that has less says so, and is heeded."""

    title: str
    key_name: str
    url: str
    default_model: str
    dialect: Literal["openai", "anthropic", "ollama"] = "openai"
    window: int = 128_000


# In the order in which a first run looks for their keys.
PROVIDERS = {
    "anthropic": Provider(
        "Anthropic",
        "ANTHROPIC_API_KEY",
        "https://api.anthropic.com/v1",
        "claude-sonnet-5-5",
        dialect="anthropic",
        window=200_000,
    ),
    "openai": Provider("OpenAI", "OPENAI_API_KEY", "https://api.openai.com/v1", "gpt-5.5"),
    "openrouter": Provider(
        "OpenRouter",
        "OPENROUTER_API_KEY",
        "https://openrouter.ai/api/v1",
        "anthropic/claude-sonnet-5.5",
    ),
    "gemini": Provider(
        "Google Gemini",
        "GEMINI_API_KEY",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "gemini-3.8-flash",
        window=200_000,
    ),
    "deepseek": Provider(
        "DeepSeek", "DEEPSEEK_API_KEY", "https://api.deepseek.com/v1", "deepseek-flash"
    ),
    "qwen": Provider(
        "Qwen (Alibaba Cloud)",
        "DASHSCOPE_API_KEY",
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        "qwen-plus",
    ),
    # Ollama sets memory aside for the whole window, so the default is modest.
    "ollama": Provider(
        "Ollama", "", f"http://127.0.0.1:{_OLLAMA_PORT}", "qwen3:8b", "ollama", window=16_384
    ),
    # Unlike `openai:` with a URL, it is never sent OpenAI's key.
    "other": Provider("Another OpenAI-compatible server", "", "http://127.0.0.1:8080/v1", ""),
}


@dataclass(frozen=True)
class Route:
    """How to reach a model. `url` is a base without a trailing slash, and empty for `local`.

    `hosted` says that this is the provider's own service: it needs a key, and list prices apply.
    One that is `lent` is the operator's, for an owner whom they host.
    """

    model: Model
    url: str = ""
    key_name: str = ""
    key_header: str = "authorization"
    key_prefix: str = "Bearer "
    headers: tuple[tuple[str, str], ...] = ()
    hosted: bool = False
    lent: bool = False


class Rates(Struct, frozen=True):
    """US dollars for a million tokens."""

    input: Decimal
    output: Decimal
    cache_read: Decimal
    cache_write: Decimal

    def cost(self, usage: Usage) -> Decimal:
        fresh = max(usage.input - usage.cache_read - usage.cache_write, 0)
        whole = (
            fresh * self.input
            + usage.output * self.output
            + usage.cache_read * self.cache_read
            + usage.cache_write * self.cache_write
        )
        return max(whole, Decimal(0)) / 1_000_000  # A server's counts must not pay a budget back.


@lru_cache(maxsize=8)
def route(spec: str, url: str, settings: Settings) -> Route:
    if spec.strip() == "local":
        model = Model("local", "embedded", "openai", EMBEDDED_WINDOW, "schema", sees_images=False)
        return Route(model)
    prefix, _, name = (part.strip() for part in spec.partition(":"))
    provider = PROVIDERS.get(prefix := prefix.lower())
    if provider is None:
        raise InvalidInput(
            f"{spec!r} does not name a model. Write `local`, or PROVIDER:NAME where PROVIDER is "
            f"one of {', '.join(PROVIDERS)}."
        )
    if not name:
        example = provider.default_model or "NAME"
        raise InvalidInput(f"{spec!r} lacks a model's name, as in {prefix}:{example}.")

    base = _checked(url.strip()) if url.strip() else provider.url
    at_ollama = prefix in ("openai", "other") and urlsplit(base).port == _OLLAMA_PORT
    speaks = PROVIDERS["ollama"] if at_ollama else provider
    base = _normalised(base, speaks)
    window = settings.context_window or speaks.window
    model = Model(prefix, name, speaks.dialect, window, settings.tool_calls)
    hosted = base == provider.url and bool(provider.key_name)
    if speaks.dialect == "anthropic":
        version = (("anthropic-version", "2023-06-01"),)
        return Route(model, base, provider.key_name, "x-api-key", "", version, hosted)
    return Route(model, base, provider.key_name, hosted=hosted)


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    # The URL is not quoted back, since what is wrong with it may be a key.
    if not sound or not url.isprintable() or " " in url:
        raise InvalidInput("The model's URL must look like http://127.0.0.1:8080/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InvalidInput(
            "The model's URL may hold no password, query or fragment. Give its key apart."
        )
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path}".rstrip("/")


def _normalised(base: str, provider: Provider) -> str:
    """People paste a whole endpoint as often as a base, and each SDK has its own idea of a base."""
    origin = "/".join(base.split("/")[:3])
    path = base.removeprefix(origin)
    for endpoint in ("/chat/completions", "/messages", "/api/chat"):
        path = path.removesuffix(endpoint)
    if provider.dialect == "ollama":
        return origin + path.removesuffix("/v1").removesuffix("/api")
    if provider.dialect == "anthropic":
        return origin + path.removesuffix("/v1") + "/v1"
    return provider.url if provider.url.startswith(f"{origin}/") and not path else origin + path
