"""Both ends of the socket protocol, against a plain reading of the same bytes."""

import asyncio
import logging
import socket
from types import SimpleNamespace

from bench.fuzz.faults import expect
from bench.fuzz.target import Target, encoded, pieces
from errandry.cell import wire
from errandry.cell.peer import CellLost, Peer, Role
from errandry.core.errors import KitNeeded, ToolError

ROLE = Role("fuzzed", "nothing", frozenset({"say"}))
ENDS = {"return": "return", "error": ToolError, "kit": KitNeeded, "crash": CellLost}


def whole_frames(data):
    while len(data) >= 24 and len(data) >= (end := 24 + int.from_bytes(data[20:24])):
        yield int.from_bytes(data[:4]), data[4:20].rstrip(b"\0").decode("latin-1"), data[24:end]
        data = data[end:]


class Mouthpiece:
    """A sandbox and its one cell, which is no process but the other end of a socket."""

    out_of_memory, output = False, SimpleNamespace(text=str)

    def __init__(self):
        self.channel, self.socket = socket.socketpair()

    def cell(self, plan):
        return self

    async def run(self, *_):
        pass

    async def wait(self):
        return 0

    def close(self):
        pass

    mind_the_spawner = close


async def heard_by_the_host(chunks):
    cell, heard = Mouthpiece(), []
    peer = Peer(cell, ROLE)
    with cell.socket:
        try:
            async with peer.open("work", b"") as call:
                for chunk in chunks:
                    if call.inbox.empty() or not peer.deaths:
                        cell.socket.send(chunk)
                        await asyncio.sleep(0)
                cell.socket.shutdown(socket.SHUT_WR)
                async for said in call:
                    heard.append(said)
                return [*heard, ("return", call.result)]
        except (ToolError, KitNeeded, CellLost) as error:
            return [*heard, type(error)]
        finally:
            peer.close()
            await asyncio.sleep(0)


def due_to_the_host(data):
    due = []
    for number, method, payload in whole_frames(data):
        if method != "say" and method not in ENDS:
            break
        if number == 1 and method == "say":
            due.append((method, payload))
        elif number == 1:
            return [*due, (method, payload) if method == "return" else ENDS[method]]
    return [*due, CellLost]


def taken_up_by_a_cell(data):
    """It serves no method, so it answers each call at once, and starts no thread."""
    ours, theirs = socket.socketpair()
    with ours, ours.makefile("rb") as answers:
        ours.sendall(data)
        ours.shutdown(socket.SHUT_WR)
        with theirs:
            wire.serve({}, theirs)
        return [number for number, _, _ in whole_frames(answers.read())]


def due_to_a_cell(data):
    due = [0]
    for number, _, _ in whole_frames(data):
        due += [number] * (number > due[-1])
    return due[1:]


def check(data):
    logging.disable()
    heard = asyncio.run(heard_by_the_host(pieces(data)))
    expect(heard == due_to_the_host(data), "the host hears only what the role may say", heard)
    taken = taken_up_by_a_cell(data)
    expect(taken == due_to_a_cell(data), "a cell takes each whole call once, and no other", taken)


SEEDS = [
    wire.frame(1, "say", b"one") + wire.frame(2, "say", b"") + wire.frame(1, "return", b"done"),
    wire.frame(1, "work", b"a") + wire.frame(1, "abandon", b"") + wire.frame(3, "work", b"bc"),
    *(wire.frame(1, end, "caf\xe9".encode("latin-1")) for end in ENDS),
]
WORDS = [*encoded("say", "work", "abandon", "infer", *ENDS), *SEEDS]
TARGETS = {"frames": Target(check, SEEDS, WORDS, 1024)}
