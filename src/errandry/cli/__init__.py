"""The command line. It does everything through the HTTP API, as any other client would."""

import gc
import io
import os
import sys

__all__: list[str] = []  # This package is private.


def main() -> None:
    gc.set_threshold(50_000)  # Start-up makes many objects and frees none.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")

    from errandry.cli.root import errandry

    try:
        errandry(obj=os.environ, prog_name="errandry")
    finally:
        gc.freeze()  # Nothing needs collecting on the way out.
