"""Checks of the machine and the home that need no host. Each says what it found, or raises."""

import contextlib
import ctypes
import itertools
import os
import re
import socket
import stat
import time
import zoneinfo
from collections import Counter
from pathlib import Path

from errandry.core.errors import ErrandryError
from errandry.home import Home
from errandry.running.logfile import LogFile, stamp

FULL_BYTES, LOW_BYTES = 4 << 20, 500 << 20
_CLOCK_SLACK, _WEEK = 300, 7 * 86400
_TIME_ERROR, _LISTENING = 5, "0A"
_REMOTE = re.compile(
    r"nfs4?|cifs|smb3|smbfs|9p|drvfs|afs|ceph|lustre|vboxsf|virtiofs|davfs"
    r"|fuse\.(sshfs|rclone|glusterfs|s3fs|gcsfuse|grpcfuse)"
)


class Caution(ErrandryError):
    """Errandry works, but the owner should know this."""


def free_bytes(home: Home) -> int:
    """None are free on a disk that has no room for another file's name."""
    disk = os.statvfs(home.path)
    blocks = disk.f_bavail if os.geteuid() else disk.f_bfree
    return 0 if disk.f_files and not disk.f_favail else blocks * disk.f_frsize


def room(home: Home, least: int = LOW_BYTES) -> str:
    if (free := free_bytes(home)) < least:
        raise ErrandryError(f"Only {free >> 20} MB are free in {home.path}. Make room.")
    return f"{free / 1e9:.1f} GB free in {home.path}."


def permissions(home: Home) -> str:
    if not os.access(home.path, os.W_OK):
        raise ErrandryError(f"{home.path} cannot be written to. See if its disk is read-only.")
    for path in (home.path, *home.path.iterdir(), *home.vault.glob("*")):
        with contextlib.suppress(FileNotFoundError):
            found = path.stat()
            if os.geteuid() and found.st_uid != os.geteuid():
                raise ErrandryError(
                    f"{path} belongs to another user, perhaps since a run with sudo."
                    f" Run: sudo chown -R {os.geteuid()} {home.path}"
                )
            if stat.S_ISREG(found.st_mode) and ~found.st_mode & 0o600 and path != home.policy:
                raise ErrandryError(f"{path} cannot be read and written. Run: chmod u+rw {path}")
            is_secret = path.name == "token" or path.parent == home.vault
            if is_secret and found.st_mode & 0o077:
                raise Caution(f"{path} is open to other users. Run: chmod go= {path}")
    return f"{home.path} is yours alone."


def file_system(home: Home, mounts: Path = Path("/proc/self/mounts")) -> str:
    kind, depth = "an unknown file system", -1
    for row in os.fsdecode(mounts.read_bytes()).splitlines():
        _, place, its_kind = row.split(" ")[:3]
        point = Path(re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), place))
        if home.path.is_relative_to(point) and len(point.parts) >= depth:
            kind, depth = its_kind, len(point.parts)
    advice = "Move it to a local disk, and set ERRANDRY_HOME."
    if _REMOTE.fullmatch(kind):
        raise ErrandryError(
            f"The home is on {kind}, a network or shared file system, where the ledger's locks"
            f" may not hold and it can be damaged. {advice}"
        )
    if kind in ("tmpfs", "ramfs"):
        raise Caution(f"The home is on {kind}, and is lost when the machine stops. {advice}")
    return f"The home is on {kind}."


def clock(now: float, last_event: float) -> str:
    advice = "Run: sudo timedatectl set-ntp true"
    if now < last_event - _CLOCK_SLACK:
        raise ErrandryError(
            f"The clock says {stamp(now)}, which is before the last event, {stamp(last_event)}."
            f" Schedules and certificates need the right time. {advice}"
        )
    # With no mode set in it, the call only reads.
    if ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) == _TIME_ERROR:
        raise Caution(f"No time server keeps the clock, which says {stamp(now)}. {advice}")
    return f"It is {stamp(now)}."


def zone(chosen: str, in_use: str) -> str:
    try:
        zoneinfo.ZoneInfo(chosen or "Europe/Berlin")
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise ErrandryError(
            f"This machine does not know {chosen or 'any zone'}, so times are in {in_use}."
            " Run: sudo apt-get install tzdata"
        ) from None
    if not chosen and re.search(r"UTC|GMT", in_use):
        advice = "If you live elsewhere, run: errandry config set zone Europe/Berlin"
        raise Caution(f"No zone is set, so schedules go by the machine's, {in_use}. {advice}")
    return f"Times are in {in_use}."


def crashes(home: Home) -> str:
    since = stamp(time.time() - _WEEK)
    lines = LogFile.of(home, "error").newest_first()
    recent = itertools.takewhile(lambda line: str(line.get("at", "")) >= since, lines)
    found = [line for line in recent if "crashed" in line or "traceback" in line]
    if not found:
        return "None in the last week."
    counts = Counter(str(line.get("crashed", "bug in Errandry")) for line in found)
    listed = ", ".join(f"{what} ({count})" for what, count in counts.most_common(6))
    raise Caution(
        f"In the last week: {listed}. The latest, at {found[0]['at']}:"
        f" {str(found[0].get('message')).rstrip('.')}. See `errandry logs`."
    )


def is_own_address(address: str) -> bool:
    """Asked each time, since a machine's addresses change. Only an own one can be bound."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with contextlib.suppress(OSError), socket.socket(family) as sock:
        sock.bind((address, 0))
        return True
    return False


def listener_on(number: int) -> str:
    """Who listens where the daemon would, by the kernel's own tables. Nothing is sent to it."""
    sockets = set()
    for table in Path("/proc/net").glob("tcp*"):
        for row in map(str.split, table.read_text().splitlines()[1:]):
            address, _, at = row[1].partition(":")
            in_the_way = address.endswith("0100007F") or not address.strip("0")
            if row[3] == _LISTENING and int(at, 16) == number and in_the_way:
                sockets.add(f"socket:[{row[9]}]")
    for process in Path("/proc").glob("[0-9]*") if sockets else ():
        with contextlib.suppress(OSError):
            for fd in (process / "fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    if os.readlink(fd) in sockets:
                        name = (process / "comm").read_text(errors="replace").strip()
                        return f"{name} (process {process.name})"
    return "another user's program" if sockets else ""
