import pytest

from tests.support.world import git


@pytest.fixture
def lead(world):
    """The main checkout of a repository with one commit."""
    lead = world.agent("lead", repository=True)
    (lead.folder / "app.py").write_text("one\ntwo\n")
    git(lead.folder, "add", "app.py")
    git(lead.folder, "commit", "-qm", "Start")
    return lead
