"""The three logs: what they hold, what they never hold, and how large they get."""

import asyncio
import itertools
import logging
import random

from errandry.cell.peer import CellLost
from errandry.core.errors import ErrandryError
from errandry.home import Home
from errandry.running.logfile import LogFile
from errandry.running.logs import MOST_ALIKE, Logs
from tests.support.logs import lines
from tests.support.web import Site, call

log = logging.getLogger("errandry.tried")


def test_the_logs_say_what_was_done_and_hold_none_of_its_words(alone, model, servers):
    alone.env |= {"ERRANDRY_DEBUG": "1", "OPENAI_API_KEY": "canary-key"}
    site = alone.up().allow(servers(Site()))
    alone.api("PUT", "/secrets/SHOP", {"value": "canary-secret", "host": site.url})
    send = call("web_send", url=f"{site.url}/canary?q=canary", body="canary body")
    model.script(call("canary_tool"), send, "A canary answer.")
    view = alone.approve(alone.run("A canary errand."), lasts="task")
    assert view["answer"] == "A canary answer."
    alone.api("GET", "/activity?words=canary")
    code = alone.api("POST", "/devices/invitations")["code"]
    origin = {"origin": f"http://127.0.0.1:{alone.port}", "authorization": ""}
    assert alone.request("POST", "/sign-in", {"code": code}, origin).status == 200
    alone.crash_and_restart()
    alone.down()

    audit = alone.json("logs", "audit", "-n", 100)
    sent = next(line["op"] for line in audit if line.get("tool") == "web_send")
    assert [(one["event"], one.get("verdict")) for one in audit if one.get("op") == sent] == [
        ("proposed", None), ("decided", "ask"), ("approved", None),
        ("started", None), ("done", None),
    ]  # fmt: skip
    events = [line["event"] for line in audit]
    for once in ("granted", "secret_stored", "device_signed_in", "opened", "ended"):
        assert events.count(once) == 1, once
    assert (
        f"decided  task={view['id']}  op={sent}  verdict=ask" in alone.cli("logs", "audit").stdout
    )
    for name in ("audit.log", "errandry.log", "debug.log"):
        path = alone.home / name
        assert lines(alone.home, name)
        assert path.stat().st_mode & 0o777 == 0o600
        for private in ("canary", code, (alone.home / "token").read_text().strip()):
            assert private not in path.read_text()


def test_an_error_is_logged_without_what_it_quotes_and_a_flood_is_counted(tmp_path):
    word = "can" + "ary"  # A traceback shows the lines of its code.

    def crash():
        try:
            int(word)
        except ValueError as error:
            raise KeyError(word) from error

    async def main():
        with Logs(Home(tmp_path), {"SOME_API_KEY": f"{word}-key"}).attached():
            asyncio.get_running_loop().call_soon(lambda _: crash(), word)
            await asyncio.sleep(0)
            log.error("%s", ErrandryError(f"No https://me:{word}@a.test/{word}?{word} here"))
            log.error("%s", ErrandryError(f"{word}@a.test's not {word!r}"))
            log.error("%s", ErrandryError(f"It said:\n{word}"))
            log.error("%s, %s", CellLost(word), ErrandryError(f"Refused {word}-key"))
            log.error("%s", FileNotFoundError(2, "No such file", word))
            log.debug("Nobody asked for this.")
            for _ in range(1000):
                log.warning("Again.")

    asyncio.run(main())
    first, *rest = lines(tmp_path)
    assert "in crash" in first["traceback"]
    assert "ValueError\nwhich led to\nTraceback" in first["traceback"]
    assert [line["message"] for line in rest] == [
        "No https://a.test here",
        "…@…'s not '…'",
        "It said:",
        "CellLost, Refused …",
        "FileNotFoundError: No such file",
        *["Again."] * MOST_ALIKE,
        f"{1000 - MOST_ALIKE} lines were left out: repeats, or for want of room.",
    ]
    assert word not in (tmp_path / "errandry.log").read_text()
    assert not (tmp_path / "debug.log").exists()


def test_a_log_is_bounded_and_keeps_its_newest_lines_in_order(tmp_path):
    file, chance = LogFile(tmp_path / "a.log", most_bytes=40_000, older=2), random.Random(9)
    file.path.write_bytes(b"2026-01-01 ERROR of an older version, and torn \xff")
    coming = file.from_now_on()
    assert file.add([{"n": -1}])
    assert next(coming) == {"n": -1}
    assert [*file.newest_first()][1]["message"].startswith("2026-01-01 ERROR")

    for n in range(400):
        assert file.add([{"n": n, "text": "é\n" * chance.randrange(500)}])
    kept = [line["n"] for line in file.newest_first()]
    assert kept == list(range(399, 399 - len(kept), -1))
    sizes = [path.stat().st_size for path in sorted(tmp_path.iterdir())]
    assert len(sizes) == 3
    assert all(size <= 40_000 for size in sizes)
    assert all(size > 37_000 for size in sizes[1:])
    assert next(itertools.dropwhile(lambda line: line["n"] != 399, coming))
