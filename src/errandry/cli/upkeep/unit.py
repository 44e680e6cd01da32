"""The text of the systemd unit, and of the private file that holds its environment."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from errandry.core.errors import InvalidInput

NAME = "errandry.service"
SYSTEM_USER = "errandry"
SYSTEM_FOLDER = Path("/var/lib/errandry")

_MARK = "# errandry: "
_HEADING = "# The environment of Errandry's service. Restart it after a change."
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(\w+)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|((?:[^\\\n]|\\.)*))""",
    re.MULTILINE | re.DOTALL,
)

_LIFE = """\
Type=notify
NotifyAccess=main
Restart=always
RestartSec=10
# The daemon asks for more time while it migrates or compacts a large ledger.
WatchdogSec=300
# A start may have to install packages.
TimeoutStartSec=15min
# Only the daemon gets SIGTERM, so that it can end its cells in order.
KillMode=mixed
TimeoutStopSec=60
# Cells get cgroups below this one. A cell that runs out of memory dies alone.
Delegate=cpu memory pids
Environment=ERRANDRY_CGROUP=own
OOMPolicy=continue
LimitCORE=0
SyslogIdentifier=errandry

NoNewPrivileges=yes
LockPersonality=yes
RestrictRealtime=yes
# Bubblewrap brings up each cell's loopback through netlink.
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
SystemCallArchitectures=native
# A list of refusals: @system-service lacks what builds a cell, and without Landlock's calls cells
# would lose that wall in silence. @mount and @privileged hold pivot_root, capset and sethostname.
SystemCallFilter=~@clock @cpu-emulation @debug @module @obsolete @raw-io @reboot @swap
SystemCallErrorNumber=EPERM
"""

_AS_SYSTEM = f"""\
User={SYSTEM_USER}
StateDirectory={SYSTEM_FOLDER.name}
StateDirectoryMode=0700
# A new user namespace has its own capabilities, so bubblewrap needs none here.
CapabilityBoundingSet=
PrivateDevices=yes
PrivateIPC=yes
PrivateTmp=yes
ProtectClock=yes
ProtectKernelModules=yes
ProtectProc=invisible
ProtectSystem=full
RemoveIPC=yes

# Left out on purpose:
#   ProtectSystem=strict, ProtectHome: a shared folder may be anywhere that this user may go.
#   ProtectKernelTunables, ProtectKernelLogs, ProtectHostname: they cover parts of /proc, and the
#     kernel then lets no cell mount its own.
#   ProcSubset: the daemon reads /proc/sys to explain why a cell does not start.
#   ProtectControlGroups: the delegated cgroup must be writable.
#   DynamicUser: shared folders and commands need a user id that stays.
"""

_AS_USER = """\
KeyringMode=private

# Left out on purpose:
#   Protect*, Private*: in a user's unit they need a user namespace around the daemon, which some
#     systems forbid. Extras are written to the checkout, and a shared folder may be anywhere.
"""

_NEVER = """\
#   RestrictNamespaces: every cell has a namespace of each kind, and Chromium makes more.
#   MemoryDenyWriteExecute: Chromium and Node compile code as they run.
#   RestrictSUIDSGID: it refuses openat2, without which bubblewrap 0.12 does not start.
#   PrivateNetwork, IPAddressDeny: the daemon is the cells' way out, and guards addresses itself.
#   UMask: the home is private already, and cells must be able to read what is installed.
"""


@dataclass(frozen=True)
class Terms:
    """What a unit runs. `code` is the checkout, or the environment of a pip install."""

    code: str
    command: Sequence[str]
    home: str
    port: int


def unit_text(terms: Terms, environment: Path, system: bool) -> str:
    command = [*terms.command, "up", "--port", str(terms.port), "--no-browser"]
    if re.search(r"""["'\\*?[]""", command[0]):  # systemd allows these only in an argument.
        command = ["/bin/sh", "-c", 'exec "$0" "$@"', *command]
    pattern = re.sub(r"[][*?{}\\]", r"\\\g<0>", _literal(str(environment)))
    network = "Wants=network-online.target\nAfter=network-online.target\n" * system
    return f"""\
# Written by `errandry service install`. Put changes of your own in a drop-in: systemctl edit.
{_MARK}{json.dumps(asdict(terms))}

[Unit]
Description=Errandry, a personal agent
{network}# It is tried again for ever, since a full disk or a busy port may pass.
StartLimitIntervalSec=0

[Service]
# The colon keeps a dollar sign in a path from being read as a variable.
ExecStart=:{" ".join(map(_word, command))}
Environment={_word(f"ERRANDRY_HOME={terms.home}")} ERRANDRY_SERVICE=yes
EnvironmentFile={pattern}
{_LIFE}{_AS_SYSTEM if system else _AS_USER}{_NEVER}
[Install]
WantedBy={"multi-user" if system else "default"}.target
"""


def terms_in(text: str) -> Terms | None:
    """None if Errandry did not write this unit."""
    found = re.search(f"^{_MARK}(.*)", text, re.MULTILINE)
    try:
        return Terms(**json.loads(found[1])) if found else None
    except (ValueError, TypeError):
        return None


def environment_text(variables: Mapping[str, str]) -> str:
    lines = [_HEADING]
    for name, value in sorted(variables.items()):
        if re.search("[\ud800-\udfff\ufeff\ufdd0-\ufdef\ufffe\uffff]", value):
            raise InvalidInput(f"{name} has a character that systemd cannot read. Set it again.")
        escaped = re.sub(r'["\\`$]', r"\\\g<0>", value)
        lines.append(f'{name}="{escaped}"')
    return "\n".join(lines) + "\n"


def is_environment(text: str) -> bool:
    return text.startswith(_HEADING)


def variables_in(text: str) -> dict[str, str]:
    """By the rules of EnvironmentFile, since the owner may have edited it."""
    return {
        name: re.sub(r'\\(?:\n|(["\\`$]))', r"\1", double)
        + single
        + re.sub(r"\\(?:\n|(.))", r"\1", bare.strip())
        for name, double, single, bare in _ASSIGNMENT.findall(text)
    }


def _word(text: str) -> str:
    escaped = re.sub(r'["\\]', r"\\\g<0>", _literal(text))
    return escaped if re.fullmatch(r"[\w/.=-]+", escaped, re.ASCII) else f'"{escaped}"'


def _literal(text: str) -> str:
    if re.search("[\x00-\x1f\x7f\ud800-\udfff]", text):
        raise InvalidInput(f"A unit cannot name {text!a}. Move it to a path of printable text.")
    return text.replace("%", "%%")
