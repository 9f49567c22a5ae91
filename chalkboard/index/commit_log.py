"""The queries behind `log`: commits, and the mail that each brought, moved or answered."""

import json
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from chalkboard.base import clock
from chalkboard.index.copies import READABLE
from chalkboard.index.store import Index
from chalkboard.index.tables import FORCED, CommitRow, Copy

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


def kinds(index: Index) -> list[str]:
    """The kinds of entry that this hub has."""
    return index.column(f"SELECT DISTINCT {_KIND} FROM commits ORDER BY 1")


def forced_releases(index: Index, since: str, limit: int) -> list[CommitRow]:
    query = f"SELECT * FROM commits WHERE time >= ? AND {FORCED} ORDER BY time DESC LIMIT ?"
    return [CommitRow(*row) for row in index.rows(query, (clock.seconds(since), limit))]


def commits(
    index: Index, chosen: Filter, start: int, end: int, limit: int, *, newest_first: bool = False
) -> list[tuple[CommitRow, str]]:
    """Those between `start` and `end`, each with its kind."""
    conditions, values = ["seq > ? AND seq < ?"], list[object]([start, end])

    def require(condition: str, *parameters: object) -> None:
        conditions.append(condition)
        values.extend(parameters)

    if chosen.since:
        require("seq IN (SELECT seq FROM commits WHERE time >= ?)", clock.seconds(chosen.since))
    if chosen.until:
        require("+time <= ?", clock.seconds(chosen.until))
    if chosen.kinds:
        require(f"{_KIND} IN ({', '.join('?' * len(chosen.kinds))})", *chosen.kinds)
    if chosen.thread:
        require(_IN_THREAD, *[chosen.thread] * 3)
    if chosen.address:
        # An address holds no wildcard, and the pattern takes in its labels and delegates.
        columns = {column: f"{column} || '#' GLOB ?{len(values) + 1}" for column in ("author", "sender", "recipient")}
        require(_INVOLVES.format_map(columns), f"{chosen.address}[#~]*")
    query = f"SELECT *, {_KIND} FROM commits WHERE {' AND '.join(conditions)} ORDER BY seq {'DESC' * newest_first}"
    return [(CommitRow(*row[:-1]), row[-1]) for row in index.rows(f"{query} LIMIT {int(limit)}", values)]


def mail_of(index: Index, seq: int, limit: int) -> tuple[list[Copy], list[Copy], list[Copy]]:
    """One copy of each message that it brought; or else the copies that it moved; and those that it answered."""
    where = partial(index.copies.where, order="date, n", limit=limit)
    arrived = where("n IN (SELECT min(n) FROM copies WHERE seq = ? AND NOT twin GROUP BY id)", seq)
    return (
        arrived,
        [] if arrived else where("moved = ?", seq),
        where("id IN (SELECT target FROM events WHERE seq = ?)", seq),
    )


def messages(index: Index, seq: int, chosen: Filter) -> list[list[int]]:
    """For each message that it brought, or else moved, or answered, the numbers of its copies; newest first."""
    query = f"""SELECT json_group_array(n) FROM copies WHERE n IN (
            SELECT n FROM copies WHERE seq = ?1
            UNION SELECT n FROM copies WHERE moved = ?1
                AND NOT EXISTS (SELECT 1 FROM copies WHERE seq = ?1 AND NOT twin)
            UNION SELECT n FROM events JOIN copies ON copies.id = target WHERE events.seq = ?1)
        AND {READABLE} AND (?2 IS NULL OR lower(thread) = lower(?2))
        AND (?3 IS NULL OR sender || '#' GLOB ?3 || '[#~]*' OR recipient || '#' GLOB ?3 || '[#~]*'
            OR (SELECT author FROM commits WHERE commits.seq = ?1) || '#' GLOB ?3 || '[#~]*')
        GROUP BY id, name ORDER BY max(date) DESC, max(n) DESC"""
    return [sorted(json.loads(numbers)) for numbers in index.column(query, (seq, chosen.thread, chosen.address))]


def extent(index: Index, seq: int, *, moved: bool) -> tuple[int, list[str]]:
    """How many messages it brought or moved, and the first five of their recipients."""
    source = f"FROM copies WHERE {'moved' if moved else 'seq'} = ?"
    total = index.value(f"SELECT count(DISTINCT id) {source}", (seq,))
    return total, index.column(f"SELECT DISTINCT recipient {source} LIMIT 5", (seq,))


def on_old_clients(index: Index) -> list[str]:
    """Those with an inbox or with mail, but for any whose latest sending or archiving was an operation of ours."""
    return index.column("""WITH acts (team, seq, ours) AS (
        SELECT address, 0, 0 FROM inboxes
        UNION ALL SELECT author, seq, 1 FROM commits WHERE operation IS NOT NULL
        UNION ALL SELECT sender, seq, 0 FROM copies JOIN commits USING (seq) WHERE operation IS NULL AND sender NOT NULL
        UNION ALL SELECT recipient, moved, 0 FROM copies JOIN commits ON commits.seq = moved
            WHERE operation IS NULL AND +state = 'read' AND path LIKE 'inbox/%/archive/%')
        SELECT team FROM (SELECT team, ours, max(seq) FROM acts GROUP BY team) WHERE NOT ours ORDER BY team""")
