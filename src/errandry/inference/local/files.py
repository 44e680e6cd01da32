"""The embedded model's files: where they are kept, and how they get there."""

import contextlib
import fcntl
from collections.abc import Callable
from pathlib import Path

from errandry.core.errors import ErrandryError
from errandry.kits.hub import Refused, cache_home, fetch
from errandry.kits.kit import Source

CAVEAT = (
    "A model this small can fetch a page, read a file or send one message, but it misreads long "
    "texts, gets sums and dates wrong, and loses its way in errands of many steps. For those, "
    "choose a larger model with `errandry setup`."
)
_CONVERTED_SHARE = 0.54  # Q8_0 takes 8.5 bits for each weight of 16.


SAFETENSORS = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
SOURCES = (
    Source("unsloth/Qwen3-4B-Instruct-2507-GGUF", ("Qwen3-4B-Instruct-2507-Q4_K_M.gguf",)),
    Source("HuggingFaceTB/SmolLM2-1.7B-Instruct", SAFETENSORS),
)


def _cache_dir() -> Path:
    return cache_home() / "models"


def converted_path(folder: Path) -> Path:
    """Where the GGUF made from a downloaded folder belongs. After that the folder can go."""
    return folder.with_name(f"{folder.name}-Q8_0.gguf")


def installed(cache: Path | None = None) -> Path | None:
    """The best model that is ready to serve."""
    for source in SOURCES:
        place = _place(source, cache or _cache_dir())
        if (ready := converted_path(place) if _needs_converting(source) else place).is_file():
            return ready
    return None


def bytes_so_far() -> int:
    """The size of the downloads that are not finished."""
    with contextlib.suppress(OSError):
        return sum(path.stat().st_size for path in _cache_dir().rglob("*.part"))
    return 0


def download(
    say: Callable[[str], None],
    sources: tuple[Source, ...] = SOURCES,
    cache: Path | None = None,
    hub: str | None = None,
) -> Path:
    """The first of `sources` that the hub gives: a GGUF file, or a folder to convert."""
    cache = cache or _cache_dir()
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Every home of this user shares the cache.
            for source, after in zip(sources, (*sources[1:], None), strict=True):
                try:
                    return _fetch(source, cache, hub, say)
                except Refused as refusal:
                    say(f"{refusal} Using {after.name} instead." if after else str(refusal))
    except OSError as error:
        raise ErrandryError(
            f"The model could not be saved in {cache}: {error}. "
            "Set XDG_CACHE_HOME to another folder."
        ) from error
    raise ErrandryError(
        "Hugging Face refused every embedded model. Set HF_ENDPOINT to a mirror, or choose "
        "another model with `errandry setup`."
    )


def _place(source: Source, cache: Path) -> Path:
    return cache / (source.name if _needs_converting(source) else source.files[0])


def _fetch(source: Source, cache: Path, hub: str | None, say: Callable[[str], None]) -> Path:
    place = _place(source, cache)
    if _needs_converting(source):
        fetch(source, place, say, hub, _CONVERTED_SHARE)
    else:
        fetch(source, cache, say, hub)
    return place


def _needs_converting(source: Source) -> bool:
    return not source.files[0].endswith(".gguf")
