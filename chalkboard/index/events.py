"""The queries about events. Results are in the hub's order."""

from chalkboard.format import EventKind
from chalkboard.index.database import Database
from chalkboard.index.tables import NO_BARE_RECEIPT, Event

_REMEMBERED = 500


class Events:
    def __init__(self, database: Database) -> None:
        self._rows = database.rows

    def _where(self, condition: str, *values: object) -> list[Event]:
        return [Event(*row) for row in self._rows(f"SELECT * FROM events WHERE {condition} ORDER BY rowid", values)]

    def with_id(self, event_id: str) -> Event | None:
        return next(iter(self._where("id = ?", event_id)), None)

    def every(self, kind: EventKind | None = None, after: int = 0) -> list[Event]:
        return self._where("kind = ? AND +seq > ?", kind, after) if kind else self._where("seq > ?", after)

    def about(self, target: str, kind: EventKind | None = None, actor: str | None = None) -> list[Event]:
        return self._where(
            "target = ?1 AND (?2 IS NULL OR +kind = ?2) AND (?3 IS NULL OR actor = ?3)", target, kind, actor
        )

    def in_commit(self, seq: int | None, *kinds: EventKind) -> list[Event]:
        return [event for event in self._where("seq = ?", seq) if not kinds or event.kind in kinds]

    def latest(self, kind: EventKind, limit: int = _REMEMBERED) -> list[Event]:
        return self._where(
            "rowid IN (SELECT rowid FROM events WHERE kind = ? ORDER BY rowid DESC LIMIT ?)", kind, limit
        )

    def newest(self, kind: EventKind) -> Event | None:
        return next(iter(self.latest(kind, 1)), None)

    def lasts_until(self, kind: EventKind, date: str) -> bool:
        """Whether the `until` of any of the latest reaches `date`."""
        latest = "SELECT raw_fields FROM events WHERE kind = ? ORDER BY rowid DESC LIMIT ?"
        query = f"SELECT 1 FROM ({latest}), json_each(raw_fields, '$.until') WHERE value >= ? LIMIT 1"
        return bool(self._rows(query, (kind, _REMEMBERED, date)))

    def news(self, recipient: str, since: str, limit: int) -> list[Event]:
        """A machine that has just joined is not told the whole past, only what is recent or arrived as it watched."""
        latest = f"""SELECT rowid FROM events WHERE recipient = ? AND {NO_BARE_RECEIPT}
            AND +kind IN ('read', 'contact_request', 'contact_accepted', 'receipt')
            AND (date >= ? OR (SELECT absent_at FROM commits WHERE seq = events.seq)) ORDER BY rowid DESC LIMIT ?"""
        return self._where(f"rowid IN ({latest})", recipient, since, limit)

    def concerning(self, address: str, after: int, last: int) -> list[Event]:
        """Receipts for its mail, and withdrawals of mail to it."""
        of_mail = "EXISTS (SELECT 1 FROM copies WHERE id = target AND +sender = {})"
        receipts = f"kind = 'receipt' AND {of_mail.format('?1 AND +recipient = actor')}"
        withdrawals = f"kind = 'withdrawal' AND +recipient = ?1 AND {of_mail.format('actor')}"
        return self._where(f"seq > ?2 AND seq <= ?3 AND ({receipts} OR {withdrawals})", address, after, last)

    def unanswered_pings(self, recipient: str, after: int, expiring_after: str) -> list[Event]:
        condition = """recipient = ?1 AND kind = 'ping' AND (seq > ?2 OR json_extract(raw_fields, '$.expires') > ?3)
            AND NOT EXISTS (SELECT 1 FROM events e WHERE e.target = events.id AND e.kind = 'pong' AND e.actor = ?1)"""
        return self._where(condition, recipient, after, expiring_after)
