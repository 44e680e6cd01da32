"""What a daemon tells systemd while its event loop stands still, and what a container logs."""

import os
import select
import socket

from errandry.core.http import Url
from errandry.egress.guard import Guard
from errandry.running.machine import is_own_address
from errandry.running.systemd import Systemd
from tests.support.owner import ERRANDRY, eventually


def test_a_long_write_is_given_more_time_and_a_standstill_is_not(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        name = f"errandry-writing-{os.getpid()}"
        manager.bind(f"\0{name}")
        systemd = Systemd({"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "100000"})

        def heard_after_writing(size):
            (tmp_path / "ledger").write_bytes(bytes(size))
            return select.select([manager], [], [], 60 if size else 0.1)[0] and manager.recv(99)

        with systemd.excusing_long_writes():
            assert heard_after_writing(2 << 20) == b"EXTEND_TIMEOUT_USEC=100000"
            assert not heard_after_writing(0)


def test_on_another_address_no_link_is_logged_and_the_port_is_still_its_own(alone):
    command = [ERRANDRY, "up", "--port", "0", "--listen", "127.0.0.2"]
    with open(os.devnull) as nothing, alone.output.open("w") as output:
        alone.daemon = alone.forks.start(command, alone.env, nothing, output, output)
    eventually(lambda: "`errandry open`" in alone.output.read_text())
    assert "sign-in" not in alone.output.read_text()
    assert "up at http://127.0.0.2:" in alone.output.read_text()

    assert is_own_address("127.0.0.2")
    guard = Guard({"nas.lan:7733"}, {7733}, "192.168.1.5".__eq__)
    assert "own port" in guard.refusal(Url.parse("http://nas.lan:7733"), "192.168.1.5")
    assert not guard.refusal(Url.parse("http://nas.lan:7733"), "192.168.1.6")
