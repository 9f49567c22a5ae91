"""Syncing in a process of its own, which can be left behind: it stops a Git that hangs, and finishes a slow fetch."""

import json
import subprocess
import sys
import time
from pathlib import Path

from chalkboard.base import ChalkboardError, Environment, Hint, Refused, TryLater, files
from chalkboard.delivery.hub import Hub
from chalkboard.git import runner
from chalkboard.git.location import Location

_LEAST_PATIENCE = 3.0


def patience(hub: Hub) -> float:
    """How long the answers of other hubs wait for this one. One that is always slow is still waited for."""
    usual: float = files.read_notes(hub.folder / "pace.json").get("seconds", 0)
    return max(_LEAST_PATIENCE, min(2 * usual, hub.timeout))


class HubApart(Hub):
    def sync(
        self, max_age: float = 0, *, fold: bool = False, now: bool = False, only_for: str | None = None
    ) -> TryLater | None:
        location, environment = self.location, self.environment
        if location.path or (self.is_fresh(max_age) and not self.outbox.names()):
            return super().sync(max_age, fold=fold, now=now, only_for=only_for)
        folders = [str(folder) for folder in (environment.state, environment.config, environment.data)]
        order = [dict(environment.variables), folders, location.name, location.urls, max_age, fold, now, only_for]
        done = subprocess.run(
            [sys.executable, "-P", "-m", "chalkboard.delivery.apart"],
            input=json.dumps(order).encode(),  # not an argument: the URL may hold a credential
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=Path(self.folder.anchor),
            check=False,
            **runner.detached(),
        )
        if done.returncode:
            raise TryLater(f"The sync with {location.name} broke off.", "Run the command again.", code="local")
        if not done.stdout:
            return None
        was_read, is_final, cause, advice, code, details = json.loads(done.stdout)
        delay = TryLater(cause, Hint.from_json(advice), code=code, details=details)
        if was_read:
            return delay
        raise Refused(cause, delay.advice, code=code, details=details) if is_final else delay


def _run() -> str:
    """In the process that `HubApart` made. Gives what to print."""
    variables, (state, config, data), name, urls, max_age, fold, now, only_for = json.load(sys.stdin)
    environment = Environment(variables, Path(state), Path(state), Path(config), Path(data))
    hub, began, was_read = Hub(Location(name, tuple(urls)), environment), time.time(), False
    problem: ChalkboardError | None
    try:
        problem, was_read = hub.sync(max_age, fold=fold, now=now, only_for=only_for), True
    except ChalkboardError as error:
        problem = error
    except OSError as error:
        problem = TryLater(f"{error}.", code="local")
    hub.make_folder()
    seconds = time.time() - began if was_read else 0
    files.write_atomically(hub.folder / "pace.json", json.dumps({"seconds": seconds}).encode())
    if not problem:
        return ""
    said = [problem.cause, problem.advice.parts, problem.code, problem.details]
    return json.dumps([was_read, isinstance(problem, Refused), *said])


if __name__ == "__main__":
    sys.stdout.write(_run())
