"""Which mail is worth interrupting an agent for, and saying so without any of its sender's words."""

import time
from collections.abc import Sequence
from contextlib import suppress

from chalkboard.base import addresses, clock
from chalkboard.base.errors import TryLater
from chalkboard.format.message import URGENT
from chalkboard.index.tables import Copy
from chalkboard.mail import mailbox, present
from chalkboard.session import Session

STALE_SECONDS = 30.0
_STALE_SECONDS_ON_THIS_MACHINE = 1.0
_LISTED = 5
_LONGEST_ID = 24


def is_urgent(copy: Copy) -> bool:
    return copy.importance == URGENT


def worth_announcing(session: Session) -> list[Copy]:
    """My unread mail, less what is quiet, expired or replaced. Uses no network."""
    unread, now = mailbox.unread(session), clock.stamp()
    replaced = {(copy.sender, copy.supersedes) for copy in unread}
    return [
        copy
        for copy in unread
        if not copy.quiet and not (copy.expires and copy.expires < now) and (copy.sender, copy.id) not in replaced
    ]


def describe(session: Session, copies: Sequence[Copy]) -> str:
    """Ids and senders of the first few. A hand-typed header can hold a sentence, which is not passed on."""
    listed = []
    for copy in copies[:_LISTED]:
        sender = copy.sender if copy.sender and addresses.is_address(copy.sender) else "an unknown sender"
        marks = ["urgent"] * is_urgent(copy) + ["FORGED"] * (present.summary(session, copy).trust == "forged")
        listed.append(f"{copy.id[:_LONGEST_ID]} from {sender}" + (f" ({', '.join(marks)})" if marks else ""))
    return ", ".join(listed) + (f" and {len(copies) - _LISTED:,} more" if len(copies) > _LISTED else "")


class Lookout:
    """For a process that waits for mail: cheap to ask often, and it fetches only if nobody else does."""

    def __init__(self, session: Session) -> None:
        self._hub = session.hub
        self._max_age = _STALE_SECONDS_ON_THIS_MACHINE if session.hub.location.path else STALE_SECONDS
        self._next_fetch = 0.0
        self._seen: bytes | None = None
        self.offline: TryLater | None = None

    def has_moved(self) -> bool:
        """Whether the index may differ from when this was last asked. True the first time."""
        if time.monotonic() >= self._next_fetch:
            self.offline = self._hub.try_sync(self._max_age)
            self._next_fetch = time.monotonic() + self._max_age
        before, self._seen = self._seen, b""
        with suppress(OSError):
            self._seen = (self._hub.folder / "changed").read_bytes()
        return self._seen != before
