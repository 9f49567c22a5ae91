from chalkboard.base import count
from chalkboard.format import Change, Files, layout
from chalkboard.index import Index
from chalkboard.operations import Payload, moves
from chalkboard.rules import hub_policy


class PrunePayload(Payload):
    """Take old read mail out of the tree. The index is a fold over history, so it forgets nothing."""

    before: str
    chosen: list[str] | None = None  # or else these files, which the policy took too long over to choose in a race

    def apply(self, index: Index, actor: str) -> Change | None:
        if self.chosen is None:
            (mail, events), which = index.copies.prunable(self.before), f" from before {self.before[:10]}"
        else:
            places = {path: layout.place_of(path) for path in self.chosen if index.blob_at(path)}
            mail = {path: place.recipient for path, place in places.items() if place}
            events, which = [path for path in places if path not in mail], ", by the hub's policy"
        files: Files = dict.fromkeys([*mail, *events])
        for recipient in set(mail.values()):
            moves.keep_inbox(index, recipient, files)
        # A checkpoint may keep some of these files. If their folder went, Git would take it for renamed, and stop
        # the next pull of anyone who has archived mail there by hand.
        if not hub_policy.is_first_generation(index):
            markers = {"/".join([*path.split("/")[:3], ".gitkeep"]) for path in mail if path.count("/") > 2}
            files |= {marker: b"" for marker in sorted(markers) if not index.blob_at(marker)}
        what = f"{count(len(mail), 'read message')} and {count(len(events), 'event')}"
        return Change(f"Prune: {what}{which}", files) if files else None
