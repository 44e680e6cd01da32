"""What is promised for ever. A name or a parameter may be added here, and none taken away."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import msgspec.inspect

import errandry.client
import errandry.embedded
from errandry.client import AsyncClient, Client

ROOT = Path(__file__).parents[2]
METHODS = {
    "__init__": "url=None, *, token=None, home=None, timeout=60, tls=None",
    "start": "text, *, files=(), chat=None, limits=None, max_steps=None, max_spend=None, id=None",
    "task": "task",
    "tasks": "*, state=None, chat=None, limit=None",
    "wait": "task, *, timeout=None",
    "events": "task, *, after=0, timeout=None, on_text=None",
    "reply": "task, text, *, files=(), id=None",
    "cancel": "task",
    "cards": "",
    "approve": "card, *, lasts=<Lasts.ONCE: 'once'>, until=None, only=None",
    "deny": "card, reason=''",
    "resolve": "receipt, *, happened",
    "request": "method, path, body=None, *, returns=typing.Any",
}
ERRORS = "Conflict ErrandryError InvalidInput NotFound TimedOut Unauthorized Unreachable"
TYPES = (
    "CardItemView CardView DestinationView DraftField Field Happening Lasts Limits MadeView Money"
    " Receipt Spent State SubtaskView TaskSummary TaskView"
)


def parameters(function):
    given = inspect.signature(function).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in given if one.name != "self"]
    return str(inspect.Signature(bare))[1:-1]


def types_in(shape):
    if isinstance(shape, msgspec.inspect.StructType | msgspec.inspect.EnumType):
        yield shape.cls
    if isinstance(shape, msgspec.Struct | tuple):
        for part in shape if isinstance(shape, tuple) else msgspec.structs.astuple(shape):
            yield from types_in(part)


def test_the_names_and_their_parameters_stay():
    assert errandry.client.__all__ == sorted(f"AsyncClient Client {ERRORS} {TYPES}".split())
    for kind in (Client, AsyncClient):
        public = (name for name in vars(kind) if name[0] != "_" or name == "__init__")
        assert {name: parameters(getattr(kind, name)) for name in public} == METHODS

    assert errandry.embedded.__all__ == ["Errandry", "ToolError", "tool"]
    assert parameters(errandry.embedded.Errandry) == "tools=(), *, home=None, env=None"
    assert parameters(errandry.embedded.tool) == (
        "*, effect='outward', destinations=(), private=True, untrusted=True, timeout=60, name='',"
        " description=''"
    )


def test_every_type_inside_an_answer_can_be_imported():
    exported = [getattr(errandry.client, name) for name in TYPES.split()]
    assert set(types_in(msgspec.inspect.multi_type_info(exported))) == set(exported)


def test_importing_the_client_loads_nothing_heavy():
    code = "import sys, errandry.client; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"asyncio", "ssl", "click", "starlette", "sqlalchemy", "errandry.engine"}


def test_the_manual_shows_the_examples_and_no_other_code():
    shown = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    bodies = [path.read_text().partition('"""\n\n')[2] for path in ROOT.glob("examples/*.py")]
    assert sorted(shown) == sorted(bodies)
