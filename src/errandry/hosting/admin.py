"""What an operator does to an owner. Each can be cut off at any point, and run again."""

from errandry.core.tenancy import Quota
from errandry.hosting.directory import Directory, Owner


class Admin:
    def __init__(self, directory: Directory) -> None:
        self.directory, self.cluster = directory, directory.cluster

    def add(self, name: str, quota: Quota) -> Owner:
        owner = self.directory.add(name, quota)
        home = owner.home(self.cluster)
        home.path.parent.mkdir(0o700, exist_ok=True)
        home.path.mkdir(0o700)
        home.token()
        self.directory.change(owner, "active")
        return owner

    def token(self, owner: Owner) -> str:
        return owner.home(self.cluster).token()
