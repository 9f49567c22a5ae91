"""One identity's mail as the index and the outbox have it. Nothing here uses the network."""

import json
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Refused, TryLater, addresses, clock, do, files, ids, one_line
from chalkboard.format import State
from chalkboard.index import Copy
from chalkboard.operations.read import ReadPayload
from chalkboard.operations.receipt import ReceiptPayload
from chalkboard.operations.send import SendPayload
from chalkboard.rules import mail_state, pauses
from chalkboard.session import Session

_SHORTEST_PREFIX = 3


class Memory(NamedTuple):
    """What this machine has shown an identity. Losing it loses no mail."""

    last_shown: list[str]  # keys of the copies in the last fruitful check
    held: list[str]  # keys of the unread copies that UNREAD_MAIL.md has held
    told: list[str]  # ids of the notices that a check has shown
    last_notices: list[str]  # and of those in the last fruitful check
    passed: list[str]  # keys of the copies that a check showed cut or locked, the longest ago first


def _memory_file(session: Session) -> Path:
    return session.hub.folder / "readers" / f"{addresses.folder_of(session.address)}.json"


def recall(session: Session) -> Memory:
    stored = files.read_notes(_memory_file(session))
    return Memory(*(stored.get(field, []) for field in Memory._fields))


def remember(session: Session, **changes: list[str]) -> None:
    folder = session.hub.folder / "readers"
    folder.mkdir(exist_ok=True)
    with files.locked(folder / "lock"):
        old = recall(session)
        if (new := old._replace(**changes)) != old:
            files.write_atomically(_memory_file(session), json.dumps(new._asdict()).encode())


def read_mark(copies: Sequence[Copy], *, discard: bool = False) -> ReadPayload:
    return ReadPayload(copies=[copy.key for copy in copies], date=clock.stamp(), discard=discard)


def queued_marks(session: Session) -> set[str]:
    """The keys of the copies that count as read here, though the hub does not know yet."""
    marks: list[ReadPayload | ReceiptPayload] = [*session.queued(ReadPayload), *session.queued(ReceiptPayload)]
    return {key for mark in marks for key in mark.copies}


def queued_replies(session: Session) -> set[str]:
    """The ids of the messages that my queued mail answers."""
    return {parent for sent in session.queued(SendPayload) if (parent := sent.message.in_reply_to)}


def queued_answers(session: Session) -> set[str]:
    """The ids of the messages that count as settled here, though the hub does not know yet."""
    return queued_replies(session) | {receipt.target for receipt in session.queued(ReceiptPayload)}


def unread(session: Session, limit: int = -1) -> list[Copy]:
    # The outbox first: a mark leaves it only after the index has it.
    marked = queued_marks(session)
    copies = session.index.copies.unread(session.address, limit + len(marked) if limit >= 0 else -1)
    return [copy for copy in copies if copy.key not in marked][: limit if limit >= 0 else None]


def next_to_show(session: Session, limit: int) -> list[Copy]:
    """Unread mail. What a check has shown and had to leave unread goes to the back, so that it hides nothing."""
    turns = {key: turn for turn, key in enumerate(recall(session).passed)}
    return sorted(unread(session, limit + len(turns)), key=lambda copy: turns.get(copy.key, -1))[:limit]


def pass_over(session: Session, keys: Sequence[str]) -> None:
    earlier = by_keys(session, [key for key in recall(session).passed if key not in keys])
    remember(session, passed=[*(copy.key for copy in earlier if copy.state == State.UNREAD), *keys])


def unread_count(session: Session) -> int:
    return len(unread(session)) if queued_marks(session) else session.index.copies.backlog(session.address).unread


def unreadable(session: Session) -> list[Copy]:
    marked = queued_marks(session)
    return [copy for copy in session.index.copies.unreadable(session.address) if copy.key not in marked]


def recent(session: Session, limit: int) -> list[Copy]:
    """Read and unread, newest first."""
    marked, answered = queued_marks(session), queued_answers(session)
    copies = session.index.copies.received(session.address, limit)
    copies = [copy._replace(owed=0) if copy.id in answered else copy for copy in copies]
    return [copy._replace(state=State.READ) if copy.key in marked else copy for copy in copies]


def owed(session: Session, limit: int | None = None) -> list[Copy]:
    """Mail that has been read and still awaits my receipt."""
    index, marked, answered = session.index, queued_marks(session), queued_answers(session)
    copies = index.copies.unsettled_by(session.address, only_read=not marked)
    shown = (copy for copy in copies if (copy.state == State.READ or copy.key in marked) and copy.id not in answered)
    return list(islice((copy for copy in shown if mail_state.is_owed(index, copy)), limit))


def by_keys(session: Session, keys: Sequence[str]) -> list[Copy]:
    answered = queued_answers(session)
    copies = (copy for key in keys for copy in session.index.copies.with_key(key, session.address))
    return [copy._replace(owed=0) if copy.id in answered else copy for copy in copies]


def find(session: Session, prefix: str, offline: TryLater | None = None) -> list[Copy]:
    """Every copy of the one message whose id starts with `prefix`. Raises Refused: `not_found`, `ambiguous`
    or `withheld`.

    `offline` is why the hub could not be read just now; what is not found then raises TryLater.
    """
    copies = _with_prefix(session, prefix, offline)
    if not (shown := pauses.shown_to(session.workspace.address, copies)):
        raise pauses.withheld_refusal(copies[0])
    return shown


def _queued_id(session: Session, prefix: str) -> str | None:
    queued = session.queued(SendPayload) if session.workspace.address else []
    return next((sent.id for sent in queued if sent.id.startswith(prefix)), None)


def _with_prefix(session: Session, prefix: str, offline: TryLater | None) -> list[Copy]:
    wanted = ids.as_id(prefix) or ""
    if exact := session.index.copies.with_id(wanted):
        return exact
    matches = session.index.copies.ids_starting(wanted, 4) if len(wanted) >= _SHORTEST_PREFIX else []
    if len(matches) > 1:
        raise Refused(f"Several ids start with {wanted}: {', '.join(matches)}.", "Type more of it.", code="ambiguous")
    if not matches and session.index.start and len(wanted) >= _SHORTEST_PREFIX and not _queued_id(session, wanted):
        if lack := session.fetch_history(offline=offline):
            raise lack
        return _with_prefix(session, prefix, offline)
    if not matches:
        if len(wanted) >= _SHORTEST_PREFIX and (mine := _queued_id(session, wanted)):
            hint = "Do not send it again. To see it: " + do("mail outbox", mine)
            raise TryLater(f"{mine} is still queued, and not on the hub yet.", hint)
        cause = f"No message has an id that starts with {one_line(prefix, 40)!r}."
        if offline:
            raise TryLater(f"{cause} It may be newer than the last sync. {offline}")
        raise Refused(
            cause,
            f"Give at least {_SHORTEST_PREFIX} characters of an id from " + do("mail list", all=True) + ".",
            code="not_found",
        )
    return session.index.copies.with_id(matches[0])
