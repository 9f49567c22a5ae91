"""What has happened for one address, in the order of the hub's commits. Uses no network and marks nothing."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from chalkboard.base import Refused, ids
from chalkboard.format import State
from chalkboard.format.layout import EventKind
from chalkboard.index import Copy, Event, work
from chalkboard.listening.cursors import Cursor
from chalkboard.mail import present
from chalkboard.rules import verdicts
from chalkboard.session import Session

MAIL, RECEIPT, WITHDRAWAL = KINDS = ("mail", "receipt", "withdrawal")
_THREAD = "thread:"  # among a cursor's kinds, it starts a subscription

_COMMITS_AT_ONCE = 2000


class FeedItem(NamedTuple):
    """`source` is a Copy for mail, and otherwise an Event."""

    source: Copy | Event

    @property
    def kind(self) -> str:
        return MAIL if isinstance(self.source, Copy) else self.source.kind

    @property
    def key(self) -> str:
        return self.source.key if isinstance(self.source, Copy) else self.source.id

    def as_json(self, session: Session) -> dict[str, object]:
        """Mail comes without its body, since showing that would make it read."""
        source = self.source
        if isinstance(source, Copy):
            return {"event": MAIL, **present.summary(session, source).as_json()}
        note, line = source.fields.get("note"), {"event": source.kind, "id": source.id, "from": source.actor}
        if source.kind == EventKind.TASK:
            line |= {"task": source.target, "step": source.text("step") or ""}
        else:
            line["message"] = source.target
        line |= {"date": source.date, "trust": verdicts.of(session.index, source).trust}
        return {**line, **({"note": note} if isinstance(note, str) else {})}


def known_kinds(kinds: Iterable[str]) -> tuple[str, ...]:
    """In a fixed order; none means all. Subscriptions follow them."""
    given = set(kinds)
    subscriptions = {kind for kind in given if kind.startswith(_THREAD)}
    wanted = given - subscriptions or set(KINDS)
    if unknown := wanted - set(KINDS):
        raise Refused(f"{min(unknown)[:40]!r} is not a kind of event.", f"Use: {', '.join(KINDS)}.")
    return (*(kind for kind in KINDS if kind in wanted), *sorted(subscriptions))


def subscription(session: Session, reference: str) -> str:
    """The kind that follows a task or thread, by its key or any of its messages' ids. It need not exist yet."""
    if not (key := ids.as_id(reference)):
        raise Refused(f"{reference[:40]!r} is not a task's key or a message's id.", "Use one like bd-123.")
    session.hub.try_sync()
    message = None if work.task(session.index, key) else session.index.copies.first(key)
    return _THREAD + (message.thread if message else key)


def beginning(session: Session, kinds: Iterable[str] = KINDS) -> Cursor:
    return Cursor(session.hub.location.identity, session.address, known_kinds(kinds))


def now(session: Session, kinds: Iterable[str] = KINDS) -> Cursor:
    """A cursor after all that the last sync saw."""
    waiting = tuple(item.key for item in _in_overflow(session))
    return beginning(session, kinds)._replace(commit=session.index.tip, given=waiting)


def is_lost(session: Session, cursor: Cursor) -> bool:
    """Whether its commit is unknown here: history was rewritten, or this machine has yet to fetch it."""
    return bool(cursor.commit) and not session.index.seq_of(cursor.commit)


def _in_overflow(session: Session) -> list[FeedItem]:
    return [FeedItem(copy) for copy in session.index.copies.in_overflow(session.address)]


def _between(session: Session, kinds: Sequence[str], first: int, last: int) -> list[tuple[int, FeedItem]]:
    index, parameters = session.index, (session.address, first, last)
    found = [
        ((copy.moved if copy.state == State.UNREAD else copy.seq) or 0, FeedItem(copy))
        for copy in index.copies.delivered_between(*parameters)
    ]
    found += [(event.seq, FeedItem(event)) for event in index.events.concerning(*parameters)]
    found = [(seq, item) for seq, item in found if item.kind in kinds]
    if threads := [kind.removeprefix(_THREAD) for kind in kinds if kind.startswith(_THREAD)]:
        mail, steps = work.in_threads(index, threads, first, last)
        others = [copy for copy in mail if not (MAIL in kinds and index.copies.with_id(copy.id, session.address))]
        followed: list[Copy | Event] = [*steps, *(copy for copy in others if not copy.auto)]
        found += [(source.seq or 0, FeedItem(source)) for source in followed]
    return sorted(found, key=lambda pair: pair[0])


def after(session: Session, cursor: Cursor) -> Iterator[tuple[FeedItem | None, Cursor]]:
    """Each item after `cursor`, with the cursor to keep once it is handled. None stands for progress without one.

    After a rewrite of history this starts over, because nobody can tell what is new: at least once, never less.
    """
    index = session.index
    epoch, done, end = index.epoch, index.seq_of(cursor.commit) or 0, index.last_seq
    waiting = _in_overflow(session) if MAIL in cursor.kinds else []

    def give(items: Iterable[FeedItem]) -> Iterator[tuple[FeedItem, Cursor]]:
        nonlocal cursor
        for item in items:
            if item.key not in cursor.given:
                cursor = cursor._replace(given=(*cursor.given, item.key))
                yield item, cursor

    while done < end:
        last = min(done + _COMMITS_AT_ONCE, end)
        found = _between(session, cursor.kinds, done, last)
        commits = index.shas(done, last)
        if index.epoch != epoch:
            return  # the numbers have changed meaning under us; the next look starts afresh
        for seq, pairs in groupby(found, key=lambda pair: pair[0]):
            items = {item.key: item for _, item in pairs}
            yield from give(items.values())
            cursor = cursor._replace(commit=commits[seq], given=tuple(key for key in cursor.given if key not in items))
        cursor, done = cursor._replace(commit=commits[last]), last
        yield None, cursor
    yield from give(waiting)
