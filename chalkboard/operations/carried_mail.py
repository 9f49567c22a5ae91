"""Mail that shares another operation's commit."""

from collections.abc import Iterable
from contextlib import suppress

from chalkboard.base import Refused
from chalkboard.format import Files
from chalkboard.index import Index
from chalkboard.operations.send import SendPayload


def files(index: Index, actor: str, mail: Iterable[SendPayload]) -> Files:
    """A recipient who has retired or closed its door meanwhile does not hold up the work."""
    found: Files = {}
    for each in mail:
        with suppress(Refused):
            found |= sent.files if (sent := each.apply(index, actor)) else {}
    return found
