import os
import threading
import time
from contextlib import suppress

import pytest

from aim_cli import relay
from aim_daemon import mail_daemon
from tests.support.world import wait_until


@pytest.fixture
def daemon_for(world):
    """Runs a daemon in a thread of this process, until the end of the test."""

    def start(agent, interval=600, **settings):
        daemon = mail_daemon.Daemon(agent.session(), mail_daemon.Settings(interval, **settings), relay.execute)
        thread = threading.Thread(target=daemon.run)

        def stop():
            daemon.stopping = True
            daemon.watcher.wake.set()
            thread.join()

        daemon.stop = stop
        thread.start()
        world.cleanup.callback(stop)
        wait_until(
            lambda: daemon.watcher.syncs and agent.unread_file.with_name("outbox").joinpath("README.md").exists()
        )
        return daemon

    return start


@pytest.fixture
def drop():
    """Leaves a file in an agent's drop folder, as if it had been saved a while ago."""

    def leave(agent, name, content, age=10):
        path = agent.folder / "continuity" / "outbox" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with suppress(FileNotFoundError):
            os.utime(path, (time.time() - age,) * 2)
        return path

    return leave


@pytest.fixture
def sandbox(world):
    """An environment whose state folder nobody can write, not even root."""
    (world.root / "a-file").touch()
    return {"AIM_STATE_DIR": str(world.root / "a-file" / "state")}
