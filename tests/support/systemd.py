"""Stand-ins for systemd's commands, which keep a log and a state in a folder."""

import os

_SYSTEMCTL = """#!/bin/sh
here=$(dirname "$0")
[ ! -e "$here/no-bus" ] || { echo "Failed to connect to bus" >&2; exit 1; }
[ "$2" = show ] || echo "$*" >>"$here/log"
case $2 in
show) printf 'ActiveState=%s\\nSubState=x\\nUnitFileState=enabled\\n' "$(cat "$here/state")" ;;
stop | disable) echo inactive >"$here/state" ;;
restart) echo failed >"$here/state" && sh "$here/start" && echo active >"$here/state" ;;
esac
"""


class Systemd:
    """`path` is a PATH on which these come first."""

    def __init__(self, folder):
        self.folder = folder
        self.path = f"{folder}:{os.environ['PATH']}"
        folder.mkdir()
        (folder / "state").write_text("inactive\n")
        self.starts_with("true")
        for name, script in (
            ("systemctl", _SYSTEMCTL),
            ("loginctl", '#!/bin/sh\ncat "$(dirname "$0")/linger"'),
            ("systemd-sysusers", '#!/bin/sh\necho "sysusers $*" >>"$(dirname "$0")/log"'),
        ):
            (folder / name).write_text(script)
            (folder / name).chmod(0o755)

    def starts_with(self, script):
        (self.folder / "start").write_text(script)

    @property
    def state(self):
        return (self.folder / "state").read_text().strip()

    def calls(self):
        """Those that changed something, since this was last asked."""
        log = self.folder / "log"
        rows = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return [row.removesuffix(" errandry.service") for row in rows]
