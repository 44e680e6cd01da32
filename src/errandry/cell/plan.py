"""What a cell may see, and the bubblewrap command line that builds it."""

import os
import shlex
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import errandry
from errandry.cell.spawner import STAGE

PROXY_PORT = 3128
STATUS_FD, SECCOMP_FD = 4, 5
PYTHON = os.path.realpath(getattr(sys, "_base_executable", sys.executable))

_CODE = "/opt/errandry"
_PACKAGE = Path(errandry.__file__).resolve().parent
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64")
# /etc is where machines keep passwords and tokens, so only what programs need to run is shown.
_ETC = ("alternatives", "ld.so.cache", "fonts", "mime.types", "ssl/openssl.cnf", "java-*")
_MOUNT_OVERLAYS = (
    'while [ "$1" != -- ]; do mount -n -t overlay overlay -o "$1" "$2" || exit; shift 2; done;'
    ' shift; exec env -i "$@"'
)


@dataclass(frozen=True)
class Mount:
    """With `changes`, it is an overlay: writes land in `changes`/upper, and never in `source`.

    One that is `common` to all homes, such as a kit, is a part of the installation.
    """

    source: Path
    target: str
    writable: bool = False
    changes: Path | None = None
    common: bool = False


@dataclass(frozen=True)
class Plan:
    """`ours` adds Errandry's code and libraries. `foreign` says that a mount is not Errandry's.

    `nesting` lets the program build a sandbox of its own inside the cell, as Chromium does.
    A `vital` cell is made even if a hosted home has all that its quota allows.
    """

    mounts: tuple[Mount, ...] = ()
    cwd: str = "/tmp"
    proxy: bool = False
    ours: bool = False
    foreign: bool = False
    tmp_mb: int = 512
    nesting: bool = False
    vital: bool = False


@cache
def _libraries() -> tuple[Path, ...]:
    entries = dict.fromkeys(Path(entry).resolve() for entry in sys.path)
    return tuple(p for p in entries if p.name in ("site-packages", "dist-packages") and p.is_dir())


def python_path() -> str:
    return ":".join([_CODE, *(f"{_CODE}/libraries/{n}" for n in range(len(_libraries())))])


@cache
def _runtime(ours: bool) -> tuple[Mount, ...]:
    prefix = Path(sys.base_prefix).resolve()
    folders = (Path(PYTHON).parent, prefix / "lib", prefix / sys.platlibdir)
    mounts = [Mount(p, str(p)) for p in dict.fromkeys(folders) if not p.is_relative_to("/usr")]
    if not ours:
        return (*mounts, Mount(_PACKAGE / "cell/inside.py", f"{_CODE}/errandry/cell/inside.py"))
    mounts += [Mount(path, f"{_CODE}/libraries/{n}") for n, path in enumerate(_libraries())]
    return (*mounts, Mount(_PACKAGE, f"{_CODE}/errandry"))


def code_folders() -> list[Path]:
    """Everything that cells run. Whoever could write there would own every cell and the host."""
    return [Path("/usr"), Path(sys.prefix).resolve(), *(mount.source for mount in _runtime(True))]


@cache
def _system() -> tuple[list[str], list[str]]:
    options, folders = [], []
    etc = [str(path) for pattern in _ETC for path in sorted(Path("/etc").glob(pattern))]
    for path in _SYSTEM:
        if os.path.islink(path):
            options += ["--symlink", os.readlink(path), path]
        elif os.path.isdir(path):
            options += ["--ro-bind", path, path]
            folders.append(path)
    for path in etc:
        options += ["--ro-bind-try", path, path]
    return options, folders


def command_line(bwrap: str, plan: Plan, etc: Path, staged: bool) -> tuple[list[str], list[str]]:
    """The command, and the paths that the spawner must line up for it when `staged`."""
    sources: list[str] = []

    def reach(path: Path) -> str:
        if not staged:
            return str(path)
        sources.append(str(path))
        return f"{STAGE}/{len(sources) - 1}"

    system, readable = _system()
    readable, writable = [*readable, "/etc"], ["/tmp", "/dev"]
    argv = [bwrap, "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000"]
    argv += ["--hostname", "cell", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]
    argv += ["--json-status-fd", str(STATUS_FD), "--seccomp", str(SECCOMP_FD)]
    argv += ["--proc", "/proc", "--dev", "/dev", "--size", str(64 << 20), "--tmpfs", "/dev/shm"]
    argv += ["--size", str(plan.tmp_mb << 20), "--tmpfs", "/tmp"]
    argv += ["--ro-bind", reach(etc), "/etc", *system]

    layers: list[str] = []
    overlays: list[str] = []
    for mount in (*plan.mounts, *_runtime(plan.ours)):
        source = reach(mount.source)
        if mount.changes:
            # Mounted under plain names, since overlayfs gives meaning to commas and colons.
            place = f"/dev/layers/{len(overlays)}"
            layers += ["--ro-bind", source, f"{place}/lower", "--dir", f"{place}/merged"]
            layers += ["--bind", reach(mount.changes), f"{place}/changes"]
            folders = f"lowerdir={place}/lower,upperdir={place}/changes/upper"
            source = f"{place}/merged"
            overlays += [f"{folders},workdir={place}/changes/work,userxattr", source]
        argv += ["--bind" if mount.writable else "--ro-bind", source, mount.target]
        (writable if mount.writable else readable).append(mount.target)

    # A user namespace is set up by writing to /proc/self. No cell is the machine's root, so that
    # opens only /proc/pressure and the settings of the cell's own IPC and process namespaces too.
    (writable if plan.nesting else readable).append("/proc")
    for path in ("/", "/dev", *["/proc"] * (not plan.nesting)):
        argv += ["--remount-ro", path]
    argv += ["--chdir", plan.cwd, PYTHON, "-I", "-S", f"{_CODE}/errandry/cell/inside.py"]
    argv += [str(PROXY_PORT if plan.proxy else 0), *readable, "--", *writable]
    if overlays:
        # Bubblewrap mounts overlays only from 0.11 on, so an outer one lends `mount` a namespace.
        outer = [bwrap, "--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"]
        outer += ["--die-with-parent", "--dev-bind", "/", "/", "--dev", "/dev", *layers]
        argv = [*outer, "/bin/sh", "-c", _MOUNT_OVERLAYS, "sh", *overlays, "--", *argv]
    return argv, sources


def prepare_etc(etc: Path) -> None:
    """Write the cells' own /etc, with an empty place for each thing that is mounted over it."""
    files = {
        "passwd": "agent:x:1000:1000::/work:/bin/bash\n",
        "group": "agent:x:1000:\n",
        "hosts": "127.0.0.1 localhost cell\n",
        "connector.py": (_PACKAGE / "cell/connector.py").read_text(),
        "bin/connector": f'#!/bin/sh\nexec {shlex.quote(PYTHON)} -I -S /etc/connector.py "$@"\n',
    }
    (etc / "bin").mkdir(exist_ok=True)
    for pattern in _ETC:
        for path in Path("/etc").glob(pattern):
            place = etc / path.relative_to("/etc")
            (place if path.is_dir() else place.parent).mkdir(parents=True, exist_ok=True)
            if not path.is_dir():
                place.touch()
    for name, text in files.items():
        if not (etc / name).exists() or (etc / name).read_text() != text:
            (etc / name).write_text(text)
    for path in (etc, *etc.rglob("*")):
        path.chmod(0o755 if path.is_dir() or path.parent.name == "bin" else 0o644)
