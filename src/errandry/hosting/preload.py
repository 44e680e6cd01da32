"""Imported once by the process that shifts are forked from, so that they share all of this."""

import asyncio
import contextlib
import gc
import importlib
import os
import re
import tempfile
from pathlib import Path

from errandry.egress.dial import trusting
from errandry.home import Home
from errandry.host import built_in_tools, open_host
from errandry.web.app import create_app
from errandry.web.site import compile_templates


async def _rehearse(home: Home) -> None:
    """Opening a host imports and compiles much that the next one finds done."""
    async with open_host(home, {}, daemon=False, tell=print) as host:
        create_app(host.operations, host.hub.channels, home.token())


for _module in ("errandry.hosting.shift", "uvicorn.lifespan.off"):
    importlib.import_module(_module)
for _tool in built_in_tools():
    re.compile(_tool.cue, re.IGNORECASE)
compile_templates()
with contextlib.suppress(Exception):  # If it matters, a shift meets it too, and says so.
    trusting(os.environ.get("SSL_CERT_FILE", ""))
    with tempfile.TemporaryDirectory() as _folder:
        asyncio.run(_rehearse(Home(Path(_folder))))
gc.freeze()  # A collection would write to every page, and each shift would then need its own copy.
gc.set_threshold(10_000)
