import contextlib

import pytest

from tests.support.broker import Rig, Web


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with contextlib.closing(Rig(tmp_path_factory.mktemp("rig"), zone="Asia/Tokyo")) as made:
        yield made


@pytest.fixture(scope="module")
def shared_cell(rig):
    web = Web()
    return web, rig.start(web.door)


@pytest.fixture
def web(shared_cell):
    shared_cell[0].pages.clear()
    shared_cell[0].requests.clear()
    return shared_cell[0]


@pytest.fixture
def driven(shared_cell, web):
    """The browser cell that the tests of a file share, in front of `web`."""
    return shared_cell[1]
