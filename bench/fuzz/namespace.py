"""Where a fuzzer runs: only loopback, none of the machine's own files, and /tmp to write to.

Generated requests name hosts and paths, and the daemon then goes to them. So each fuzzer checks
from the inside that nothing is there to be reached, and refuses to run otherwise.
"""

import os
import shutil
import socket
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]
FUZZERS = ROOT / ".tools/fuzz"
LIBRARIES = sysconfig.get_path("purelib", "venv", {"base": str(FUZZERS)})
FOLDER = Path("/tmp/fuzz")
NOBODY = 65534

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_ETC = ("alternatives", "ld.so.cache", "passwd", "group", "ssl/certs", "ssl/openssl.cnf")
_OURS = ("src", "bench", "tests", ".tools/fuzz", ".tools/usr")
_ENVIRONMENT = {
    "PATH": f"/usr/local/bin:/usr/bin:/bin:{ROOT}/.tools/usr/bin",
    "HOME": str(FOLDER),
    "TMPDIR": str(FOLDER),
    "LANG": "C.UTF-8",
    "PYTHONPATH": str(ROOT),
    "PYTHONHASHSEED": "0",
}


def command(folder, module, *arguments):
    """Runs the module with `folder` as its FOLDER."""
    bwrap, as_root = shutil.which("bwrap"), os.geteuid() == 0
    argv = [bwrap, "--unshare-net", "--unshare-ipc", "--die-with-parent", "--new-session"]
    argv += ["--dev", "/dev"]
    shown = [*_SYSTEM, *(f"/etc/{name}" for name in _ETC), *(ROOT / name for name in _OURS)]
    for path in map(Path, [*shown, sys.base_prefix, sys.prefix, FOLDER]):
        for parent in reversed(path.parents[:-1]):
            argv += ["--dir", parent]  # Left to itself, bubblewrap would make them private.
        if str(path) in _SYSTEM and path.is_symlink():
            argv += ["--symlink", path.readlink(), path]
        else:
            argv += ["--bind", folder, path] if path == FOLDER else ["--ro-bind-try", path, path]
    argv += ["--chdir", FOLDER]
    for name, value in _ENVIRONMENT.items():
        argv += ["--setenv", name, value]
    own_processes = ["--unshare-user", "--unshare-pid", "--proc", "/proc"]
    sealed = ["--remount-ro", "/dev", "--remount-ro", "/"]
    if as_root:
        # Root could write to /proc/sys, and the /proc that bubblewrap makes for root cannot be
        # nested. So root only lines the folders up, and is given up before the last step.
        os.chown(folder, NOBODY, NOBODY)
        argv += ["--unshare-pid", "--bind", "/proc", "/proc", *sealed, "setpriv", "--clear-groups"]
        argv += [f"--reuid={NOBODY}", f"--regid={NOBODY}", "bwrap", "--dev-bind", "/", "/"]
        argv += own_processes
    else:
        argv += [*own_processes, *sealed]
    return list(map(str, [*argv, sys.executable, "-m", module, *arguments]))


def insist():
    if gaps := list(_gaps()):
        sys.exit(f"Refusing to fuzz here: {'; '.join(gaps)}. Run `scripts/bench fuzz`.")


def _gaps():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        yield "there is a network"
    if os.geteuid() == 0:
        yield "this is root"
    if os.environ.keys() - {*_ENVIRONMENT, "PWD"}:
        yield "the environment is not clean"
    if any(map(os.path.exists, ("/run", "/var", "/sys"))):
        yield "the machine's own folders are in view"
    mounts = dict(row.split()[1:4:2] for row in Path("/proc/mounts").read_text().splitlines())
    writable = {place for place, options in mounts.items() if options.startswith("rw")}
    if writable := {p for p in writable - {str(FOLDER)} if not p.startswith(("/dev/", "/proc"))}:
        yield f"{min(writable)} can be written to"
