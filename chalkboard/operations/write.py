from collections.abc import Sequence

from chalkboard.base import Refused
from chalkboard.format import Change
from chalkboard.index import Index
from chalkboard.operations import Payload, founding


class WritePayload(Payload):
    """Write finished files, provided that others are as the writer saw them."""

    subject: str
    files: dict[str, str]
    expect: dict[str, str | None] | None = None  # from path to blob id, or None for "absent"
    inboxes: Sequence[str] = ()  # addresses to open, if they have none

    def apply(self, index: Index, actor: str) -> Change | None:
        for path, blob in (self.expect or {}).items():
            if index.blob_at(path) != blob:
                raise Refused(f"Someone else changed {path} first.", "Run the command again.", code="stale")
        files = founding.hub_files(index)
        for address in self.inboxes:
            files |= founding.inbox_files(index, address)
        files |= {path: text.encode() for path, text in self.files.items()}
        return Change(self.subject, files) if files else None
