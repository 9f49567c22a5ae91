"""Acknowledge a message, and archive it.

Data: that of `read`; `target`, `subject`, `to`, `note` and the finished `event`; for a first-generation sender also
`mail`, the data of a `send`.
"""

from contextlib import suppress

from chalkboard.base.errors import Refused
from chalkboard.format.changes import Change, Operation
from chalkboard.format.layout import EventKind
from chalkboard.index.store import Index
from chalkboard.operations import read, send
from chalkboard.rules import mail_state


def apply(index: Index, operation: Operation) -> Change | None:
    data, reader = operation.data, operation.actor
    archived = read.apply(index, operation)
    given = mail_state.genuine_events(index, data["target"], EventKind.RECEIPT, reader)
    if any(data["note"] in (None, event.text("note")) for event in given):
        return archived
    files = (archived.files if archived else {}) | {data["event"]["path"]: data["event"]["text"].encode()}
    if "mail" in data:
        with suppress(Refused):  # the sender has gone since; the receipt still counts
            delivery = send.apply(index, operation._replace(data=data["mail"]))
            files |= delivery.files if delivery else {}
    return Change(f"Receipt: {reader}{' -> ' + data['to'] if data['to'] else ''}: {data['subject']}", files)
