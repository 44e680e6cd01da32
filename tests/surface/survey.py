"""The public surface as it is now, read from the code that serves it."""

import ast
import asyncio
import enum
import inspect
import re
import tempfile
import textwrap
import typing
from pathlib import Path

import click
import msgspec

import errandry.client
import errandry.embedded
from errandry.api.app import create_api
from errandry.api.data.audit import Verdict
from errandry.api.data.shapes import Exported
from errandry.api.openapi import document
from errandry.backup.making import Made
from errandry.cli import decisions, follow, hosting_owners, pause, root
from errandry.core.tenancy import Quota
from errandry.core.tool import Effect
from errandry.engine.restoring import Account
from errandry.home import Home
from errandry.host import built_in_tools, open_host
from errandry.hosting.admin import Welcome
from errandry.hosting.moving import Moved
from errandry.hosting.records import Records
from errandry.sentinel.decide import Case, Target, _context
from tests.surface.promises import needs, offers

_FOR_ITSELF = {"ERRANDRY_INSTALLER", "ERRANDRY_KITS", "ERRANDRY_SERVICE"}
_VARIABLE = re.compile(
    r'"(ERRANDRY_[A-Z_]+|[A-Z]+_API_KEY|XDG_[A-Z]+_HOME|BROWSER|HERMES_HOME|OLLAMA_HOST'
    r'|OPENCLAW_STATE_DIR|SSL_CERT_FILE)"'
)
# Most commands print a route's shape, or a dict of their own. These print something else.
_PRINTS = {
    "approve": [decisions._answered], "audit verify": [Verdict], "backup": [Made],
    "deny": [decisions._answered], "export": [Exported], "hosting add": [Welcome],
    "hosting invite": [Welcome], "hosting move": [Welcome, Moved],
    "hosting owners": [hosting_owners._view], "hosting quota": [Quota], "pause": [pause._switch],
    "restore": [Account], "run": [follow.report], "unpause": [pause._switch],
    "wait": [follow.report],
}  # fmt: skip


def survey():
    parts = _commands(root.errandry, "errandry"), _api(), _tools(), _python(), _rest()
    return dict(fact for part in parts for fact in part)


def _commands(command, words):
    thing, wanted, place = f"command {words}", [], 0
    for one in command.params:
        kinds = list(getattr(one.type, "choices", ["value"]))
        if isinstance(one, click.Argument):
            names = [f"argument {(place := place + 1)}"]
        else:
            names = [] if one.hidden else [*one.opts, *one.secondary_opts]
            kinds = ["flag"] if one.is_flag else kinds
        kinds += ["several"] * (one.multiple or one.nargs == -1)
        yield from (offers(f"{thing} {name}", *kinds) for name in names)
        wanted += names[:1] * one.required
    yield needs(thing, *wanted)
    for name, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{words} {name}")
    printers = command.callback, *_PRINTS.get(words.removeprefix("errandry "), ())
    if keys := [key for printer in printers for key in _printed_by(printer)]:
        yield offers(f"{thing} prints", *keys)


def _printed_by(printer):
    if isinstance(printer, type):
        return list(typing.get_type_hints(printer))
    values = []
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(printer)))):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "print_json":
            values += node.args
        elif isinstance(node, ast.Return):
            values.append(node.value)
    return [key.value for value in values for key in getattr(value, "keys", ()) if key]


async def _routes():
    env = {"ERRANDRY_MODEL": "openai:unused", "ERRANDRY_MODEL_URL": "http://model.invalid/v1"}
    with tempfile.TemporaryDirectory() as folder:
        async with open_host(home := Home(Path(folder)), env, daemon=False, tell=print) as host:
            hosted = Records(home, host.ledger.store.database).routes()
            return host.operations.routes() + hosted, create_api(host.operations).routes


def _api():
    described, served = asyncio.run(_routes())
    for route in served:
        yield from (needs(f"route {route.path} {verb}") for verb in route.methods - {"HEAD"})
    api, sent = document(described), []
    for path, operations in api["paths"].items():
        for verb, operation in operations.items():
            thing = f"route {path} {verb.upper()}"
            query = [one for one in operation["parameters"] if one["in"] == "query"]
            wanted = [f"?{one['name']}" for one in query if one["required"]]
            yield from (offers(f"{thing} ?{one['name']}", *_kinds(one["schema"])) for one in query)
            if body := operation.get("requestBody"):
                sent.append(body)
                yield offers(f"{thing} takes", *_content(body))
            yield offers(f"{thing} gives", *_content(operation["responses"]["200"]))
            yield needs(thing, *wanted, *["a body"] * bool(body))
    shapes = api["components"]["schemas"]
    taken = _reached(sent, shapes)
    for name, shape in shapes.items():
        thing = "setting" if name == "Settings" else f"shape {name}"
        yield from _shape(thing, shape, name in taken)


def _content(part):
    return [
        kind
        for media, content in part["content"].items()
        for kind in (_kinds(content["schema"]) if media == "application/json" else [media])
    ]


def _reached(parts, shapes, known=frozenset()):
    new = set(re.findall(r"#/components/schemas/(\w+)", str(parts))) - known
    return _reached([shapes[name] for name in new], shapes, known | new) if new else known


def _shape(thing, shape, is_taken):
    """A field that an answer always has asks nothing of the caller."""
    if "properties" not in shape:
        yield offers(thing, *_kinds(shape))
        return
    yield needs(thing, *shape.get("required", ()) if is_taken else ())
    for name, field in shape["properties"].items():
        yield offers(f"{thing} .{name}", *_kinds(field))


def _kinds(schema, named=None):
    """With `named`, a reference is followed, and otherwise it stands for its shape."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return _kinds(named[name], named) if named else [name]
    if "enum" in schema:
        return [msgspec.json.encode(value).decode() for value in schema["enum"]]
    if "anyOf" in schema:
        return [kind for one in schema["anyOf"] for kind in _kinds(one, named)]
    for key, word in (("items", "list"), ("additionalProperties", "map")):
        if schema.get(key):
            return [f"{word} of {kind}" for kind in _kinds(schema[key], named)]
    return [schema.get("type", "any")]


def _tools():
    for tool in built_in_tools():
        if not tool.unlisted:
            schema = msgspec.json.schema(tool.args)
            yield from _arguments(f"tool {tool.name}", " ", schema, schema["$defs"])


def _arguments(thing, gap, schema, named):
    """By their paths, since no model is shown the name of a type."""
    if "$ref" in schema:
        schema = named[schema["$ref"].rpartition("/")[2]]
    if "properties" in schema:
        yield needs(thing if gap == " " else f"{thing}.*", *schema.get("required", ()))
        for name, field in schema["properties"].items():
            yield offers(path := f"{thing}{gap.strip('.')}.{name}", *_kinds(field, named))
            yield from _arguments(path, ".", field, named)
    for inner in filter(None, [*schema.get("anyOf", ()), schema.get("items")]):
        yield from _arguments(thing, gap, inner, named)


def _python():
    client = errandry.client
    for package in (client, errandry.embedded):
        for name in package.__all__:
            thing, value = f"python {package.__name__}.{name}", getattr(package, name)
            if isinstance(value, enum.EnumType):
                yield offers(thing, *value.__members__)
            elif isinstance(value, type) and issubclass(value, Exception):
                yield offers(thing, *(base.__name__ for base in value.__mro__[1:-2]))
            elif value in (client.Limits, client.Money):
                yield from _parameters(thing, value)
            elif isinstance(value, msgspec.StructMeta):
                yield offers(thing, *value.__struct_fields__)
            else:
                yield from _parameters(thing, value)
                for method in (one for one in vars(value) if not one.startswith("_")):
                    yield from _parameters(f"{thing}.{method}", getattr(value, method))
    yield from _parameters("python errandry.client.Money.parse", client.Money.parse)


def _parameters(thing, function):
    given = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    yield needs(thing, *(one.name for one in given if one.default is one.empty))
    for place, one in enumerate(given, start=1):
        ways = ["by name"] * (one.kind != one.POSITIONAL_ONLY)
        ways += [f"in place {place}"] * (one.kind != one.KEYWORD_ONLY)
        ways += [f"default {one.default!r}"] * (one.default is not one.empty)
        if typing.get_origin(one.annotation) is typing.Literal:
            ways += map(repr, typing.get_args(one.annotation))
        yield offers(f"{thing} {one.name}=", *ways)


def _rest():
    for plural, name in root.PLURALS.items():
        yield offers(f"command errandry {plural}", f"the same as {name}")
    for name, value in _context(Case("", Effect.READ), Effect.READ, Target()).items():
        kind = next(one for one in (bool, int, list, str) if isinstance(value, one))
        yield offers(f"policy context.{name}", kind.__name__)
    code = "".join(path.read_text() for path in Path(errandry.__file__).parent.rglob("*.py"))
    yield from (needs(f"variable {name}") for name in set(_VARIABLE.findall(code)) - _FOR_ITSELF)
