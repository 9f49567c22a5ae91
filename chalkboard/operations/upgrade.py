from chalkboard.base import count
from chalkboard.format import Change, State, layout
from chalkboard.index import Index
from chalkboard.operations import Payload, founding, moves
from chalkboard.rules import hub_policy, postmaster_policy

OLD_README = "README.first-generation.md"


class UpgradePayload(Payload):
    """Move a first-generation hub to format 1."""

    old_readme: str | None = None  # the blob of a README that teaches the old scripts

    def apply(self, index: Index, actor: str) -> Change | None:
        if index.blob_at(layout.POLICY):
            return None
        settings = {name: value for name in postmaster_policy.SECTIONS if (value := hub_policy.section(index, name))}
        files, flat = founding.policy_file(**settings), index.copies.archived()
        if index.blob_at(layout.EARLY_POLICY):
            files[layout.EARLY_POLICY] = None
        if self.old_readme and self.old_readme == index.blob_at("README.md") and not index.blob_at(OLD_README):
            files |= {OLD_README: self.old_readme} | founding.readme()
        elif not index.has_readme():
            files |= founding.readme()
        for copy in flat:
            moves.move(index, copy, State.READ, files, by_day=True)
        return Change(f"Upgrade: hub format {layout.FORMAT}, {count(len(flat), 'read message')} filed by day", files)
