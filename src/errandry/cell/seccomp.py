"""The system calls that a cell may not make, as a classic BPF program for bubblewrap."""

import errno
import platform
import socket
import struct
from functools import cache

from errandry.core.errors import ErrandryError

# Each row: the call's number on x86-64, then on arm64.
_REFUSED = {
    "ptrace": (101, 117), "process_vm_readv": (310, 270), "process_vm_writev": (311, 271),
    "pidfd_getfd": (438, 438), "setns": (308, 268), "chroot": (161, 51),
    "mount": (165, 40), "umount2": (166, 39), "pivot_root": (155, 41), "open_tree": (428, 428),
    "move_mount": (429, 429), "fsopen": (430, 430), "fsconfig": (431, 431), "fsmount": (432, 432),
    "fspick": (433, 433), "mount_setattr": (442, 442), "open_by_handle_at": (304, 265),
    "add_key": (248, 217), "request_key": (249, 218), "keyctl": (250, 219), "bpf": (321, 280),
    "perf_event_open": (298, 241), "userfaultfd": (323, 282), "syslog": (103, 116),
    "init_module": (175, 105), "finit_module": (313, 273), "kexec_load": (246, 104),
}  # fmt: skip
# Their arguments lie in memory, where a filter cannot look. Programs fall back on ENOSYS.
_ABSENT = {"clone3": (435, 435), "io_uring_setup": (425, 425)}
_CLONE, _SOCKET, _SOCKETPAIR, _SETSOCKOPT = (56, 220), (41, 198), (53, 199), (54, 208)
_UNSHARE = (272, 97)
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCH, _ARG0, _ARG1, _ARG2 = 0, 4, 16, 24, 32
_ALLOW, _KILL, _ERRNO = 0x7FFF0000, 0x80000000, 0x00050000
_NEW_NAMESPACES, _NESTED, _X32_BIT = 0x7E020000, 0x70000000, 0x40000000


def _op(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, value)


def _when(value: int, *then: bytes) -> list[bytes]:
    return [_op(_IF_EQUAL, value, 0, len(then)), *then]


@cache
def program(unix_sockets: bool, nesting: bool = False) -> bytes:
    """Without `unix_sockets`, nothing can connect to a socket that turns up in a mounted folder.

    With `nesting`, it may make user, process and network namespaces, and change its root in them.
    """
    if platform.machine() not in _MACHINES:
        raise ErrandryError(f"The sandbox needs x86-64 or arm64, not {platform.machine()}.")
    column, arch = _MACHINES[platform.machine()]
    allow, refuse = _op(_RETURN, _ALLOW), _op(_RETURN, _ERRNO | errno.EPERM)

    ops = [_op(_LOAD, _ARCH), _op(_IF_EQUAL, arch, 1, 0), _op(_RETURN, _KILL)]
    ops += [_op(_LOAD, _NUMBER), _op(_IF_AT_LEAST, _X32_BIT, 0, 1), _op(_RETURN, _KILL)]
    for name, numbers in _REFUSED.items():
        ops += [] if nesting and name == "chroot" else _when(numbers[column], refuse)
    for numbers in _ABSENT.values():
        ops += _when(numbers[column], _op(_RETURN, _ERRNO | errno.ENOSYS))
    new_namespace = _op(_IF_ANY_BIT, _NEW_NAMESPACES & ~(_NESTED * nesting), 0, 1)
    ops += _when(_CLONE[column], _op(_LOAD, _ARG0), new_namespace, refuse, allow)
    unshare = [_op(_LOAD, _ARG0), new_namespace, refuse, allow] if nesting else [refuse]
    ops += _when(_UNSHARE[column], *unshare)

    # A lingering socket that was handed to the host would hold the host up when it closes it.
    no_linger = [_op(_LOAD, _ARG2), *_when(socket.SO_LINGER, _op(_RETURN, _ERRNO | 0))]
    level = [_op(_LOAD, _ARG1), *_when(socket.SOL_SOCKET, *no_linger)]
    ops += _when(_SETSOCKOPT[column], *level, allow)

    # Other families, such as vsock, are not confined by a network namespace.
    families = [socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK]
    families += [socket.AF_UNIX] * unix_sockets
    known = [op for family in families for op in _when(family, allow)]
    if nesting:  # It is root in a network of its own making, so it would reach the packet filter.
        no_protocol = _op(_RETURN, _ERRNO | errno.EPROTONOSUPPORT)
        only_routes = [_op(_LOAD, _ARG2), *_when(socket.NETLINK_ROUTE, allow), no_protocol]
        known = [*_when(socket.AF_NETLINK, *only_routes), *known]
    no_family = _op(_RETURN, _ERRNO | errno.EAFNOSUPPORT)
    ops += _when(_SOCKET[column], _op(_LOAD, _ARG0), *known, no_family)
    if not unix_sockets:
        # One end of a datagram pair can be pointed at any path.
        connected = [*_when(socket.SOCK_STREAM, allow), *_when(socket.SOCK_SEQPACKET, allow)]
        ops += _when(_SOCKETPAIR[column], _op(_LOAD, _ARG1), _op(_AND, 0xF), *connected, refuse)
    return b"".join([*ops, allow])
