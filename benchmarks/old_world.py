"""A hub long in use: signed mail among 20 teams, each message read and acknowledged, under the default policy."""

import os
import shutil
import tempfile
from pathlib import Path

from chalkboard.checkpoints import upkeep
from chalkboard.git.location import locate
from chalkboard.operations.founding import KEEP_READ
from tests.support.history import Past
from tests.support.world import World, git

TEAMS = [f"team{number:02}" for number in range(20)]
_BETWEEN_CHECKPOINTS = 84  # messages; the last is this far behind the tip, which is as far as a sweep lets it fall


def kept(hubs: Path, messages: int) -> Path:
    """The folder with such a hub, its first invitation, its teams' keys and a machine's state. It is made once."""
    if (folder := hubs / f"old-{messages}").exists():
        return folder
    with tempfile.TemporaryDirectory(dir=hubs) as root, World(Path(root)) as world:
        os.environ["AIM_TIMEOUT"] = "600"  # all of its past comes in one fetch
        agents = [world.agent(team) for team in TEAMS]
        invitation, hub = agents[0].json("hub", "invite")["invitation"], agents[0].session().hub
        past, rounds = Past(world, agents, messages), min(3, messages // _BETWEEN_CHECKPOINTS - 1)
        past.add(messages - rounds * _BETWEEN_CHECKPOINTS, keeping=KEEP_READ)
        for _ in range(rounds):
            hub.sync()
            upkeep.run(hub)
            past.add(_BETWEEN_CHECKPOINTS)
        hub.sync()
        hub.mirror.repack()
        hub.index.compact()
        hub.close()
        git(world.hub, "gc", "-q")  # as a host would
        (draft := Path(root, "kept")).mkdir()
        (draft / "invitation").write_text(invitation)
        for name, source in {
            "hub.git": world.hub,
            "keys": hub.environment.config / "keys",
            "state": hub.folder,
        }.items():
            source.rename(draft / name)
        draft.rename(folder)
    return folder


class OldWorld(World):
    """Each machine has the keys of TEAMS. It has read the whole history too, unless its name starts with `new`."""

    def __init__(self, root: Path, kept: Path) -> None:
        super().__init__(root)
        self.kept, self.invitation = kept, (kept / "invitation").read_text()

    def __enter__(self):
        super().__enter__()
        shutil.rmtree(self.hub)
        shutil.copytree(self.kept / "hub.git", self.hub)
        return self

    def agent(self, team, machine="default", **options):
        folders = self.machine(machine)
        if not (keys := Path(folders["AIM_CONFIG_DIR"], "keys")).exists():
            shutil.copytree(self.kept / "keys", keys)
            if not machine.startswith("new"):
                state = Path(folders["AIM_STATE_DIR"], "hubs", locate(self.url, self.root).key)
                shutil.copytree(self.kept / "state", state)
        return super().agent(team, machine, **options)
