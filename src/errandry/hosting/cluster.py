"""What all workers and admin commands of one cluster must agree on, read from the environment."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from errandry.core.errors import InvalidInput
from errandry.core.http import Url

DATABASE_URL = "ERRANDRY_DATABASE_URL"
_ORIGIN = re.compile(r"(https?)://\{owner\}((?:\.[a-z0-9-]+)+)(?::(\d{1,5}))?/?")
_EXAMPLE = "https://{owner}.example.com"


@dataclass(frozen=True)
class Cluster:
    """`places` is how many shifts one worker takes from each queue at a time.

    A shift outlives its worker's last heartbeat by `lease` seconds at most.
    """

    url: str = field(repr=False)
    volume: Path
    origin: str = "http://{owner}.localhost:8765"
    reachable: frozenset[str] = frozenset()
    places: int = 12
    lease: float = 7

    @classmethod
    def find(cls, env: Mapping[str, str]) -> "Cluster":
        url, volume = env.get(DATABASE_URL, "").strip(), env.get("ERRANDRY_VOLUME", "").strip()
        if not re.match(r"postgres(ql)?(\+psycopg)?://", url):
            raise InvalidInput(f"Set {DATABASE_URL}, like postgresql://USER:PASSWORD@HOST/NAME.")
        if not volume:
            raise InvalidInput("Set ERRANDRY_VOLUME to a folder that every worker has mounted.")
        if not (folder := Path(volume).expanduser()).is_dir():
            raise InvalidInput(
                f"ERRANDRY_VOLUME is {volume}, which is no folder. Mount or make it."
            )
        listed = env.get("ERRANDRY_REACHABLE", "").replace(",", " ").split()
        return cls(
            "postgresql://" + url.partition("://")[2],
            folder.resolve(),
            _origin(env.get("ERRANDRY_ORIGIN", "").strip() or cls.origin),
            frozenset(map(_endpoint, listed)),
            _number(env, "ERRANDRY_PLACES", cls.places, 2, 1000),
            _number(env, "ERRANDRY_LEASE_SECONDS", int(cls.lease), 2, 600),
        )

    def origin_of(self, owner: str) -> str:
        return self.origin.replace("{owner}", owner)


def _origin(typed: str) -> str:
    found = _ORIGIN.fullmatch(typed.lower())
    if not found:
        raise InvalidInput(f"ERRANDRY_ORIGIN cannot be {typed[:80]!r}. Write it like {_EXAMPLE}.")
    scheme, domain, port = found.groups()
    if scheme == "http" and not domain.endswith(".localhost"):
        raise InvalidInput("ERRANDRY_ORIGIN needs https, unless its names end in .localhost.")
    usual = port in (None, "443" if scheme == "https" else "80")
    return f"{scheme}://{{owner}}{domain}" + ("" if usual else f":{port}")


def _endpoint(typed: str) -> str:
    if not re.fullmatch(r"[^/]*[^:]:\d+", typed):
        raise InvalidInput(f"ERRANDRY_REACHABLE lists HOST:PORT pairs, and {typed[:80]!r} is none.")
    return Url.parse(f"http://{typed}").endpoint


def _number(env: Mapping[str, str], name: str, default: int, least: int, most: int) -> int:
    typed = env.get(name, "").strip() or str(default)
    if not (re.fullmatch(r"[0-9]{1,9}", typed) and least <= int(typed) <= most):
        raise InvalidInput(f"{name} must be a whole number from {least} to {most:,}.")
    return int(typed)
