import asyncio
import contextlib
import os
import stat

import pytest

from errandry.cell.launch import Sandbox
from errandry.core.errors import ErrandryError
from errandry.vault.client import Vault


@pytest.fixture
def use(tmp_path):
    """Run one method in a newly started vault process."""

    async def call(method, arguments, passphrase):
        with contextlib.closing(Sandbox(tmp_path / "etc")) as sandbox:
            vault = Vault(sandbox, tmp_path / "vault", passphrase)
            with contextlib.closing(vault):
                return await getattr(vault, method)(*arguments)

    return lambda method, *arguments, passphrase="": asyncio.run(
        call(method, arguments, passphrase)
    )


def test_a_secret_is_encrypted_and_opens_only_for_its_own_name_and_host(use, tmp_path):
    use("store", "TOKEN", "a.example:443", "canary-value")
    files = list((tmp_path / "vault").iterdir())
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert not any(b"canary" in path.read_bytes() for path in files)

    assert use("release", "TOKEN", "a.example:443") == "canary-value"
    with pytest.raises(ErrandryError, match="no TOKEN for this host"):
        use("release", "TOKEN", "b.example:443")


def test_a_passphrase_takes_the_key_off_the_disk_and_can_be_removed_again(use, tmp_path):
    use("store", "TOKEN", "", "canary-value")
    use("protect", "caf\u00e9 horse")
    assert not (tmp_path / "vault/key").exists()
    for guess, problem in (("", "is needed"), ("wrong", "is wrong")):
        with pytest.raises(ErrandryError, match=problem):
            use("release", "TOKEN", passphrase=guess)

    use("protect", "", passphrase="cafe\u0301 horse")
    assert use("release", "TOKEN") == "canary-value"


def test_a_writer_that_was_paused_cannot_spoil_a_newer_secret(use, tmp_path):
    use("store", "TOKEN", "", "first")
    (place,) = (tmp_path / "vault").glob("*.secret")
    with place.with_name(f".{place.name}.new").open("wb") as draft:
        os.fchmod(draft.fileno(), 0o666)  # The vault's cell may have another uid.
        use("store", "TOKEN", "", "second")
        draft.write(b"late")
    assert use("release", "TOKEN") == "second"
