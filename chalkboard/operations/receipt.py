"""Acknowledge a message, and archive it.

Data: that of `read`; `target`, `subject`, `to`, `note` and the finished `event`; for a first-generation sender also
`mail`, the data of a `send`.
"""

from contextlib import suppress

from chalkboard.base.errors import Refused
from chalkboard.format.changes import Change, Operation
from chalkboard.index.store import Index
from chalkboard.mail import events
from chalkboard.operations import read, send


def apply(index: Index, operation: Operation) -> Change | None:
    data, reader = operation.data, operation.actor
    archived = read.apply(index, operation)
    given = events.genuine(index, events.RECEIPT, data["target"], reader)
    if any(data["note"] in (None, events.text(event, "note")) for event in given):
        return archived
    files = (archived.files if archived else {}) | {data["event"]["path"]: data["event"]["text"].encode()}
    if "mail" in data:
        with suppress(Refused):  # the sender has gone since; the receipt still counts
            delivery = send.apply(index, operation._replace(data=data["mail"]))
            files |= delivery.files if delivery else {}
    return Change(f"Receipt: {reader}{' -> ' + data['to'] if data['to'] else ''}: {data['subject']}", files)
