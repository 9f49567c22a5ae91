"""Starting the user's command when there is work for an agent that is not running."""

import json
import logging
import os
import subprocess
import sys
import time

from aim_daemon import nudge
from chalkboard.base import addresses, files
from chalkboard.git import runner
from chalkboard.mail import announcing
from chalkboard.roster import sightings
from chalkboard.session import Session, identity, own_pause
from chalkboard.tasks import claiming

BETWEEN_STARTS = 30.0  # an agent that the command puts in the background has this long to show its presence
_LONGEST_PAUSE = 3600.0
_MOST_LISTED = 100

log = logging.getLogger(__package__)


def work_for(session: Session) -> dict[str, nudge.Arrival]:
    """All that is worth starting an agent for. Each key starts it once."""
    if own_pause.current(session):
        return {}
    every = session.at_added_hubs()
    elsewhere = {f"{each.workspace.hub_name}:{key}": work for each in every for key, work in work_for(each).items()}
    return _work_on_one_hub(session) | elsewhere


def _work_on_one_hub(session: Session) -> dict[str, nudge.Arrival]:
    tasks = {key: nudge.Arrival(row.name, row.requester) for key, row in claiming.worth_announcing(session).items()}
    return {copy.key: nudge.Arrival(copy.id, copy.sender) for copy in announcing.worth_announcing(session)} | tasks


class Starter:
    """Its files are the address's, so neither a restart nor a second daemon starts the agent twice."""

    def __init__(self, session: Session, command: str) -> None:
        self.session, self.command = session, command
        folder, name = session.hub.folder / "daemons", addresses.folder_of(session.address)
        self._lock, self._notes, self.output = (folder / f"{name}.start.{kind}" for kind in ("lock", "json", "log"))
        self._child: subprocess.Popen[bytes] | None = None
        self._held = -1

    def look(self) -> bool:
        """Start the command if it is time to. True while it runs or work is held back, so that this is called again."""
        if self._child:
            if self._child.poll() is None:
                return True
            self._ended(self._child.returncode)
        descriptor = files.open_lock(self._lock)
        try:
            return not files.try_lock(descriptor) or self._consider(descriptor)
        finally:
            if not self._child:
                os.close(descriptor)

    def _consider(self, lock: int) -> bool:
        work, notes = work_for(self.session), files.read_notes(self._notes)
        if not work.keys() - set(notes.get("work", ())):
            return False
        failures = notes.get("failures", 0)
        pause = min(BETWEEN_STARTS * 2 ** min(failures, 20), _LONGEST_PAUSE)
        if 0 <= time.time() - notes.get("at", 0) < pause or sightings.is_running(self.session, self.session.address):
            return True
        # Noted first, and as a failure until it ends well: a crash here must not start it again and again.
        self._note(work=list(work), at=time.time(), failures=failures + 1)
        self._spawn(list(work.values()), lock)
        return True

    def _note(self, **changes: object) -> None:
        files.write_atomically(self._notes, json.dumps(files.read_notes(self._notes) | changes).encode())

    def _spawn(self, work: list[nudge.Arrival], lock: int) -> None:
        workspace, address, listed = self.session.workspace, self.session.address, work[:_MOST_LISTED]
        workspace = workspace._replace(environment=identity.for_another(workspace.environment, workspace.root))
        facts = {
            "AIM_WORK_FOR": address,
            "AIM_WORK_COUNT": str(len(work)),
            "AIM_WORK_IDS": " ".join(nudge.word(each.id) for each in listed),
            "AIM_WORK_FROM": " ".join(dict.fromkeys(nudge.word(each.sender) for each in listed if each.sender)),
        }
        with self.output.open("wb") as output:
            self._child = subprocess.Popen(
                self.command,
                shell=True,
                cwd=workspace.root,
                env={**workspace.for_children().variables, **facts},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=() if sys.platform == "win32" else (lock,),  # it holds the lock even if this daemon ends
                **runner.detached(),
            )
        self._held = lock
        log.info("Ran the --start command, as process %d.", self._child.pid)

    def _ended(self, status: int) -> None:
        self._child = None
        try:
            if status:
                log.warning("The --start command exited with status %d. Its output is in %s.", status, self.output)
            else:
                self._note(failures=0)
        finally:
            files.unlock(self._held)  # also for whatever it left running
            os.close(self._held)
