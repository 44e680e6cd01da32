"""Whether a worker's machine can run shifts. Where they fail at once, a place is always free.

So a broken worker would take most of the owners, and has to leave the cluster instead.
"""

import os
import time

from errandry.core.errors import ErrandryError
from errandry.hosting import preflight
from errandry.hosting.directory import Directory
from errandry.hosting.shifts import Shifts
from errandry.hosting.tables import Unreachable

_EVERY_SECONDS, _HUNG_SECONDS = 60, 120


class Fitness:
    """Set `in_doubt` when a shift has failed."""

    def __init__(self, directory: Directory, shifts: Shifts) -> None:
        self._directory, self._shifts = directory, shifts
        self._checked, self._began, self._failed = time.monotonic(), 0.0, False
        self.in_doubt = False

    @property
    def hangs(self) -> bool:
        """A network volume may do that, rather than fail."""
        return time.monotonic() - (self._began or time.monotonic()) > _HUNG_SECONDS

    def check(self) -> None:
        """All but the sandbox, which takes longer to try."""
        homes = self._directory.cluster.volume / "owners"
        # Asked twice, since the first owner may just have been added.
        if not _is_usable(homes) and self._directory.has_owners() and not _is_usable(homes):
            raise ErrandryError(
                f"{homes} is missing, or cannot be written. Check ERRANDRY_VOLUME, and that it is"
                " mounted."
            )
        try:
            self._shifts.prepare()
        except (OSError, EOFError) as error:
            raise ErrandryError(f"No shift can be started here: {error}.") from None

    def fault(self) -> str:
        """Empty, unless two checks in a row have failed. It checks only if one is due."""
        is_due = time.monotonic() - self._checked > _EVERY_SECONDS
        if not (is_due or self.in_doubt or self._failed):
            return ""
        self._began, self.in_doubt = time.monotonic(), False
        try:
            self.check()
            if is_due:
                preflight.check_the_sandbox()
                self._checked = time.monotonic()
            self._failed = False
        except Unreachable:
            raise
        except ErrandryError as error:
            if self._failed:
                return str(error)
            self._failed = True
        finally:
            self._began = 0
        return ""


def _is_usable(folder: os.PathLike[str]) -> bool:
    return os.access(folder, os.W_OK | os.X_OK)
