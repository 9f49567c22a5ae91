"""What a release prints under --json is printed today."""

from tests.release.scenario import Scenario
from tests.release.shapes import lost
from tests.support.release import today
from tests.support.world import World

ELSEWHERE = {
    "aim board": "slow to start, so test_board.py checks its keys",
    "aim mcp": "slow to start, so test_mcp.py compares it",
}


def play(folder, client):
    folder.mkdir()
    with World(folder) as world:
        return Scenario(world, client).play()


def test_every_reporting_command_keeps_its_keys_types_and_exit_codes(release, tmp_path):
    old, new = play(tmp_path / "old", release), play(tmp_path / "new", today)
    assert lost(old.steps, new.steps) == []
    assert new.statuses == old.statuses

    reporting = [
        name for name, each in release.commands.items() if "--json" in each["options"] and not each["is_group"]
    ]
    played = [f"aim {line} " for line, _ in old.steps]
    assert {name for name in reporting if not any(line.startswith(f"{name} ") for line in played)} == set(ELSEWHERE)
