import asyncio
import contextlib
import inspect

import pytest

from errandry.client import AsyncClient, Client
from tests.support.owner import Owner
from tests.support.web import Model


@pytest.fixture(scope="module")
def model():
    with contextlib.closing(Model()) as scripted:
        yield scripted


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, model, forks):
    owner = Owner(tmp_path_factory.mktemp("client"), model.base_url, forks).up()
    yield owner
    owner.down()


class Awaiting:
    """An AsyncClient that is used like a Client, so that one test covers both."""

    def __init__(self, runner, *where, **options):
        self._runner, self._client = runner, AsyncClient(*where, **options)

    def __getattr__(self, name):
        def method(*arguments, **options):
            work = getattr(self._client, name)(*arguments, **options)
            return self._each(work) if inspect.isasyncgen(work) else self._runner.run(work)

        return method

    def _each(self, events):
        while event := self._runner.get_loop().run_until_complete(anext(events, None)):
            yield event


@pytest.fixture(params=["blocking", "async"])
def connect(request):
    if request.param == "blocking":
        yield Client
        return
    with asyncio.Runner() as runner:
        yield lambda *where, **options: Awaiting(runner, *where, **options)
