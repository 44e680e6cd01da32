"""A cell's end of the socket protocol."""

import socket

from errandry.cell import wire


def test_a_call_that_is_cut_short_is_not_taken_up():
    ours, theirs = socket.socketpair()
    with ours, ours.makefile("rb") as answers:
        ours.sendall(wire.frame(1, "one", b"whole") + wire.frame(2, "two", b"half of it")[:-3])
        ours.shutdown(socket.SHUT_WR)
        with theirs:
            wire.serve({}, theirs)
        assert answers.read() == wire.frame(1, "crash", b"No method 'one' here.")
