"""The audit of a home. It needs no host, since the ledger may be too damaged to start one."""

from errandry.core.errors import NotFound
from errandry.home import Home
from errandry.ledger.audit import Verdict, verify
from errandry.ledger.database import Database

__all__ = ["Verdict", "audit"]


def audit(home: Home, against: str = "", database: Database | None = None) -> Verdict:
    if not (database or home.ledger.exists() or against):
        if (home.path / "token").exists():
            return Verdict(ok=False, faults=[f"{home.ledger} is gone."])
        raise NotFound(f"{home.path} has no ledger yet. Is ERRANDRY_HOME the one that you meant?")
    return verify(database or home.ledger, against)
