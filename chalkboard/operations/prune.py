from chalkboard.base import count
from chalkboard.format import Change, Files, layout
from chalkboard.index import Index
from chalkboard.operations import Payload, moves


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
        what = f"{count(len(mail), 'read message')} and {count(len(events), 'event')}"
        return Change(f"Prune: {what}{which}", files) if files else None
