import contextlib
from pathlib import Path

import pytest

from tests.support.cluster import Cluster
from tests.support.web import Model, Site


def pytest_collection_modifyitems(items):
    """Idle workers poll their queues, so the tests that share them come last in this folder."""
    places = [at for at, item in enumerate(items) if item.path.parent == Path(__file__).parent]
    ordered = sorted((items[at] for at in places), key=lambda item: "cluster" in item.fixturenames)
    for at, item in zip(places, ordered, strict=True):
        items[at] = item


@pytest.fixture(scope="package")
def cluster(tmp_path_factory, postgres, forks):
    """Two workers, for tests that only add owners. No test may stop one, or the database.

    Owners can reach `cluster.site`. All share `cluster.model`, so script it with `when`.
    """
    with contextlib.ExitStack() as stack:
        model, site = (stack.enter_context(contextlib.closing(one)) for one in (Model(), Site()))
        made = Cluster(
            tmp_path_factory.mktemp("cluster"), postgres.database(), model.base_url, forks,
            ERRANDRY_LEASE_SECONDS=300, ERRANDRY_PLACES=50, ERRANDRY_REACHABLE=site.endpoint,
        )  # fmt: skip
        stack.callback(made.close)
        made.model, made.site = model, site
        made.start(2)
        yield made


@pytest.fixture
def new_cluster(tmp_path, postgres, forks, model, servers):
    """`new_cluster(**variables)` makes one with no workers yet, for a test that breaks things."""

    def make(**variables):
        folder = tmp_path / postgres.name("cluster")
        return servers(Cluster(folder, postgres.database(), model.base_url, forks, **variables))

    return make
