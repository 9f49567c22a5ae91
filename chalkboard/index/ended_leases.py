"""The queries about leases that have left the hub."""

from chalkboard.index.database import Database
from chalkboard.index.tables import Document

_LOOKED_AT = 10_000  # versions of any document, so that a check does not slow down as history grows


def removed_after_expiry(index: Database, holder: str, since: str, limit: int) -> list[Document]:
    """Leases of `holder` that expired after `since`, and that someone else then removed. The newest come first."""
    query = """SELECT d.* FROM documents d NOT INDEXED
        WHERE d.rowid > (SELECT max(rowid) FROM documents) - ?4 AND until IS NOT NULL
            AND path > 'reservations/' AND path < 'reservations0' AND instr(raw_fields, ?1)
            AND json_extract(raw_fields, '$.holder') = ?1 AND json_extract(raw_fields, '$.expires') > ?2
            AND EXISTS (SELECT 1 FROM commits c WHERE c.seq = d.until AND author != ?1
                AND json_extract(raw_fields, '$.expires') <= strftime('%Y-%m-%dT%H:%M:%SZ', time, 'unixepoch'))
        ORDER BY d.rowid DESC LIMIT ?3"""
    return [Document(*row) for row in index.rows(query, (holder, since, limit, _LOOKED_AT))]


def granted_from(index: Database, folder: str, seq: int, limit: int) -> list[Document]:
    """The first versions under `folder` from commit `seq` on."""
    query = "SELECT * FROM documents WHERE path > ?1 || '/' AND path < ?1 || '0' AND seq >= ?2 ORDER BY seq LIMIT ?3"
    return [Document(*row) for row in index.rows(query, (folder, seq, limit))]
