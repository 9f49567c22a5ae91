"""The hub's history as a story: one entry for each commit of its branch, in the hub's own order."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from chalkboard.base import clock, hints
from chalkboard.base.errors import Refused
from chalkboard.base.text import count, one_line
from chalkboard.delivery.watcher import Watcher
from chalkboard.index.store import Index
from chalkboard.index.tables import Copy
from chalkboard.listening import waiting
from chalkboard.mail import render
from chalkboard.rules import verdicts
from chalkboard.session import Session

_MOST_MESSAGES = 20
_BATCH = 500

# Our own commits begin with a verb. Those of other clients are known by what they did.
_KIND = """CASE
    WHEN operation IS NOT NULL THEN lower(rtrim(substr(subject, 1, instr(subject || ' ', ' ') - 1), ':'))
    WHEN EXISTS (SELECT 1 FROM copies WHERE seq = commits.seq AND NOT twin) THEN 'mail'
    WHEN EXISTS (SELECT 1 FROM copies WHERE moved = commits.seq AND +state = 'read' AND NOT twin) THEN 'read'
    ELSE 'commit' END"""
_INVOLVES = """({author}
    OR EXISTS (SELECT 1 FROM copies WHERE (seq = commits.seq OR moved = commits.seq) AND ({sender} OR {recipient}))
    OR EXISTS (SELECT 1 FROM events JOIN copies ON copies.id = target WHERE events.seq = commits.seq AND {sender}))"""
_IN_THREAD = """seq IN (
    WITH mail AS (SELECT id, seq, moved FROM copies WHERE thread IN (?, lower(?), upper(?)))
    SELECT seq FROM mail UNION SELECT moved FROM mail
    UNION SELECT seq FROM events WHERE target IN (SELECT id FROM mail))"""


class Filter(NamedTuple):
    address: str | None = None  # did it, or sent or received the mail; a team includes its labels and delegates
    kinds: Sequence[str] = ()
    thread: str | None = None
    since: str | None = None  # stamps, both inclusive
    until: str | None = None


EVERYTHING = Filter()


class LogEntry(NamedTuple):
    """`date`, `actor` and `summary` are the pusher's word, and someone else's text."""

    commit: str
    date: str
    kind: str  # such as mail, reply, read or join; `commit` for a change made by other means
    actor: str
    summary: str
    messages: list[str]  # ids of the first few messages that it brought, moved or answered
    threads: list[str]
    forged: bool  # it brought forged mail, or a forged receipt, withdrawal or change of importance


class LogPage(NamedTuple):
    entries: list[LogEntry]  # newest first
    before: str | None  # gives the next page, if there is one


def page(session: Session, chosen: Filter = EVERYTHING, limit: int = 50, before: str | None = None) -> LogPage:
    """The newest entries, or those older than the commit `before`. Uses no network."""
    end = _position(session.index, before) if before else session.index.last_seq + 1
    if end is None:
        raise Refused(
            f"{one_line(before or '', 40)!r} is not one commit of this hub's history.",
            f"Start again from `{hints.command('log')}`.",
            code="not_found",
        )
    rows = _rows(session.index, chosen, 0, end, "DESC", limit + 1)
    entries = [_entry(session.index, *row) for row in rows[:limit]]
    return LogPage(entries, entries[-1].commit if entries and len(rows) > limit else None)


def kinds(index: Index) -> list[str]:
    """The kinds of entry that this hub has."""
    return [kind for (kind,) in index.rows(f"SELECT DISTINCT {_KIND} FROM commits ORDER BY 1")]


def follow(
    session: Session, chosen: Filter, backlog: int, interval: float, remark: Callable[[str], object]
) -> Iterator[LogEntry]:
    """The last `backlog` entries and then each new one, for ever, fetching every `interval` seconds."""
    index = session.index
    last = index.tip
    seq = (_position(index, last) if last else None) or 0
    yield from (_entry(index, *row) for row in reversed(_rows(index, chosen, 0, seq + 1, "DESC", backlog)))
    offline = False
    with Watcher(session, interval) as watcher:
        for _ in waiting.changes(watcher, None):
            if offline != bool(trouble := watcher.offline):
                offline = not offline
                remark(f"Could not look; still trying. {trouble.cause}" if trouble else "The hub answers again.")
            # Positions are looked up afresh, since the index may have been rebuilt.
            tip = index.tip
            start, end = _position(index, last) if last else 0, _position(index, tip) if tip else 0
            if start is None or end is None:
                remark("The hub's history was rewritten; following from its new end.")
            while start is not None and end and (rows := _rows(index, chosen, start, end + 1, "ASC", _BATCH)):
                yield from (_entry(index, *row) for row in rows)
                start = rows[-1][0]
            last = tip


def _position(index: Index, commit: str) -> int | None:
    found = index.rows("SELECT seq FROM commits WHERE sha >= ?1 AND sha < ?1 || '~' LIMIT 2", (commit.lower(),))
    return found[0][0] if len(found) == 1 else None


def _rows(
    index: Index, chosen: Filter, start: int, end: int, order: str, limit: int
) -> list[tuple[int, str, int, str, str, str | None, str]]:
    conditions, values = ["seq > ? AND seq < ?"], list[object]([start, end])

    def require(condition: str, *parameters: object) -> None:
        conditions.append(condition)
        values.extend(parameters)

    if chosen.since:
        require("time >= ?", clock.seconds(chosen.since))
    if chosen.until:
        require("time <= ?", clock.seconds(chosen.until))
    if chosen.kinds:
        require(f"{_KIND} IN ({', '.join('?' * len(chosen.kinds))})", *chosen.kinds)
    if chosen.thread:
        require(_IN_THREAD, *[chosen.thread] * 3)
    if chosen.address:
        # An address holds no wildcard, and the pattern takes in its labels and delegates.
        columns = {column: f"{column} || '#' GLOB ?{len(values) + 1}" for column in ("author", "sender", "recipient")}
        require(_INVOLVES.format_map(columns), f"{chosen.address}[#~]*")
    return index.rows(
        f"SELECT seq, sha, time, author, subject, operation, {_KIND} FROM commits"
        f" WHERE {' AND '.join(conditions)} ORDER BY seq {order} LIMIT {int(limit)}",
        values,
    )


def _entry(
    index: Index, seq: int, sha: str, seconds: int, author: str, subject: str, operation: str | None, kind: str
) -> LogEntry:
    arrived = index.copies(
        "n IN (SELECT min(n) FROM copies WHERE seq = ? AND NOT twin GROUP BY id)", (seq,), limit=_MOST_MESSAGES
    )
    touched = arrived or index.copies("moved = ?", (seq,), limit=_MOST_MESSAGES)
    answered = "id IN (SELECT target FROM events WHERE seq = ?)"
    threads = {copy.id: copy.thread for copy in touched + index.copies(answered, (seq,), limit=_MOST_MESSAGES)}
    shown = list(threads)[:_MOST_MESSAGES]
    judged = [verdicts.of_copy(index, copy) for copy in arrived]
    # Late read marks are never signed, and key requests have rules of their own.
    signed = "seq = ? AND kind IN ('receipt', 'withdrawal', 'importance')"
    judged += [verdicts.of_event(index, event) for event in index.events(signed, (seq,))[:_MOST_MESSAGES]]
    if operation is None:
        subject = _told_from_mail(index, kind, touched, seq) if touched and kind != "commit" else f"Commit: {subject}"
    return LogEntry(
        commit=sha,
        date=clock.stamp(seconds),
        kind=kind,
        actor=one_line(author, 130),
        summary=one_line(subject.replace("\u2060", ""), 250),
        messages=shown,
        threads=list(dict.fromkeys(threads[message_id] for message_id in shown)),
        forged=any(verdict.trust == verdicts.FORGED for verdict in judged),
    )


def _told_from_mail(index: Index, kind: str, copies: list[Copy], seq: int) -> str:
    """What one of our own commits would have said."""
    column = "seq" if kind == "mail" else "moved"
    listed = index.rows(f"SELECT DISTINCT recipient FROM copies WHERE {column} = ? LIMIT 5", (seq,))
    to = ", ".join([render.name(name) for (name,) in listed[:4]] + ["and others"] * (len(listed) > 4))
    total = index.value(f"SELECT count(DISTINCT id) FROM copies WHERE {column} = ?", (seq,))
    if kind == "read":
        return f"Read: {to}: {copies[0].subject if total == 1 else count(total, 'message')}"
    if total == 1:
        return f"Mail: {render.name(copies[0].sender)} -> {to}: {copies[0].subject}"
    return f"Mail: {count(total, 'message')} -> {to}"
