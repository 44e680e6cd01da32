"""The `connector` command of a cell's shell: mail, calendar and contacts, for scripts.

It holds no right of its own. It hands the host a call, and the host treats that as it does any
other. The cell has none of Errandry's other code, so this uses only the standard library.

Each request is one end of a new socket pair, sent with any files over the descriptor that the
shell inherited. So any number of processes can share that descriptor.
"""

import argparse
import json
import os
import shutil
import socket
import stat
import sys
import tempfile
from typing import Any

SCRIPT_FD = 199
MAX_FILES = 50

_EPILOG = """Exit code 0: done. 1: failed or refused. 3: it waits, for the owner or for its server;
Errandry carries it out by itself when it can, so do not repeat it."""


def ask(request: dict[str, Any], files: list[int]) -> Any:
    ours, theirs = socket.socketpair()
    try:
        with theirs, socket.socket(fileno=os.dup(SCRIPT_FD)) as shared:
            socket.send_fds(shared, [b"."], [theirs.fileno(), *files])
    except OSError:
        sys.exit(
            f"connector: descriptor {SCRIPT_FD} is closed. Run me from the shell, or from Python"
            " with subprocess.run(..., close_fds=False)."
        )
    with ours, ours.makefile("rb") as replies:
        try:
            ours.sendall(json.dumps(request).encode())
            ours.shutdown(socket.SHUT_WR)
            return json.load(replies)
        except (OSError, ValueError):
            sys.exit("connector: the host did not take the call. Make fewer or smaller ones.")


def _parser_for(tools: list[dict[str, Any]]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("connector", epilog=_EPILOG, allow_abbrev=False)
    commands = parser.add_subparsers(dest="tool", metavar="TOOL", required=True)
    for tool in tools:
        about, schema = tool["description"].replace("%", "%%"), json.loads(tool["parameters"])
        command = commands.add_parser(
            tool["name"], help=about, description=about, allow_abbrev=False,
            argument_default=argparse.SUPPRESS, epilog="A text given as - is read from stdin.",
        )  # fmt: skip
        for name, shape in schema["properties"].items():
            kinds = {one.get("type") for one in shape.get("anyOf", [shape])}
            how: dict[str, Any] = {"required": name in schema.get("required", ())}
            if "boolean" in kinds:
                how["action"] = argparse.BooleanOptionalAction
            elif "array" in kinds:
                how |= {"action": "extend", "nargs": "+"}
            flags = dict.fromkeys((f"--{name.replace('_', '-')}", f"--{name}"))
            how |= {} if "boolean" in kinds else {"metavar": name.upper()}
            hint = shape.get("description", "").replace("%", "%%")
            command.add_argument(*flags, dest=f".{name}", help=hint, **how)
    return parser


def opened(path: str) -> int:
    """A descriptor that the host can read without waiting, even if `path` is a pipe."""
    try:
        with open(path, "rb") as file:
            if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                return os.dup(file.fileno())
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(file, copy)
                return os.dup(copy.fileno())
    except OSError as error:
        sys.exit(f"connector: cannot read {path}: {error.strerror}.")


def main() -> None:
    tools = ask({}, [])
    given = vars(_parser_for(tools).parse_args(sys.argv[1:] or ["--help"]))
    name = given.pop("tool")
    tool = next(tool for tool in tools if tool["name"] == name)
    arguments = {
        key[1:]: sys.stdin.buffer.read().decode(errors="replace") if value == "-" else value
        for key, value in given.items()
    }
    paths = arguments.get(tool["attaches"], [])
    if len(paths) > MAX_FILES:
        sys.exit(f"connector: one call takes at most {MAX_FILES} files.")
    reply = ask({"tool": name, "arguments": arguments}, [opened(path) for path in paths])
    print(reply["text"], file=sys.stderr if reply["code"] else sys.stdout)
    sys.exit(reply["code"])


if __name__ == "__main__":
    main()
