"""A cluster of real worker processes on a database of its own, and owners who use its front."""

import contextlib
import http.client
import itertools
import json
import os
import re
import signal
import subprocess
from urllib.parse import urlsplit

import sqlalchemy as sa
from click.testing import CliRunner

from errandry.cli.root import errandry
from errandry.core.tenancy import Quota
from errandry.hosting.admin import Admin
from errandry.hosting.cluster import Cluster as Terms
from errandry.hosting.directory import Directory
from tests.support.owner import ERRANDRY, Owner, descendants, eventually


class Killed(BaseException):
    pass


class Worker:
    """It leads a process group, so a signal reaches its shifts too, as if the machine had it."""

    def __init__(self, env, output):
        self.output, self.paused = output, False
        self.id = self.port = self.metrics_port = None
        # The kernel ends it with the thread that started it, so start it from one that stays.
        command = ["setpriv", "--pdeathsig=KILL", ERRANDRY, "hosting", "worker"]
        with output.open("w") as file:
            self.process = subprocess.Popen(
                [*command, "--port=0", "--metrics-port=0"], env=env, stdin=subprocess.DEVNULL,
                stdout=file, stderr=file, start_new_session=True,
            )  # fmt: skip
        self.pid = self.process.pid

    def ready(self):
        def announced():
            assert self.process.poll() is None, self.said
            return re.search(r"worker (\S+) is up at http://127.0.0.1:(\d+)", self.said)

        found = eventually(announced, 120)
        self.id, self.port = found[1], int(found[2])
        self.metrics_port = int(re.search(r":(\d+)/metrics", self.said)[1])
        return self

    @property
    def said(self):
        return self.output.read_text()

    @property
    def answers(self):
        return bool(self.port) and not self.paused and self.process.poll() is None

    def processes(self):
        return [self.pid, *descendants(self.pid)]

    def metrics(self):
        """Each sample's value, under its name and labels as they are printed."""
        link = http.client.HTTPConnection("127.0.0.1", self.metrics_port, timeout=60)
        with contextlib.closing(link):
            link.request("GET", "/metrics")
            lines = link.getresponse().read().decode().splitlines()
        samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {name: float(value) for name, _, value in samples}

    def pause(self):
        self.paused = True
        os.killpg(self.pid, signal.SIGSTOP)

    def resume(self):
        os.killpg(self.pid, signal.SIGCONT)
        self.paused = False

    def kill(self):
        if self.process.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
        self.process.wait()

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0, self.said


class Cluster:
    """`url` names an empty database. `variables` join the environment of workers and commands."""

    def __init__(self, folder, url, model_url, forks=None, **variables):
        self.folder, self.workers, self._numbers = folder, [], itertools.count(1)
        (folder / "volume").mkdir(parents=True)
        self.operator = Owner(folder, model_url, forks)
        self.env = self.operator.env
        self.env |= {"ERRANDRY_DATABASE_URL": url, "ERRANDRY_VOLUME": str(folder / "volume")}
        self.env |= {name: str(value) for name, value in variables.items()}
        self.terms = Terms.find(self.env)
        self.directory = Directory(self.terms)
        self.admin = Admin(self.directory, self.env)

    def start(self, count=1, **variables):
        """That many more workers, once they are up."""
        env = self.env | {name: str(value) for name, value in variables.items()}
        for _ in range(count):
            self.workers.append(Worker(env, self.folder / f"worker-{len(self.workers)}.txt"))
        return [worker.ready() for worker in self.workers[-count:]]

    def add(self, name=None, **quota):
        name = name or f"owner-{next(self._numbers)}"
        self.admin.add(name, Quota(**quota))
        return self.owner(name)

    def owner(self, name):
        return Tenant(self, self.directory.get(name))

    def cli(self, *arguments, code=0, **variables):
        """`errandry hosting ARGUMENTS`, in this process, which saves a second of imports."""
        words, env = ["hosting", *map(str, arguments)], self.env | variables
        done = CliRunner().invoke(errandry, words, obj=env, catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--json", **options).stdout)

    @contextlib.contextmanager
    def killing_the_admin(self, commits):
        """`self.admin` gets no further than that many transactions. Gives a list of its deaths."""
        counted, deaths = itertools.count(), []

        def commit(_):
            if next(counted) >= commits:
                deaths.append(Killed())
                raise deaths[-1]

        sa.event.listen(self.directory.engine, "commit", commit)
        try:
            with contextlib.suppress(Killed):
                yield deaths
        finally:
            sa.event.remove(self.directory.engine, "commit", commit)

    def traces_of(self, word):
        """The schemas, tables and files that have it in their names, or in a row."""
        tables = sa.text(
            "SELECT schemaname, tablename FROM pg_tables"
            " WHERE schemaname IN ('dbos', 'errandry') OR strpos(schemaname, :word) > 0"
        )
        found = [str(path) for path in self.terms.volume.glob(f"*/*{word}*")]
        with self.directory.engine.connect() as db:
            for schema, table in db.execute(tables, {"word": word}).all():
                rows = sa.text(
                    f'SELECT 1 FROM "{schema}"."{table}" t WHERE strpos(t::text, :word) > 0'
                )
                if word in schema or db.execute(rows, {"word": word}).first():
                    found.append(f"{schema}.{table}")
        return found

    def close(self):
        for worker in self.workers:
            worker.kill()
        self.directory.close()


class Tenant(Owner):
    """Requests go to the worker `through`, or else to the first that answers."""

    def __init__(self, cluster, row):
        self.cluster, self.name, self.through = cluster, row.name, None
        self.home, self.token = row.home(cluster.terms).path, cluster.admin.token(row)
        self.origin = cluster.terms.origin_of(row.name)
        self.host, self.output = urlsplit(self.origin).netloc, self.home / "errandry.log"

    @property
    def port(self):
        return (self.through or next(one for one in self.cluster.workers if one.answers)).port

    @property
    def row(self):
        return self.cluster.directory.get(self.name)

    @property
    def worker(self):
        """The one that has this owner's shift, or None."""
        has_it = self.row.worker
        return next((one for one in self.cluster.workers if has_it and one.id == has_it), None)

    def request(self, method, path, body=None, headers=None):
        """A header that is given as None is left out."""
        usual = {"connection": "close", "host": self.host, "authorization": f"Bearer {self.token}"}
        sent = {name: value for name, value in (usual | (headers or {})).items() if value}
        link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        link.request(method, path, content, sent)
        return link.getresponse()
