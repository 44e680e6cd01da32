"""Imported once by the process that shifts are forked from, so that they share all of this."""

import gc
import importlib

from errandry.host import built_in_tools

for _module in (
    "errandry.hosting.shift",
    "errandry.web.site",
    "sqlalchemy.dialects.postgresql.psycopg",
    "psycopg",
    "uvicorn.lifespan.off",
):
    importlib.import_module(_module)
built_in_tools()
gc.freeze()  # A collection would write to every page, and each shift would then need its own copy.
gc.set_threshold(10_000)
