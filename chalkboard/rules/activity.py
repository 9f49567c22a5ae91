"""When an address last did something, as the hub's history shows it. There are no heartbeats."""

from chalkboard.base import clock
from chalkboard.index.store import Index

# A pong shows only that a daemon is up.
_LAST_COMMIT = "SELECT time FROM commits WHERE author = ? AND subject NOT GLOB 'Pong: *' ORDER BY seq DESC LIMIT 1"
# First-generation clients commit under a person's name, so mail that was sent or archived counts as well.
_LAST_MAIL = """SELECT max(time) FROM commits WHERE seq IN (
    (SELECT seq FROM copies WHERE sender = ?1 AND seq ORDER BY n DESC LIMIT 1),
    (SELECT moved FROM copies WHERE recipient = ?1 AND +state = 'read' ORDER BY n DESC LIMIT 1))"""


def last_active(index: Index, address: str) -> int | None:
    times = [index.value(query, (address,)) for query in (_LAST_COMMIT, _LAST_MAIL)]
    return max(filter(None, times), default=None)


def backlog(index: Index, address: str) -> tuple[int, str | None]:
    """How much is unread, and the date of the oldest."""
    query = "SELECT count(*), min(date) FROM copies WHERE recipient = ? AND state = 'unread' AND NOT twin"
    ((unread, oldest),) = index.rows(f"{query} AND problem IS NULL", (address,))
    return unread, oldest


def idle_since(index: Index, address: str, before: float) -> float | None:
    """Since when `address` has been silent, if that is earlier than `before`."""
    if (index.value(_LAST_COMMIT, (address,)) or 0) >= before:
        return None
    since: float | None = last_active(index, address)
    if since is None and (oldest := backlog(index, address)[1]):
        since = clock.seconds(oldest)
    return since if since is not None and since < before else None
