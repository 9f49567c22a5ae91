"""The postmaster's queries: the mail that its rules look at, and the mail that is meant for a person."""

from typing import Literal

from chalkboard.format.message import URGENT
from chalkboard.format.subjects import TAGS
from chalkboard.index.copies import DELIVERED
from chalkboard.index.store import Index
from chalkboard.index.tables import Copy

_TAGGED = " OR ".join(f"ltrim(subject) LIKE '{tag}%'" for tag in TAGS)
_FOR_A_PERSON = f"(+recipient = 'human' OR {_TAGGED})"
# What is under escalated/ was filed by a first-generation postmaster.
_UNFILED = """NOT EXISTS (SELECT 1 FROM events WHERE target = copies.id AND +kind IN ('escalation', 'unfiled'))
    AND coalesce(path, '') NOT LIKE 'inbox/%/escalated/%' """
_IN_A_BRIDGED_THREAD = f"""thread != id AND EXISTS (
    SELECT 1 FROM copies AS mate WHERE mate.thread = copies.thread AND +mate.seq <= copies.seq AND {_FOR_A_PERSON})"""
_ANSWERS_A_TAG = " OR ".join(f"subject LIKE 're%{tag}%'" for tag in TAGS)
_FILEABLE = f"({_FOR_A_PERSON} OR {_IN_A_BRIDGED_THREAD} OR {_ANSWERS_A_TAG}) AND {DELIVERED} AND {_UNFILED}"
_NEW = "seq > ? AND seq <= ? AND (+state = 'unread' OR +date >= ?) AND problem IS NULL"


def count_arrived(index: Index, after: int, last: int) -> int:
    return int(index.value("SELECT count(*) FROM copies WHERE seq > ? AND seq <= ?", (after, last)))


def commits_to_judge(index: Index, after: int, last: int, recent: str) -> list[int]:
    """Those that brought mail which is still unread, or is dated after `recent`."""
    return index.column(f"SELECT DISTINCT seq FROM copies WHERE {_NEW} ORDER BY seq", (after, last, recent))


def mail_to_judge(index: Index, after: int, last: int, recent: str = "~", limit: int = -1) -> list[Copy]:
    """The latest of that mail, oldest first."""
    return index.copies.where(_NEW, after, last, recent, order="seq DESC, n DESC", limit=limit)[::-1]


def traffic_between(index: Index, first: int, last: int, limit: int = -1) -> list[Copy]:
    """Newest first."""
    condition = "seq BETWEEN ? AND ? AND problem IS NULL AND +state != 'withdrawn'"
    return index.copies.where(condition, first, last, order="seq DESC, n DESC", limit=limit)


def seq_back(index: Index, before: int, copies: int) -> int | None:
    """The commit that lies that many copies before the commit `before`."""
    query = "SELECT min(seq) FROM (SELECT seq FROM copies WHERE seq < ? ORDER BY seq DESC LIMIT ?)"
    seq: int | None = index.value(query, (before, copies))
    return seq


def unreported_urgent(index: Index, before: str) -> list[Copy]:
    condition = f"""state = 'unread' AND importance = {URGENT} AND date < ?1 AND problem IS NULL AND seq
        AND NOT auto AND +recipient != 'human' AND NOT EXISTS (SELECT 1 FROM events WHERE target = copies.id
            AND (+kind = 'overdue' AND +recipient = copies.recipient OR +kind = 'importance' AND +date >= ?1))"""
    return index.copies.where(condition, before, order="date")


def for_a_person(index: Index, after: int, last: int, since: str = "", *, only_unfiled: bool = False) -> list[Copy]:
    condition = f"seq > ? AND seq <= ? AND +date >= ? AND {_FOR_A_PERSON} AND {DELIVERED}"
    return index.copies.where(condition + f" AND {_UNFILED}" * only_unfiled, after, last, since, order="seq, n")


def is_unfiled(index: Index, message_id: str) -> bool:
    return bool(index.copies.where(f"id = ? AND {_UNFILED}", message_id, limit=1))


def fileable_between(index: Index, after: int, last: int) -> list[Copy]:
    """Mail for a person, and mail that may follow such mail onto the tracker."""
    return index.copies.where(f"seq > ? AND seq <= ? AND {_FILEABLE}", after, last, order="seq")


def fileable_copies(index: Index, message_id: str, after: int = 0) -> list[Copy]:
    return index.copies.where(f"id = ? AND +seq > ? AND {_FILEABLE}", message_id, after)


def earlier(index: Index, copy: Copy, shared: Literal["thread", "sender"], limit: int) -> list[Copy]:
    """Other messages up to this one, in its thread or from its sender. Newest first."""
    condition = f"{shared} IS ? AND +seq <= ? AND id != ?"
    return index.copies.where(condition, getattr(copy, shared), copy.seq, copy.id, order="n DESC", limit=limit)


def earlier_the_other_way(index: Index, copy: Copy, limit: int) -> list[Copy]:
    condition = "recipient = ? AND +sender = ? AND +seq <= ?"
    return index.copies.where(condition, copy.sender, copy.recipient, copy.seq, order="n DESC", limit=limit)


def busy_minutes(index: Index, since: float) -> int:
    """In how many minutes an agent changed an inbox."""
    query = """SELECT count(DISTINCT time / 60) FROM commits WHERE time > ? AND author != 'postmaster'
        AND (EXISTS (SELECT 1 FROM copies WHERE seq = commits.seq)
        OR EXISTS (SELECT 1 FROM copies WHERE moved = commits.seq))"""
    return int(index.value(query, (since,)))
