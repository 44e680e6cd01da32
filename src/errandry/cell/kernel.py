"""Calls that Python lacks, some only where it was built for old systems, as conda's is."""

import asyncio
import signal
import socket

from errandry.cell.spawner import libc

_PIDFD_SEND_SIGNAL, _CLOSE_ON_EXEC = 424, 1


def kill(pidfd: int) -> None:
    libc("syscall", _PIDFD_SEND_SIGNAL, pidfd, signal.SIGKILL, 0, 0)


def file_in_memory(name: str) -> int:
    return libc("memfd_create", name.encode(), _CLOSE_ON_EXEC)


async def until_ready(sock: socket.socket, writing: bool = False) -> None:
    """The loop's own calls would go on to read or write."""
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    (loop.add_writer if writing else loop.add_reader)(sock, ready.set)
    try:
        await ready.wait()
    finally:
        (loop.remove_writer if writing else loop.remove_reader)(sock)
