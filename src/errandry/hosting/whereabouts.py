"""Which cluster a command means: the one that the variables name, or else the local one."""

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

from errandry.core.errors import InvalidInput
from errandry.home import data_folder
from errandry.hosting.cluster import DATABASE_URL

NOTE = "running.json"


def usual_folder(env: Mapping[str, str]) -> Path:
    return data_folder(env) / "errandry-cluster"


def variables(env: Mapping[str, str]) -> dict[str, str]:
    """`env`, with what a running `hosting up` has noted if it names no database."""
    if env.get(DATABASE_URL, "").strip():
        return dict(env)
    with (
        contextlib.suppress(FileNotFoundError, ValueError),
        (usual_folder(env) / NOTE).open() as note,
    ):
        try:
            os.lockf(note.fileno(), os.F_TEST, 0)
        except (BlockingIOError, PermissionError):
            return {**env, **json.load(note)}
    raise InvalidInput(
        "No local cluster is running. Start one with `errandry hosting up`, or name another with"
        f" {DATABASE_URL} and ERRANDRY_VOLUME."
    )
