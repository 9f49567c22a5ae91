"""What this machine knows of the hub's line. It cannot be worked out from the hub, so it outlives index and mirror."""

import json
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from chalkboard.base import files
from chalkboard.index.store import Index

if TYPE_CHECKING:
    from chalkboard.git.line import Turns


class SeenLine:
    """Only the holder of the hub's lock writes it."""

    def __init__(self, index: Index) -> None:
        self._tip, self._turns = index.path.with_name("line-tip"), index.path.with_name("line-turns.json")

    def tip(self) -> str | None:
        """The latest commit that is known to be on the line."""
        with suppress(FileNotFoundError):
            if re.fullmatch(rb"[0-9a-f]{40,64}", sha := self._tip.read_bytes()):
                return sha.decode()
        return None

    def turns(self) -> "Turns":
        from chalkboard.git.line import Turn  # a send only extends the line

        try:
            return {merge: Turn(*turn) for merge, turn in files.read_notes(self._turns).items()}
        except TypeError:
            return {}

    def start(self) -> str | None:
        """The commit with the checkpoint that this machine began at."""
        return files.read_notes(self._tip.with_name("line-start.json")).get("commit")

    def begin(self, commit: str) -> None:
        text = json.dumps({"commit": commit})
        files.write_atomically(self._tip.with_name("line-start.json"), text.encode(), durable=True)

    def extend(self, tip: str, turns: "Turns | None" = None) -> None:
        # The turns first, and for good: from a later tip, they could no longer be worked out.
        if turns and (merged := (known := self.turns()) | turns) != known:
            self._write_turns(merged)
        files.write_atomically(self._tip, tip.encode())

    def replace(self, tip: str | None, turns: "Turns") -> None:
        self._write_turns(turns)
        files.write_atomically(self._tip, (tip or "").encode(), durable=True)

    def _write_turns(self, turns: "Turns") -> None:
        files.write_atomically(self._turns, json.dumps(turns).encode(), durable=True)
