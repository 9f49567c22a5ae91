"""Write finished files, provided that others are as the writer saw them.

Data: `subject`; `files`, from path to text or null; optionally `expect`, from path to blob id or null for "absent";
optionally `inboxes`, addresses to open if they have none.
"""

from chalkboard.base.errors import Refused
from chalkboard.format.changes import Change, Operation
from chalkboard.index.store import Index
from chalkboard.operations import founding


def apply(index: Index, operation: Operation) -> Change | None:
    data = operation.data
    for path, blob in data.get("expect", {}).items():
        if index.blob_at(path) != blob:
            raise Refused(f"Someone else changed {path} first.", "Run the command again.", code="stale")
    files = founding.hub_files(index)
    for address in data.get("inboxes", ()):
        files |= founding.inbox_files(index, address)
    for path, text in data["files"].items():
        if text is not None or index.blob_at(path):
            files[path] = None if text is None else text.encode()
    return Change(data["subject"], files) if files else None
