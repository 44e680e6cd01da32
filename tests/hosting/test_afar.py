"""What differs for an owner who is not at the machine that has their home."""

import asyncio

from errandry.home import Home
from errandry.hosting.records import Records
from errandry.ledger.sqlite import File
from errandry.ledger.store import Store
from tests.support.owner import Owner


def test_an_owner_is_given_only_ways_that_are_open_to_them(cluster, forks, tmp_path):
    ada, laptop = cluster.add(), Owner(tmp_path, "", forks)
    url = f"http://{ada.name}.localhost:{ada.port}"
    laptop.env |= {"ERRANDRY_URL": url, "ERRANDRY_TOKEN": ada.token}
    laptop.cli("new", "skill", "mine", "--to", tmp_path)
    (tmp_path / "mine/.env").write_text("KEY=mine")
    assert "Left out: .env." in laptop.cli("skills", "add", tmp_path / "mine").stderr
    files = {one["path"]: one["executable"] for one in ada.api("GET", "/skills/mine")["files"]}
    assert files == {"SKILL.md": False, "scripts/count.py": True}

    assert f"{url}/hooks/" in laptop.cli("trigger", "add", "webhook").stdout
    assert "is hosted" in laptop.cli("trigger", "add", "file", "/shared/scans", code=1).stderr
    memory = laptop.json("memory", "add", "I like quinces.")["id"]
    assert "write-ahead log" in laptop.cli("memory", "forget", memory, "--yes").stdout


def test_exports_that_are_not_fetched_do_not_pile_up(tmp_path):
    home = Home.find({"ERRANDRY_HOME": str(tmp_path)})
    Store(home.ledger).close()

    async def story():
        records = Records(home, File(home.ledger))
        answers = [await records.export() for _ in range(2)]
        return [b"".join([block async for block in one.body_iterator])[:2] for one in answers]

    assert asyncio.run(story()) == [b"", b"PK"]
