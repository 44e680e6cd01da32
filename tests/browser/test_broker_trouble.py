import asyncio
import os
import re
import signal
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errandry.browser.files import is_named_as_program, is_program, safe_name
from errandry.cell.browser import Setup
from errandry.cell.peer import CellLost, Peer, Role
from errandry.cell.plan import Plan
from errandry.core.errors import ToolError
from errandry.kits.browser import chromium
from tests.support.broker import Web
from tests.support.owner import command_of, descendants

SHOP = "https://shop.test"
_TRY_NAMESPACES = """for kind in --user '--user --net' '--user --mount' '--user --uts'; do
    unshare $kind true 2>/dev/null && echo yes || echo no; done"""


def started(rig, web):
    """A cell, and a way to find its own processes by words of their command."""
    others = set(descendants(os.getpid()))
    driven = rig.start(web.door)
    [broker] = [
        pid
        for pid in set(descendants(os.getpid())) - others
        if "errandry.browser" in command_of(pid)
    ]
    return driven, lambda words: [
        pid for pid in descendants(broker) if words in " ".join(command_of(pid))
    ]


def test_pages_run_in_chromiums_own_sandbox_and_only_a_tab_is_lost_with_one(rig):
    async def never(request):
        await asyncio.Event().wait()

    web = Web()
    web.pages[f"{SHOP}/never"] = never
    web.pages[f"{SHOP}/"] = """<button onclick="alert('Half \\ud83d')">Odd</button>
        <button onclick="setTimeout(hang)">Hang</button><script>function hang() {
        const request = new XMLHttpRequest(); request.open("GET", "/never", false); request.send() }
        </script>"""
    driven, processes = started(rig, web)
    driven.open(f"{SHOP}/")
    [driver], renderers = processes("run-driver"), processes("--type=renderer")
    assert renderers
    for pid in renderers:
        for kind in ("user", "pid", "net"):
            assert os.readlink(f"/proc/{pid}/ns/{kind}") != os.readlink(f"/proc/{driver}/ns/{kind}")
        os.kill(pid, signal.SIGKILL)
    assert "has crashed" in driven.do("wait", "", "never there", seconds=60)
    with pytest.raises(ToolError, match="has crashed"):
        driven.act("click", "Odd")

    driven.open(f"{SHOP}/")
    assert "“Half " in driven.do("click", "Odd")
    driven.do("dialog")
    driven.act("click", "Hang")
    driven.until(lambda: web.asked(f"{SHOP}/never"))
    assert "keeps it busy" in driven.settle()
    assert "Hang" in driven.open(f"{SHOP}/")

    os.kill(processes("--remote-debugging-pipe")[0], signal.SIGKILL)
    driven.until(lambda: not driven.cell.alive)
    with pytest.raises(CellLost):
        driven.settle()


def test_the_cell_ends_with_its_driver_and_so_do_open_calls_and_requests(rig):
    web, ended = Web(), []

    async def fatal(request):
        os.kill(processes("run-driver")[0], signal.SIGKILL)
        try:
            await asyncio.Event().wait()
        finally:
            ended.append(request.url.path)

    web.pages[f"{SHOP}/"] = fatal
    driven, processes = started(rig, web)
    with pytest.raises(CellLost):
        driven.open(f"{SHOP}/")
    rig.run(driven.cell.close())
    assert (driven.cell.alive, ended) == (False, ["/"])


def test_only_a_nesting_cell_makes_namespaces_and_chromium_never_runs_without(rig):
    async def tried(plan):
        cell = rig.sandbox.cell(plan)
        await cell.run(["/bin/bash", "-c", _TRY_NAMESPACES], {"PATH": os.defpath}, 64)
        await cell.wait()
        cell.close()
        return cell.output.text().split()

    async def launch():
        peer = Peer(rig.sandbox, Role("browser", "errandry.browser"))
        try:
            await peer.call(
                "launch", msgspec.msgpack.encode([Setup(str(chromium()), 1, "", "UTC")])
            )
        finally:
            await peer.close().wait()

    assert rig.run(tried(Plan())) == ["no"] * 4
    assert rig.run(tried(Plan(nesting=True))) == ["yes", "yes", "no", "no"]
    with pytest.raises(ToolError, match=r"own sandbox did not start.*max_user_namespaces"):
        rig.run(launch())
    with pytest.raises(ToolError, match="apt-get install chromium"):
        chromium(["/nowhere/chromium"])


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.text(st.sampled_from("./\\ -é\u202e\0$\ud800") | st.characters()), st.integers(1, 90))
def test_a_downloads_name_is_one_short_plain_part_of_a_path(name, times):
    safe = safe_name(name * times)
    assert re.fullmatch(r"[\w,+=@][\w.,+=@ -]*", safe)
    assert Path(safe).name == safe
    assert len(safe.encode()) < 255
    assert is_named_as_program(safe_name(f"x{name * times}.E\u200bxe. "))


def test_programs_are_known_by_their_content_and_documents_are_not_taken_for_them():
    compound = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)
    programs = [
        b"MZ\x90\0", b"#!/bin/sh\n", b"\xef\xbb\xbf@ECHO OFF", b"\xcf\xfa\xed\xfe",
        b"!<arch>\ndebian-binary", b"x" * 99 + b"koly" + bytes(508),
        compound + bytes.fromhex("84100c0000000000c000000000000046"),
    ]  # fmt: skip
    documents = [b"", b"MZ,Mozambique\n", b"# Notes", b"%PDF-1.7", b"PK broken", compound]
    assert [one for one in programs + documents if is_program(one)] == programs
