import asyncio
import contextlib

from errandry.cell.launch import Sandbox
from errandry.cell.plan import PYTHON, Plan

# Routes, then IPsec and the packet filter.
TRY_NETLINK = """
import ctypes
print([ctypes.CDLL(None).socket(16, 3, protocol) >= 0 for protocol in (0, 6, 12)])
"""


def test_a_cell_that_may_make_a_network_can_ask_netlink_only_for_routes(tmp_path):
    async def main():
        with contextlib.closing(Sandbox(tmp_path / "etc")) as sandbox:
            with contextlib.closing(sandbox.cell(Plan(nesting=True))) as cell:
                await cell.run([PYTHON, "-S", "-c", TRY_NETLINK], {}, 64)
                await cell.wait()
            return cell.output.text()

    assert asyncio.run(main()) == "[True, False, False]\n"
