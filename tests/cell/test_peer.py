"""The host's side of the socket protocol, against cells that break it."""

import asyncio
import contextlib
import time

import pytest

from errandry.cell.launch import Sandbox
from errandry.cell.peer import CellLost, Peer, Role
from errandry.cell.plan import Mount, Plan
from errandry.cell.trouble import explain

PROGRAM = """
import os
from errandry.cell import wire

def send(payload, line):
    line.send(payload.decode(), b"hello")
    return b"done"

wire.serve({
    "send": send,
    "meddle": lambda _, line: os.write(3, wire.frame(99, "say", b"x")) and b"done",
    "huge": lambda *_: os.write(3, wire.HEAD.pack(1, b"return", 1 << 31)) and b"",
    "die": lambda *_: os._exit(1),
})
"""


@pytest.fixture
def converse(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    plan = Plan((Mount(tmp_path / "program.py", "/opt/errandry/program.py"),))

    async def main(calls):
        heard = []
        with contextlib.closing(Sandbox(tmp_path / "etc")) as sandbox:
            peer = Peer(sandbox, Role("test", "program", frozenset({"say"})), plan)
            for method, payload in calls:
                try:
                    async with peer.open(method, payload) as call:
                        heard += [*[name async for name, _ in call], call.result]
                except CellLost as error:
                    heard.append(str(error))
            peer.close()
        return heard

    return lambda *calls: asyncio.run(main(calls))


def test_a_cell_may_send_only_what_its_role_lists_and_is_replaced_if_it_tries_more(converse):
    assert converse(("send", b"say"), ("send", b"approve"), ("send", b"say")) == [
        "say",
        b"done",
        "The test cell sent 'approve' with 5 bytes, which its role does not allow.",
        "say",
        b"done",
    ]


def test_a_cell_cannot_speak_for_a_call_that_it_was_not_given(converse):
    assert converse(("meddle", b"")) == [b"done"]


def test_an_oversized_frame_or_a_death_fails_the_call(converse):
    huge, died = converse(("huge", b""), ("die", b""))
    assert "does not allow" in huge
    assert "ended unexpectedly" in died


def test_a_cell_that_keeps_dying_is_started_after_ever_longer_pauses(converse):
    began = time.monotonic()
    assert converse(*[("die", b"")] * 3, ("send", b"say"))[3:] == ["say", b"done"]
    assert time.monotonic() - began > 0.25 + 0.5


def test_a_restricted_machine_is_told_the_apparmor_fix(tmp_path):
    output = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted"
    assert "apparmor_parser" not in explain(output, tmp_path)
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel/apparmor_restrict_unprivileged_userns").write_text("1\n")
    assert "apparmor_parser -r" in explain(output, tmp_path)
