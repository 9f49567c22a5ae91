"""Where this user's own files live. Nothing in these folders arrives with a clone."""

import os
from pathlib import Path

_APP = "aim-chalkboard"


def _folder(variable: str, kind: str, name: str) -> Path:
    if chosen := os.environ.get(variable):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    base: Path = getattr(platformdirs, f"user_{kind}_path")(_APP, appauthor=False)
    # macOS and Windows use one folder for all three kinds, and wiping the state must spare the others.
    return base / name


def state_folder() -> Path:
    """Mirrors, outboxes and indexes. It can be wiped once the outboxes are delivered."""
    return _folder("AIM_STATE_DIR", "state", "state")


def config_folder() -> Path:
    """The user's settings and keys."""
    return _folder("AIM_CONFIG_DIR", "config", "config")


def data_folder() -> Path:
    """Embedded hubs."""
    return _folder("AIM_DATA_DIR", "data", "data")
