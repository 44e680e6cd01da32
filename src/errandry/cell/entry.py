"""Runs a module of Errandry's in its cell, as `python -m` would, and makes its imports cheaper.

Run as `python -m errandry.cell.entry MODULE ARGUMENT...`. Most cells live for one call, and
spend more time on imports than on it.
"""

import gc
import importlib
import runpy
import sys


def main() -> None:
    gc.set_threshold(20_000)  # Importing makes many objects and frees none.

    # msgspec takes this backport if it finds one, which loads `inspect` and all that it needs.
    sys.modules["typing_extensions"] = None  # type: ignore[assignment]
    importlib.import_module("msgspec")
    del sys.modules["typing_extensions"]

    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
