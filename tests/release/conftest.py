import os

import pytest

from tests.support.release import RELEASES, Release, unpack


@pytest.fixture(scope="session", params=RELEASES, ids=lambda commit: commit[:7])
def release(request, tmp_path_factory):
    """`release(agent)` is that agent under the release."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with Release(unpack(request.param, shared)) as release:
        yield release


@pytest.fixture
def anyio_backend():
    return "asyncio"
