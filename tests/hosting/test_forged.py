"""A home that is moved in may have any ledger. No name in it leads the host out of that home."""

import asyncio
import contextlib
import time

import pytest

from errandry.api.data.export import export
from errandry.core.artifacts.artifact import Edition, Published, Removed
from errandry.core.errors import InvalidInput
from errandry.core.skills.bundle import Bundle, File, written
from errandry.core.skills.skill import OWNER, Added
from errandry.engine.artifacts.gallery import Gallery
from errandry.engine.retention.clearing import Clearing
from errandry.engine.skills.library import Library
from errandry.engine.skills.unpacking import Unpacked
from errandry.home import Home
from errandry.ledger.ledger import Ledger
from errandry.ledger.store import Store
from tests.support.tenant import operators_env, tenant

REFUSED = "leads out of its folder"


@pytest.fixture
def theirs(tmp_path):
    (folder := tmp_path / "bob").mkdir()
    (folder / "token").write_text("bobs-token")
    yield folder
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"token": "bobs-token"}


def published(key, file):
    return Published(key, 1, "markdown", "main", "a.1", "make", body=Edition("Mine", file))


def test_an_artifact_is_no_way_to_read_a_file(theirs, tmp_path, model):
    async def story():
        async with tenant(operators_env(tmp_path, model)) as ada:
            for key, file in (("whole", str(theirs / "token")), ("up", "../../../../../bob/token")):
                (tmp_path / "ada/artifacts" / key / "1/made").mkdir(parents=True)
                ada.host.ledger.arrange(published(key, file))
                assert REFUSED in await ada.refusal("GET", f"/artifacts/{key}/file")
                await ada.ask("GET", f"/artifacts/{key}")
            assert "bobs-token" not in ada.heard

    asyncio.run(story())


def test_no_name_is_a_way_to_write_or_delete(theirs, tmp_path):
    home = Home.find({"ERRANDRY_HOME": str(tmp_path / "ada")})
    bundle = Bundle(written("mine", "Mine.", "Do it."), (File(str(theirs / "token"), "planted"),))
    with contextlib.closing(Store(home.ledger)) as store:
        ledger = Ledger(store, time.time)
        ledger.arrange(published(str(theirs), "a.md"), Removed(str(theirs)))
        ledger.arrange(Added("mine", OWNER, body=bundle))
        unpacked = Unpacked(home.computer / "skills", Library(ledger))
        for step in (
            Gallery(home.artifacts, ledger).sweep,
            lambda: unpacked.folder(ledger.skills.get("mine")),
            lambda: export(home, tmp_path / "export"),
            lambda: Clearing(home.computer).finish(str(theirs), 0),
        ):
            with pytest.raises(InvalidInput, match=REFUSED):
                step()
