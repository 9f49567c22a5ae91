"""The one module of the library that looks at the process. Run as a program, it does a hub's background chores."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from chalkboard.base import Environment

if TYPE_CHECKING:
    from chalkboard.delivery.hub import Hub

_XDG = {"state": ".local/state", "config": ".config", "data": ".local/share"}


def _own_folder(variables: Mapping[str, str], kind: str) -> Path:
    if chosen := variables.get(f"AIM_{kind.upper()}_DIR"):
        return Path(chosen).expanduser().absolute()
    if sys.platform == "linux":  # importing platformdirs would add a tenth to every command
        named = os.environ.get(f"XDG_{kind.upper()}_HOME", "")
        base = Path(named if os.path.isabs(named) else Path.home() / _XDG[kind], "aim-chalkboard")
    else:
        import platformdirs

        base = getattr(platformdirs, f"user_{kind}_path")("aim-chalkboard", appauthor=False)
    # macOS and Windows use one folder for all three kinds, and wiping the state must spare the others.
    return base / kind


def environment(
    folder: str | os.PathLike[str] = ".", variables: Mapping[str, str] | None = None, program: str = "aim"
) -> Environment:
    """This process's as it is now, but for what is given."""
    variables = dict(os.environ if variables is None else variables)
    state, config, data = (_own_folder(variables, kind) for kind in ("state", "config", "data"))
    return Environment(variables, Path(folder).resolve(), state, config, data, program)


if __name__ == "__main__":
    from chalkboard.delivery import chores

    def keep_up(hub: "Hub") -> None:
        from chalkboard.checkpoints import upkeep

        upkeep.run(hub, patient=True)

    chores.run(environment(), keep_up)
