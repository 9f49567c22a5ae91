"""The hub's history as a story: one entry for each commit of its branch, in the hub's own order."""

from collections.abc import Iterator
from typing import NamedTuple

from chalkboard.base import Refused, clock, count, do, one_line
from chalkboard.delivery.watcher import Watcher
from chalkboard.format import EventKind
from chalkboard.index import Index, commit_log
from chalkboard.index.commit_log import Filter
from chalkboard.index.tables import CommitRow, Copy
from chalkboard.mail import render
from chalkboard.rules import verdicts
from chalkboard.session import Session

_MOST_MESSAGES = 20
_BATCH = 500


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

    def describe(self) -> str:
        """As in every listing, what follows `>` is someone else's text."""
        message = self.messages[0] if len(self.messages) == 1 else "-"
        return f"{self.date} {message:12} {render.name(self.actor)}{' (FORGED)' * self.forged} > {self.summary}"


class LogPage(NamedTuple):
    entries: list[LogEntry]  # newest first
    before: str | None  # gives the next page, if there is one


def position(index: Index, commit: str) -> int:
    if (seq := index.seq_of(commit.lower())) is None:
        raise Refused(
            f"{one_line(commit, 40)!r} is not one commit of this hub's history.",
            "Start again from " + do("log") + ".",
            code="not_found",
        )
    return seq


def page(session: Session, chosen: Filter, limit: int = 50, before: str | None = None) -> LogPage:
    """The newest entries, or those older than the commit `before`. Uses no network."""
    end = position(session.index, before) if before else session.index.last_seq + 1
    rows = commit_log.commits(session.index, chosen, 0, end, limit + 1, newest_first=True)
    entries = [_entry(session.index, *row) for row in rows[:limit]]
    return LogPage(entries, entries[-1].commit if entries and len(rows) > limit else None)


def follow(session: Session, chosen: Filter, backlog: int, interval: float) -> Iterator[LogEntry]:
    """The last `backlog` entries and then each new one, for ever, fetching every `interval` seconds."""
    index = session.index
    last = index.tip
    latest = commit_log.commits(index, chosen, 0, (index.seq_of(last) or 0) + 1, backlog, newest_first=True)
    yield from (_entry(index, *row) for row in reversed(latest))
    offline = False
    with Watcher(session.hub, interval, session.workspace.address) as watcher:
        for _ in watcher.changes():
            if offline != bool(trouble := watcher.offline):
                offline = not offline
                session.remark(
                    f"Could not look; still trying. {trouble.cause}" if trouble else "The hub answers again."
                )
            # Positions are looked up afresh, since the index may have been rebuilt.
            tip = index.tip
            start, end = index.seq_of(last) if last else 0, index.seq_of(tip) if tip else 0
            if start is None or end is None:
                session.remark("The hub's history was rewritten; following from its new end.")
            while start is not None and end and (rows := commit_log.commits(index, chosen, start, end + 1, _BATCH)):
                yield from (_entry(index, *row) for row in rows)
                start = rows[-1][0].seq
            last = tip


def _entry(index: Index, commit: CommitRow, kind: str) -> LogEntry:
    arrived, moved, answered = commit_log.mail_of(index, commit.seq, _MOST_MESSAGES)
    touched, subject = arrived or moved, commit.subject
    threads: dict[str, str] = {}
    for copy in touched + answered:
        threads.setdefault(copy.id, copy.thread)
    shown = list(threads)[:_MOST_MESSAGES]
    # Late read marks are never signed, and key requests have rules of their own.
    signed = index.events.in_commit(commit.seq, EventKind.RECEIPT, EventKind.WITHDRAWAL, EventKind.IMPORTANCE)
    if commit.operation is None:
        subject = (
            _told_from_mail(index, kind, touched, commit.seq) if touched and kind != "commit" else f"Commit: {subject}"
        )
    return LogEntry(
        commit=commit.sha,
        date=clock.stamp(commit.time),
        kind=kind,
        actor=one_line(commit.author, 130),
        summary=one_line(subject.replace("\u2060", ""), 250),
        messages=shown,
        threads=list(dict.fromkeys(threads[message_id] for message_id in shown)),
        forged=not all(verdicts.is_genuine(index, file) for file in arrived + signed[:_MOST_MESSAGES]),
    )


def _told_from_mail(index: Index, kind: str, copies: list[Copy], seq: int) -> str:
    """What one of our own commits would have said."""

    total, listed = commit_log.extent(index, seq, moved=kind != "mail")
    to = ", ".join([*map(render.name, listed[:4])] + ["and others"] * (len(listed) > 4))
    if kind == "read":
        return f"Read: {to}: {copies[0].subject if total == 1 else count(total, 'message')}"
    if total == 1:
        return f"Mail: {render.name(copies[0].sender)} -> {to}: {copies[0].subject}"
    return f"Mail: {count(total, 'message')} -> {to}"
