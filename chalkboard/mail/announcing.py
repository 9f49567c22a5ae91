"""Which mail is worth interrupting an agent for, and saying so without any of its sender's words."""

from collections.abc import Sequence

from chalkboard.base import addresses
from chalkboard.index import Copy
from chalkboard.mail import mailbox
from chalkboard.rules import mail_state, verdicts
from chalkboard.session import Session, own_pause

STALE_SECONDS = 30.0
_LISTED = 5
_LONGEST_ID = 24


def worth_announcing(session: Session) -> list[Copy]:
    """My unread mail, less what is quiet, expired or replaced; none while I am paused. Uses no network."""
    if own_pause.current(session):
        return []
    return [copy for copy in mailbox.unread(session) if mail_state.is_worth_announcing(session.index, copy)]


def describe(session: Session, copies: Sequence[Copy]) -> str:
    """Ids and senders of the first few. A hand-typed header can hold a sentence, which is not passed on."""
    listed = []
    for copy in copies[:_LISTED]:
        sender = copy.sender if copy.sender and addresses.is_address(copy.sender) else "an unknown sender"
        marks = ["urgent"] * copy.is_urgent + ["FORGED"] * (not verdicts.is_genuine(session.index, copy))
        listed.append(f"{copy.id[:_LONGEST_ID]} from {sender}" + (f" ({', '.join(marks)})" if marks else ""))
    return ", ".join(listed) + (f" and {len(copies) - _LISTED:,} more" if len(copies) > _LISTED else "")
