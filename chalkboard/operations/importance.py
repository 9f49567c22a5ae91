"""Change a message's importance, if its revision is the one that the sender saw.

Data: `target`, `subject`, `importance`, `expected` and the finished `event`.
"""

from chalkboard.base.errors import Refused
from chalkboard.format.changes import Change, Operation
from chalkboard.format.message import IMPORTANCE
from chalkboard.index.store import Index


def apply(index: Index, operation: Operation) -> Change:
    data = operation.data
    copies = index.copies.with_id(data["target"], sender=operation.actor)
    if not copies:
        raise Refused(f"{data['target']} is not on the hub.", "Send it again.", code="not_found")
    revision, level = copies[0].revision, IMPORTANCE[copies[0].importance]
    if revision != data["expected"]:
        raise Refused(
            f"{data['target']} is at revision {revision} ({level}), not {data['expected']}.",
            f"If you still want the change, give --expected-revision {revision}.",
            code="stale_revision",
            details={"revision": revision, "importance": level},
        )
    subject = f"Importance: {operation.actor}: {data['importance']}: {data['subject']}"
    return Change(subject, {data["event"]["path"]: data["event"]["text"].encode()})
