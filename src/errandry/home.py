"""The folder that holds all state, and the lock that gives it one host at a time."""

import contextlib
import fcntl
import os
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from errandry import durable
from errandry.core.errors import ErrandryError
from errandry.vault.messages import WRAPPED_KEY


def data_folder(env: Mapping[str, str]) -> Path:
    given = Path(env.get("XDG_DATA_HOME", ""))
    if given.is_absolute():
        return given
    try:
        return Path(env.get("HOME") or Path.home(), ".local/share")
    except RuntimeError:
        raise ErrandryError("This user has no home folder. Set HOME or ERRANDRY_HOME.") from None


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def find(cls, env: Mapping[str, str]) -> "Home":
        path = (
            Path(env.get("ERRANDRY_HOME") or data_folder(env) / "errandry").expanduser().resolve()
        )
        try:
            path.mkdir(parents=True, exist_ok=True)
            if path.stat().st_uid != os.geteuid() and any(path.iterdir()):
                raise PermissionError("it belongs to another user")
            path.chmod(0o700)
        except OSError as error:
            advice = "Set ERRANDRY_HOME to a folder of your own."
            raise ErrandryError(f"Cannot use {path} as the home: {error}. {advice}") from None
        return cls(path)

    @property
    def ledger(self) -> Path:
        return self.path / "ledger.db"

    @property
    def activity(self) -> Path:
        """The index of the timeline. If it is deleted, it is made again from the ledger."""
        return self.path / "activity.db"

    @property
    def recall(self) -> Path:
        """The index of memories and chats, which is made again in the same way."""
        return self.path / "recall.db"

    @property
    def policy(self) -> Path:
        return self.path / "policy.cedar"

    @property
    def vault(self) -> Path:
        return self.path / "vault"

    @property
    def has_passphrase(self) -> bool:
        return (self.vault / WRAPPED_KEY).exists()

    @property
    def computer(self) -> Path:
        """The agent's folders. Tool cells see only parts of this and of `artifacts`."""
        return self.path / "computer"

    @property
    def artifacts(self) -> Path:
        return self.path / "artifacts"

    @property
    def uploads(self) -> Path:
        return self.path / "uploads"

    @property
    def disk_use(self) -> Path:
        """How much room a hosted home took when it was last measured."""
        return self.path / "disk-use.json"

    @property
    def recipients(self) -> Path:
        """The age keys that a backup is made for, unless others are named."""
        return self.path / "backup-recipients.txt"

    @property
    def restoring(self) -> Path:
        """Where a backup is unpacked. The ledger is the last to move out of it."""
        return self.path / ".restoring"

    @property
    def moved(self) -> Path:
        """It is there once a cluster has taken over this home's work, and says which owner."""
        return self.path / "moved.txt"

    @property
    def log(self) -> Path:
        return self.path / "errandry.log"

    def refuse_if_half_restored(self) -> None:
        """A new ledger would hide that, and know no label of the folders that have moved in."""
        if self.restoring.exists() and not self.ledger.exists():
            raise ErrandryError(
                f"A restore into {self.path} was cut short. Run `errandry restore` again, or"
                " delete that folder to start afresh."
            )

    def refuse_if_moved(self) -> None:
        if self.moved.exists():
            raise ErrandryError(
                f"{self.path} has been moved to a cluster, and would do the same work again. To use"
                f" it as it was then, have its owner there erased, and delete {self.moved}."
            )

    def token(self) -> str:
        """The owner's token for the API, made on first need."""
        path = self.path / "token"
        if not path.exists():
            fresh = f"{secrets.token_urlsafe(32)}\n".encode()
            with (
                durable.linkable(self.path, fresh, 0o600) as draft,
                contextlib.suppress(FileExistsError),  # Another command was quicker.
            ):
                os.link(draft, path)
        if not (token := path.read_text().strip()):
            raise ErrandryError(f"{path} is empty. Delete it, and a new token is made.")
        return token

    @contextlib.contextmanager
    def socket(self) -> Iterator[str]:
        """A path to the host's socket that fits the 108 bytes that a socket's path may have."""
        folder = os.open(self.path, os.O_PATH)
        try:
            yield f"/proc/self/fd/{folder}/host.sock"
        finally:
            os.close(folder)

    @contextlib.contextmanager
    def lock(self) -> Iterator[bool]:
        """Whether this process got the lock. The kernel frees it, however the process ends."""
        with (self.path / "lock").open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                held = True
            except BlockingIOError:
                held = False
            yield held
