"""The host's handle on the vault process, which runs only while it is in use."""

import time
from pathlib import Path

import msgspec

from errandry.cell.launch import Sandbox
from errandry.cell.peer import CellLost, Peer, Role
from errandry.cell.plan import Mount, Plan
from errandry.vault.messages import FOLDER, Ask

_ROLE = Role("vault", "errandry.vault")


class Vault:
    def __init__(self, sandbox: Sandbox, folder: Path, passphrase: str = "") -> None:
        sandbox.own(folder).chmod(0o700)
        plan = Plan((Mount(folder, FOLDER, writable=True),), vital=True)
        self._peer = Peer(sandbox, _ROLE, plan, idle_seconds=300)
        self._folder, self._passphrase = folder, passphrase

    async def unlock(self) -> None:
        await self._call("unlock")

    async def protect(self, passphrase: str) -> None:
        await self._call("protect", value=passphrase)
        self._passphrase = passphrase

    async def store(self, name: str, endpoint: str, value: str) -> None:
        await self._call("store", name=name, endpoint=endpoint, value=value)

    async def release(self, name: str, endpoint: str = "") -> str:
        return (await self._call("release", name=name, endpoint=endpoint)).decode()

    async def remove(self, name: str) -> None:
        await self._call("remove", name=name)

    def untouched(self, prefix: str, seconds: float) -> list[str]:
        """The names that begin so, and were last stored longer ago than that."""
        files, before = self._folder.glob(f"{prefix.encode().hex()}*.secret"), time.time() - seconds
        return [bytes.fromhex(one.stem).decode() for one in files if one.stat().st_mtime < before]

    async def certify(self, host: str = "") -> bytes:
        """A key and chain for `host`, or without one, the authority's own certificate."""
        return await self._call("certify", name=host)

    def close(self) -> None:
        self._peer.close()

    async def _call(self, method: str, **fields: str) -> bytes:
        ask, deaths = msgspec.json.encode(Ask(self._passphrase, **fields)), self._peer.deaths
        try:
            return await self._peer.call(method, ask)
        except CellLost:
            # Each call but that one may be made twice, so a crash need not fail its caller.
            if self._peer.deaths == deaths or method == "protect":
                raise
        return await self._peer.call(method, ask)
