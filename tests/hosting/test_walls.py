"""A hosted owner reaches nothing of the operator's, and nothing of another owner's."""

import asyncio
import contextlib
import importlib
import os
import pkgutil
import re
from pathlib import Path

import pytest

import errandry
from errandry.api import openapi
from errandry.core import arrangements as a
from errandry.core.extensions.extension import Added, Terms
from errandry.core.extensions.server import Server
from errandry.core.http import Url
from errandry.core.settings import Settings
from errandry.egress.dial import Dialer, NotSent
from errandry.egress.guard import Guard
from errandry.web import pages
from tests.support.inproc import hosted
from tests.support.tenant import OPERATORS_KEY, ORIGIN, operators_env, tenant
from tests.support.web import Model, Response, Site, call

PRIVATE = "a private or local address, cannot be reached"


@pytest.fixture
def env(tmp_path, model):
    return operators_env(tmp_path, model)


def test_what_takes_a_place_on_the_machine_is_refused_and_not_offered(env, model, tmp_path):
    (theirs := tmp_path / "bob").mkdir()
    (theirs / "SKILL.md").write_text("---\nname: bobs\ndescription: Bob's.\n---\nHis own.")
    refused = [
        ("POST", "/shares", {"path": str(theirs)}),
        ("POST", "/skills", {"path": str(theirs)}),
        ("POST", "/imports", {"agent": "hermes", "folder": str(theirs)}),
        ("POST", "/mcp", {"name": "a", "command": "cat", "folders": [str(theirs)]}),
        ("POST", "/extensions/a/enable", {"folders": [str(theirs)]}),
        ("PUT", "/vault/passphrase", {"value": "a long passphrase"}),
        ("POST", "/grants/registries"),
        ("PUT", "/monitor", {"value": model.url}),
        ("PUT", "/settings/app_url", {"value": "https://bob.example.com"}),
        ("PUT", "/settings/summary_model", {"value": "local"}),
        ("PUT", "/models/main", {"provider": "local", "check": True}),
    ]
    modules = pkgutil.iter_modules(pages.__path__, f"{pages.__name__}.")
    of_the_app = [one for found in modules for one in importlib.import_module(found.name).ROUTES]

    async def story():
        async with tenant(env) as ada:
            for request in refused:
                assert (await ada.refusal(*request)).startswith("This home is hosted, so"), request
            assert (await ada.api("GET", "/settings"))["app_url"] == ORIGIN
            model.script(
                call("shell", command="env; cat /etc/hosts"),
                call("artifact_make", kind="markdown", title="Note", content="Hello."),
            )
            done = await ada.run()
            assert (done["state"], len(done["artifacts"])) == ("completed", 1)
            assert "HOME=/work" in model.results[0]

            for method, path, _ in [*ada.host.operations.routes(), *of_the_app]:
                path = path.replace("{task}", done["id"])
                if method == "GET" and not re.search(r"\{|events|frames|live", path):
                    assert (await ada.ask("GET", path)).status_code < 500, path
            assert (await ada.ask("POST", "/welcome/ollama")).text.strip() == ""
            assert all(found["ok"] for found in await ada.api("GET", "/doctor"))
            forms = r'action="/api/(shares|network|grants/registries)"|name="path"|-local"'
            forms += '|data-fill="/welcome/ollama'
            assert "Lent by the operator" in ada.heard
            assert not re.search(forms, ada.heard)

            (tmp_path / "ada/uploads").write_text("Now no upload can be kept.")
            assert "tell its operator" in await ada.refusal("POST", "/uploads?name=a", content=b"a")
            for secret in (str(tmp_path), model.endpoint, OPERATORS_KEY):
                assert secret not in ada.heard + model.results[0]

    asyncio.run(story())


def test_no_private_address_is_dialled_unless_the_operator_opened_it(env, model, servers):
    closed, opened = servers(Site()), servers(Site())
    by_name = f"http://inward.example.com:{closed.port}"
    mail = {"service": "mail", "address": "a@example.com", "password": "secret"}

    async def resolve(host, port):
        if host != "inward.example.com":
            raise OSError("no such name")
        return ["127.0.0.1"]

    async def story():
        async with tenant(env, opened, resolve=resolve) as ada:
            for url in (closed.url, by_name, model.url):
                secure = url.replace("http", "https")
                own = {"provider": "other", "name": "m", "url": url, "check": True}
                for request in [
                    ("PUT", "/models/fallback", own),
                    ("POST", "/channels", {"kind": "ntfy", "server": f"{url}/topic"}),
                    ("POST", "/accounts", {"service": "feed", "name": "f", "url": secure}),
                    ("POST", "/accounts", mail | {"smtp": url.replace("http", "smtps")}),
                    ("POST", "/wallet/privacy", {"key": "a-key-of-mine", "url": secure}),
                ]:  # fmt: skip
                    assert PRIVATE in await ada.refusal(*request), request
            assert PRIVATE in await ada.refusal("POST", "/network", {"address": closed.endpoint})
            assert model.requests == []

            await ada.set(search="searxng", search_url=by_name)
            await ada.api("POST", "/network", {"address": opened.endpoint})
            opened.pages["/on"] = Response("", 302, {"location": closed.url})
            fetches = [call("web_fetch", url=url) for url in (f"{opened.url}/on", model.url)]
            model.script([call("web_search", query="cats"), *fetches])
            await ada.run()
            assert [PRIVATE in result for result in model.results] == [True] * 3
            assert (len(opened.requests), closed.requests) == (1, [])

            account = mail | {
                "smtp": f"smtp://{opened.endpoint}", "password": "", "client_id": "c", "scope": "s",
                "auth_url": opened.url, "token_url": closed.url,
            }  # fmt: skip
            before = listening()
            begun = await ada.api("POST", "/sign-ins", {"account": account})
            assert listening() <= before
            pasted = {"url": f"http://127.0.0.1/?state={begun['state']}&code=c"}
            assert PRIVATE in await ada.refusal("POST", "/sign-ins/finish", pasted)

    asyncio.run(story())


def listening():
    """The sockets of this process that take connections."""
    found = set()
    for fd in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(OSError):  # Other threads close theirs meanwhile.
            found.add(os.readlink(fd))
    rows = map(str.split, Path("/proc/self/net/tcp").read_text().splitlines())
    return found & {f"socket:[{row[9]}]" for row in rows if row[3] == "0A"}


def test_the_guard_wants_both_the_operators_word_and_the_owners():
    mine = {"10.0.0.1:80", "10.0.0.2:80", "nas.lan:80", "93.184.216.1:80"}
    guard = Guard(mine, (), "93.184.216.1".__eq__, {"10.0.0.2:80", "10.0.0.3:80"})
    hosts = ("10.0.0.1", "10.0.0.2", "10.0.0.3", "nas.lan", "93.184.216.1", "93.184.216.2")
    passed = [host for host in hosts if not guard.refusal(Url.parse(f"http://{host}"))]
    assert passed == ["10.0.0.2", "93.184.216.2"]


def test_the_operators_proxy_is_given_no_name_and_is_never_named():
    asked = []

    async def refuse(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).split()[:2])
        writer.write(b"HTTP/1.1 403 No\r\n\r\n")
        writer.close()

    async def resolve(host, port):
        if host != "example.com":
            raise OSError("no such name")
        return ["93.184.216.2"]

    async def story():
        async with await asyncio.start_server(refuse, "127.0.0.1", 0) as proxy:
            where = f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
            dialer = Dialer({"HTTP_PROXY": where, "HTTPS_PROXY": where}, resolve)
            guard = Guard({"intranet.example.com:80"}, (), opened=())
            for url in ("http://example.com", "https://example.com", "http://intranet.example.com"):
                with pytest.raises(NotSent):
                    await dialer.dial(Url.parse(url), guard)
            assert asked == [[b"CONNECT", b"93.184.216.2:%d" % port] for port in (80, 443)]
            proxy.close()
            with pytest.raises(NotSent, match="the operator's proxy failed"):
                await dialer.dial(Url.parse("https://example.com"), guard)

    asyncio.run(story())


def test_the_operators_keys_go_to_the_lent_model_alone(env, model, servers):
    own, search = servers(Model()), servers(Site())
    env |= dict.fromkeys(("ERRANDRY_SUBTASK_KEY", "BRAVE_API_KEY"), OPERATORS_KEY)

    async def story():
        async with tenant(env, own, search) as ada:
            await ada.set(search="brave", search_url=search.url, input_price=7, tool_calls="schema")
            model.script(call("web_search", query="cats"))
            lent = await ada.run()
            assert "This needs a key" in model.results[0]
            assert model.requests[0].headers["authorization"] == f"Bearer {OPERATORS_KEY}"
            assert "tools" in model.requests[0].json
            assert (await ada.api("GET", "/usage"))["total"]["unpriced_calls"] == 2, lent
            assert "operator lends" in await ada.refusal("POST", "/models/main/test")

            model.script(Response(f"No model at {model.endpoint} for org-42.", 400))
            assert "that the operator lends refused" in (await ada.run())["reason"]
            assert "org-42" not in ada.heard
            calls = len(model.requests)

            await ada.set(model="openai:dearer", tool_calls="")
            assert "There is no key for it. Run" in (await ada.run())["reason"]
            await ada.set(
                model_url=model.base_url, subtask_model="openai:m", subtask_url=own.base_url
            )
            assert PRIVATE in await ada.refusal("POST", "/models/main/test")
            await ada.api("POST", "/models/subtask/test")
            chosen = {"provider": "other", "name": "m", "url": own.base_url, "key": "adas-own-key"}
            assert not (await ada.api("PUT", "/models/main", chosen))["lent"]
            assert (await ada.run())["state"] == "completed"
            keys = [request.headers.get("authorization") for request in own.requests]
            assert keys == [None, "Bearer adas-own-key"]
            assert (len(model.requests), search.requests) == (calls, [])

            await ada.set(model="")
            assert (await ada.api("GET", "/models"))["lent"]

        async with tenant(env | {"ERRANDRY_MODEL": "", "OLLAMA_HOST": own.url}, own) as ada:
            assert "The operator lends none" in await ada.refusal("POST", "/tasks", {"text": "Hi."})
            assert len(own.requests) == 2

    asyncio.run(story())


def test_a_home_that_was_moved_in_keeps_nothing_of_its_old_machine(env, model, servers, tmp_path):
    (theirs := tmp_path / "bob").mkdir()
    (theirs / "token").write_text("bobs-token")
    closed, before = servers(Site()), theirs.stat()

    async def story():
        async with hosted(env) as host:
            host.ledger.arrange(
                a.Shared("bob", str(theirs), False),
                a.AddressSet(closed.endpoint, allowed=True),
                a.SettingChanged("model", "local"),
                a.SettingChanged("app_url", "https://old.example.com"),
                Added("lent", False, body=Terms(Server(("cat",), folders=(str(theirs),)))),
            )
        (tmp_path / "ada/computer/folders").mkdir(parents=True)
        (tmp_path / "ada/computer/folders/link").symlink_to(theirs)

        async with tenant(env) as ada:
            model.script(
                call("shell", command="cat /shared/bob/token", folders=["/shared/bob"]),
                call("shell", command="cat /folders/link/token", folders=["/folders/link"]),
                call("web_fetch", url=closed.url),
            )
            assert (await ada.run())["state"] == "completed"
            reasons = ("no folder is shared", "no cell sees a folder outside", PRIVATE)
            assert [x in y for x, y in zip(reasons, model.results, strict=True)] == [True] * 3
            assert "is hosted" in await ada.refusal("POST", "/extensions/lent/enable")
            assert await ada.api("GET", "/shares") == []
            assert (await ada.api("GET", "/settings"))["app_url"] == ORIGIN
            await ada.api("DELETE", "/usage/files?place=folders/link")

    asyncio.run(story())
    assert (closed.requests, theirs.stat().st_ctime_ns) == ([], before.st_ctime_ns)


def test_whatever_could_be_a_new_way_out_has_been_looked_at(env):
    """If this fails, decide what the new thing does in a hosted home, and only then list it."""

    async def document():
        async with hosted(env) as host:
            return openapi.document(host.operations.routes())

    found = asyncio.run(document())
    schemas, fields = found["components"]["schemas"], set()

    def gather(schema, seen):
        for name in set(re.findall(r"schemas/(\w+)", str(schema))) - seen:
            seen.add(name)
            fields.update(f"{name}.{field}" for field in schemas[name].get("properties", ()))
            gather(schemas[name], seen)

    for path, methods in found["paths"].items():
        for operation in methods.values():
            gather(operation.get("requestBody"), set())
            fields.update(f"{path}.{one['name']}" for one in operation.get("parameters", ()))
    fields.update(f"Settings.{name}" for name in Settings.__struct_fields__)
    of_a_place = re.compile(r"\.\w*(path|folder|dir|(?<!re)place|port)")
    assert set(filter(of_a_place.search, fields)) == {
        "NewShare.path", "NewSkill.path", "Import.folder", "NewServer.folders", "Enabling.folders",
        "NewSignIn.port", "/api/usage/files.place", "Source.path", "Source.folder", "File.path",
    }  # fmt: skip

    root = Path(errandry.__file__).parent
    parts = ("api", "web", "channels", "engine", "inference", "recall", "running", "kits")
    ways = re.compile(
        r"expanduser|os\.environ|subprocess\.run|Popen|create_subprocess|start_server|create_server"
        r"|open_connection|create_connection|urlopen|import httpx|common=True|\bOutbound\("
    )
    files = (str(file.relative_to(root)) for part in parts for file in (root / part).rglob("*.py"))
    on_the_host = (name for name in files if not re.search("_cell|worker|local/server", name))
    assert {name for name in on_the_host if ways.search((root / name).read_text())} == {
        "api/accounts/landing.py", "api/importing/gathering.py", "api/registries.py",
        "api/setup.py", "api/skills/operations.py", "engine/browsing/cell.py", "engine/zone.py",
        "inference/lent.py", "kits/hub.py", "kits/installing.py", "kits/shelf.py",
        "recall/meaning.py", "web/transport.py",
    }  # fmt: skip
