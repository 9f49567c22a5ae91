import pytest

from tests.support.release import RELEASES, Release, unpack


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """`release(agent)` is that agent under the first release."""
    with Release(unpack(RELEASES[0], tmp_path_factory.getbasetemp())) as release:
        yield release
