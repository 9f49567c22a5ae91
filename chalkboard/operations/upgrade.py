from chalkboard.base import count
from chalkboard.format import Change, State, layout
from chalkboard.index import Index
from chalkboard.operations import Payload, founding, moves


class UpgradePayload(Payload):
    """Move a first-generation hub to format 1."""

    def apply(self, index: Index, actor: str) -> Change | None:
        if index.blob_at(layout.POLICY):
            return None
        files, flat = founding.hub_files(index) | founding.policy_file(), index.copies.archived()
        for copy in flat:
            moves.move(index, copy, State.READ, files, by_day=True)
        return Change(f"Upgrade: hub format {layout.FORMAT}, {count(len(flat), 'read message')} filed by day", files)
