from chalkboard.base import Refused, do
from chalkboard.format import Change, EventFile
from chalkboard.format.message import IMPORTANCE
from chalkboard.index import Index
from chalkboard.operations import Payload


class ImportancePayload(Payload):
    """Change a message's importance, if its revision is the one that the sender saw."""

    target: str
    subject: str
    importance: str
    expected: int
    event: EventFile

    def apply(self, index: Index, actor: str) -> Change:
        copies = index.copies.with_id(self.target, sender=actor)
        if not copies:
            raise Refused(f"{self.target} is not on the hub.", "Send it again.", code="not_found")
        revision, level = copies[0].revision, IMPORTANCE[copies[0].importance]
        if revision != self.expected:
            raise Refused(
                f"{self.target} is at revision {revision} ({level}), not {self.expected}.",
                "If you still want the change: "
                + do("mail importance", self.target, self.importance, expected_revision=revision),
                code="stale_revision",
                details={"revision": revision, "importance": level},
            )
        return Change(f"Importance: {actor}: {self.importance}: {self.subject}", self.event.files)
