import pytest

from tests.support.office import Office


@pytest.fixture
def office(alone, servers, tls):
    """Mail and calendar servers that an in-process host trusts."""
    alone.env["SSL_CERT_FILE"] = str(tls.file)
    return servers(Office(tls.file.parent))
