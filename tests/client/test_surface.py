"""The two clients agree, load little, and are what the manual shows."""

import enum
import inspect
import re
import subprocess
import sys
from pathlib import Path

import msgspec.inspect

import errandry.client
from errandry.client import AsyncClient, Client

ROOT = Path(__file__).parents[2]


def methods(kind):
    public = (name for name in vars(kind) if name[0] != "_" or name == "__init__")
    return {name: inspect.signature(getattr(kind, name)).parameters for name in public}


def types_in(shape):
    if isinstance(shape, msgspec.inspect.StructType | msgspec.inspect.EnumType):
        yield shape.cls
    if isinstance(shape, msgspec.Struct | tuple):
        for part in shape if isinstance(shape, tuple) else msgspec.structs.astuple(shape):
            yield from types_in(part)


def test_both_clients_have_the_same_methods():
    assert methods(Client) == methods(AsyncClient)


def test_every_type_inside_an_answer_can_be_imported():
    public = (getattr(errandry.client, name) for name in errandry.client.__all__)
    exported = [one for one in public if issubclass(one, msgspec.Struct | enum.Enum)]
    assert set(types_in(msgspec.inspect.multi_type_info(exported))) == set(exported)


def test_importing_the_client_loads_nothing_heavy():
    code = "import sys, errandry.client; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"asyncio", "ssl", "click", "starlette", "sqlalchemy", "errandry.engine"}


def test_the_manual_shows_the_examples_and_no_other_code():
    shown = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    bodies = [path.read_text().partition('"""\n\n')[2] for path in ROOT.glob("examples/*.py")]
    assert sorted(shown) == sorted(bodies)
