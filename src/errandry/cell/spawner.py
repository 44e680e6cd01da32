"""A small process that starts bubblewrap for the host, and takes every cell with it when it ends.

Forking here is cheap and has no threads or secrets to inherit. It is also where root is given up:
a cell started by root would ignore process limits, so cells then run as an unused user id. That
user cannot enter root's home, so the folders to be mounted are first lined up under STAGE, in a
mount namespace of their own. Run as `python -I -S spawner.py`, with the host's socket as stdin.
"""

import ctypes
import fcntl
import marshal
import os
import signal
import socket
import struct
from functools import cache

CELL_UID = 65432
STAGE = "/tmp"

_NEWNS, _NEWUSER, _RECURSIVE_PRIVATE = 0x20000, 0x10000000, 0x44000
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
_AT_FDCWD, _AT_EMPTY_PATH, _AT_RECURSIVE, _CLONE_TREE, _FROM_FD = -100, 0x1000, 0x8000, 1, 4
_ATTR_IDMAP = 0x100000

_library = ctypes.CDLL(None, use_errno=True)


def libc(function: str, *args: int | bytes | None) -> int:
    words = (ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args)
    result: int = getattr(_library, function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


@cache
def _mapping(uid: int, gid: int) -> int | None:
    """A user namespace through which this owner's files look like the cell user's."""
    ours, theirs = socket.socketpair()
    if (pid := os.fork()) == 0:
        ours.close()
        _library.unshare(_NEWUSER)
        theirs.send(b"!")
        theirs.recv(1)
        os._exit(0)
    with ours, theirs:
        ours.recv(1)
        try:
            for name, number in (("uid_map", uid), ("gid_map", gid)):
                with open(f"/proc/{pid}/{name}", "w") as file:
                    file.write(f"{number} {CELL_UID} 1")
            return os.open(f"/proc/{pid}/ns/user", os.O_RDONLY)
        except OSError:
            return None


def _mapping_for(path: str) -> int | None:
    try:
        owner = os.stat(path)
    except OSError:
        return None
    return None if owner.st_uid == CELL_UID else _mapping(owner.st_uid, owner.st_gid)


def _give_up_root(sources: list[tuple[str, int | None]]) -> None:
    libc("unshare", _NEWNS)
    libc("mount", None, b"/", None, _RECURSIVE_PRIVATE, None)
    trees = []
    for path, mapping in sources:
        flags = _CLONE_TREE | _AT_RECURSIVE | os.O_CLOEXEC
        tree = libc("syscall", _OPEN_TREE, _AT_FDCWD, os.fsencode(path), flags)
        if mapping is not None:
            # Where the file system cannot map ids, the cell sees what any other user would.
            attr = struct.pack("4Q", _ATTR_IDMAP, 0, 0, mapping)
            _library.syscall(_MOUNT_SETATTR, tree, b"", _AT_EMPTY_PATH, attr, ctypes.c_size_t(32))
        trees.append((tree, os.path.isdir(path)))
    libc("mount", b"tmpfs", STAGE.encode(), b"tmpfs", 0, b"mode=755")
    for index, (tree, is_folder) in enumerate(trees):
        place = f"{STAGE}/{index}"
        os.mkdir(place) if is_folder else os.mknod(place)
        libc("syscall", _MOVE_MOUNT, tree, b"", _AT_FDCWD, place.encode(), _FROM_FD)
    os.setgroups([])
    os.setresgid(CELL_UID, CELL_UID, CELL_UID)
    os.setresuid(CELL_UID, CELL_UID, CELL_UID)


def _become(
    argv: list[str], sources: list[tuple[str, int | None]], fds: list[int], group: str
) -> None:
    """In the child. `fds` become 1, 2, 3 and so on. `group` is a cgroup's list of processes."""
    try:
        if group:
            with open(group, "wb", buffering=0) as members:
                members.write(b"%d" % os.getpid())
        if os.geteuid() == 0:
            _give_up_root(sources)
        clear_of_targets = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 100) for fd in fds]
        for target, fd in enumerate(clear_of_targets, start=1):
            os.dup2(fd, target)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.closerange(len(fds) + 1, 1 << 16)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.execve(argv[0], argv, {})
    except OSError as error:
        os.write(fds[0], f"Cannot start {argv[0]}: {error}\n".encode())
    finally:
        os._exit(1)


def main() -> None:
    host = socket.socket(fileno=0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    os.umask(0o022)
    while True:
        message, fds, _, _ = socket.recv_fds(host, 1 << 18, 8)
        if not message:
            return
        argv, paths, group = marshal.loads(message)
        sources = [(path, _mapping_for(path)) for path in paths]
        if os.fork() == 0:
            _become(argv, sources, fds, group)
        for fd in fds:
            os.close(fd)


if __name__ == "__main__":
    main()
