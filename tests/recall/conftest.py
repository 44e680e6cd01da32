import pytest

from tests.support.recall import mind_in


@pytest.fixture
def mind(tmp_path, ledgers):
    with mind_in(tmp_path / "mind", ledgers) as made:
        yield made
