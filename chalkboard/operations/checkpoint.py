from chalkboard.format import Change, Files, checkpoint, layout
from chalkboard.index import Index, open_rows
from chalkboard.operations import Payload


class CheckpointPayload(Payload):
    """Replace the hub's checkpoint, unless someone else just has, or history has been rewritten."""

    heading: str
    rows: str
    kept: dict[str, str]  # from path to blob
    replaces: str | None  # the blob of the last heading

    def apply(self, index: Index, actor: str) -> Change | None:
        heading = checkpoint.parse(self.heading)
        if index.blob_at(layout.CHECKPOINT) != self.replaces or index.seq_of(heading.commit) != heading.cut.seq:
            return None
        present = open_rows.files_of_checkpoint(index)
        files: Files = dict.fromkeys(present.keys() - self.kept.keys())
        files |= {path: blob for path, blob in self.kept.items() if present.get(path) != blob}
        files |= {layout.CHECKPOINT: self.heading.encode(), checkpoint.ROWS: self.rows.encode()}
        return Change(f"Checkpoint: what is open after {heading.cut.seq:,} commits", files)
