import pytest

from tests.support.owner import Owner
from tests.support.systemd import Systemd


@pytest.fixture
def systemd(tmp_path):
    return Systemd(tmp_path / "systemd")


@pytest.fixture
def root(tmp_path):
    """Where the checkout is that the commands take for their own. Never the real one."""
    return tmp_path / "my 100% $HOME" / "errandry"


@pytest.fixture
def keeper(tmp_path, root, systemd, forks):
    for name in ("scripts/run", "uv.lock"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch(0o755)
    owner = Owner(tmp_path, "http://model.invalid/v1", forks)
    owner.env |= {"PATH": systemd.path, "ERRANDRY_INSTALLER": str(root / "scripts/install")}
    yield owner
    owner.down()
