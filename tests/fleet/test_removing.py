import shutil
from pathlib import Path

import pytest

from tests.support.world import git


@pytest.fixture
def w1(lead):
    return Path(lead.json("fleet", "add", "w1")["agents"][0]["folder"])


def commit(folder, text):
    (folder / "app.py").write_text(text)
    git(folder, "commit", "--no-verify", "-qam", "Change")


def refusal(lead, *names, **options):
    return lead.json("fleet", "remove", *names, status=1, **options)["error"]["code"]


def test_removing_tidies_up_and_retires_and_adding_brings_the_address_back(lead, w1):
    lead.aim("reserve", "app.py", cwd=w1)
    for _ in range(2):
        lead.json("fleet", "remove", "w1")
    assert (w1.exists(), git(lead.folder, "branch").split()) == (False, ["*", "main"])
    assert lead.json("mail", "send", "w1", "Hello", status=1)["error"]["code"] == "retired"
    lead.aim("reserve", "app.py")
    lead.aim("fleet", "add", "w1")
    lead.send("w1")


def test_work_that_would_be_lost_stops_every_removal(lead, w1):
    other = Path(lead.json("fleet", "add", "w2")["agents"][0]["folder"])
    for name, code in {"new.txt": "uncommitted", "continuity/outbox/lead/note.md": "unsent"}.items():
        (w1 / name).parent.mkdir(parents=True, exist_ok=True)
        (w1 / name).write_text("Work")
        assert refusal(lead, "w2", "w1") == code
        (w1 / name).unlink()
    git(w1, "switch", "-q", "--detach")
    commit(w1, "detached\n")
    assert refusal(lead, "w2", "w1") == "unmerged"
    git(w1, "switch", "-qC", "w1")
    git(w1, "switch", "-q", "--detach", "main")
    assert refusal(lead, "w2", "w1") == "unmerged"
    shutil.rmtree(w1)
    assert refusal(lead, "w2", "w1") == "unmerged"
    assert other.exists() and len(lead.json("who")["members"]) == 3
    tip = git(lead.folder, "rev-parse", "w1").strip()
    assert lead.json("fleet", "remove", "w1", "--force")["agents"][0]["commit"] == tip


@pytest.mark.parametrize("merge", [["merge", "--no-ff", "-n"], ["merge", "--squash"], ["cherry-pick", "-n", "w1~"]])
def test_a_branch_is_merged_however_that_was_done_and_whatever_came_after(lead, w1, merge):
    commit(w1, "one\n2\n")
    commit(w1, "1\n2\n")
    git(lead.folder, *merge, *["--no-commit"] * ("--no-ff" in merge), "w1")
    git(lead.folder, "commit", "--no-verify", "-qm", "Take the work")
    commit(lead.folder, "rewritten\n")
    commit(w1, "1\n  2\n")
    assert refusal(lead, "w1") == "unmerged"
    git(w1, "reset", "-q", "--hard", "HEAD~")
    lead.aim("fleet", "remove", "w1")
    assert not w1.exists()


def test_our_entry_in_a_tracked_settings_file_is_not_work_but_the_users_is(lead):
    (lead.folder / ".mcp.json").write_text('{"mcpServers": {"db": {"command": "one"}}}\n')
    git(lead.folder, "add", ".mcp.json")
    git(lead.folder, "commit", "-qm", "Add a server")
    kept, gone = (Path(each["folder"]) for each in lead.json("fleet", "add", "a", "b", "--host", "claude")["agents"])
    (kept / ".mcp.json").write_text((kept / ".mcp.json").read_text().replace('"one"', '"two"'))
    assert refusal(lead, "a") == "uncommitted"
    lead.aim("fleet", "remove", "b")
    assert not gone.exists()


def test_only_this_repositorys_other_agents_can_be_removed(world, lead, w1):
    world.agent("near")
    git(lead.folder, "branch", "develop")
    assert [refusal(lead, name) for name in ("near", "develop", "w9", "lead")] == ["not_found"] * 3 + ["bad_address"]
    assert [refusal(lead, name, "--force", cwd=w1) for name in ("w1", "lead")] == ["bad_address"] * 2
    git(lead.folder, "worktree", "add", "-q", w1 / "nested")
    assert refusal(lead, "w1", "--force") == "in_use"
