import contextlib
import gc
import os
import signal
import ssl

import pytest

from errandry.vault import authority
from tests.support.forks import Forks
from tests.support.kits import lend
from tests.support.ledgers import URL, Ledgers
from tests.support.owner import Owner
from tests.support.web import Model, Site, call


def pytest_configure():
    # Started in the background or by nohup, it ignores these, and so would the programs it tests.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    gc.set_threshold(50_000)


class Folder(pytest.Package):
    """Gives a folder without an __init__.py a scope, so that its servers stop with its tests."""

    def setup(self):
        pass


def pytest_collect_directory(path, parent):
    return Folder.from_parent(parent, path=path)


def pytest_collection_finish():
    gc.freeze()  # The tests and all that they import stay to the end, so never scan them again.


@pytest.fixture
def servers():
    started = []

    def start(server):
        started.append(server)
        return server

    yield start
    for server in started:
        server.close()


@pytest.fixture
def model(servers):
    return servers(Model())


@pytest.fixture(scope="session")
def kits(tmp_path_factory):
    """`kits(NAME)` sets that kit up for real, and lets this process use it as a cell would."""
    folder = tmp_path_factory.mktemp("kits")
    os.environ["ERRANDRY_KITS"] = str(folder)
    yield lambda name: lend(name, folder)
    del os.environ["ERRANDRY_KITS"]


@pytest.fixture(scope="session")
def forks():
    with contextlib.closing(Forks()) as started:
        yield started


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    """A running server. `postgres.database()` gives the URL of a new, empty database."""
    from tests.support.postgres import Postgres

    with contextlib.closing(Postgres(tmp_path_factory.mktemp("postgres"))) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def ledgers(request):
    """Runs a test on each database. `ledgers.at(PATH)` is the place for a Store."""
    if request.param == "sqlite":
        return Ledgers()
    return Ledgers(request.getfixturevalue("ledger_url"))


@pytest.fixture(scope="session")
def ledger_url(postgres):
    """A database whose locale sorts and folds text as SQLite does not."""
    return postgres.database("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'tr'")


@pytest.fixture
def on_both(ledgers, tmp_path):
    """Runs a test on each database, with the hosts that it opens by `inproc.hosted`.

    A daemon or a command always has a file, so a test with nothing else fails here.
    """
    if not ledgers.url or URL in os.environ:
        yield
        return
    os.environ[URL], before = ledgers.url, ledgers.writes(tmp_path)
    yield
    del os.environ[URL]
    assert ledgers.writes(tmp_path) > before, "No host of this test wrote to PostgreSQL."


@pytest.fixture(scope="session", autouse=True)
def _all_on_postgres(request):
    if os.environ.get("ERRANDRY_TEST_POSTGRES"):
        os.environ[URL] = request.getfixturevalue("ledger_url")


@pytest.fixture
def alone(tmp_path, model, forks):
    """An owner with no daemon running."""
    owner = Owner(tmp_path, model.base_url, forks)
    if URL in os.environ:
        owner.env[URL] = os.environ[URL]
    yield owner
    owner.down()
    log = owner.home / "errandry.log"
    assert not log.exists() or "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def tls(tmp_path):
    """A server context for 127.0.0.1 or another name, from an authority in `tls.file`."""
    folder = tmp_path / "authority"
    folder.mkdir()

    def context(host="127.0.0.1"):
        (folder / "server.pem").write_bytes(authority.certify(folder, host))
        made = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        made.load_cert_chain(folder / "server.pem")
        return made

    context.file = folder / "trusted.pem"
    context.file.write_bytes(authority.certificate(folder))
    return context


@pytest.fixture
def owner(alone, tls):
    """An owner whose daemon is up, and whose commands' requests are not held."""
    alone.env["SSL_CERT_FILE"] = str(tls.file)
    alone.up().set(hold_seconds=0)
    return alone


@pytest.fixture
def office(owner, servers, tls):
    """Mail and calendar servers that the owner's daemon trusts. No account is connected yet."""
    from tests.support.office import Office

    return servers(Office(tls.file.parent))


@pytest.fixture
def site(owner, servers):
    return owner.allow(servers(Site()))


@pytest.fixture
def secure_site(owner, servers, tls):
    return owner.allow(servers(Site(tls=tls())))


@pytest.fixture
def sh(owner, model):
    """Run one command as the agent, and give what the model was shown of it."""

    def run(command, files=None, **arguments):
        model.script(call("shell", command=command, **arguments))
        assert owner.run(files=files)["state"] == "completed"
        return model.results[-1]

    return run
