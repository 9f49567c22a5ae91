"""The queries about pauses, and about the mail that they withhold."""

from typing import NamedTuple

from chalkboard.format import State, layout
from chalkboard.index.store import Index
from chalkboard.index.tables import END, Copy


class Pause(NamedTuple):
    """Read its fields by name. The reason is its author's words."""

    id: str
    address: str  # an agent, a team with its labels and delegates, or `all`
    author: str
    person: str | None  # whose it is, if a person's
    reason: str
    date: str
    lifted: str | None = None  # when


def _where(index: Index, condition: str, *values: object) -> list[Pause]:
    query = f"SELECT {', '.join(Pause._fields)} FROM pauses WHERE {condition} ORDER BY rowid"
    return [Pause(*row) for row in index.rows(query, values)]


def standing(index: Index) -> list[Pause]:
    return _where(index, f"lifted IS NULL AND seq < {END}")


def lasting_beyond(index: Index, date: str) -> list[Pause]:
    return _where(index, "lifted IS NULL OR lifted >= ?", date)


def with_id(index: Index, pause_id: str) -> Pause | None:
    return next(iter(_where(index, "id = ?", pause_id)), None)


def add(index: Index, pause: Pause, seq: int) -> None:
    index.rows(f"INSERT OR REPLACE INTO pauses VALUES ({'?, ' * len(pause)}?)", (*pause, seq))


def lift(index: Index, pause_id: str, date: str) -> None:
    index.rows("UPDATE pauses SET lifted = ? WHERE id = ? AND lifted IS NULL", (date, pause_id))


def set_aside(index: Index) -> None:
    """Before a rewritten history is read. A person's pause outlasts that, but must not withhold what came before it."""
    index.rows("DELETE FROM pauses WHERE person IS NULL OR lifted IS NOT NULL")
    index.rows("UPDATE pauses SET seq = ?", (END,))


def put_back(index: Index) -> None:
    index.rows("UPDATE pauses SET seq = ? WHERE seq = ?", (index.last_seq, END))


def withhold(index: Index, copy: Copy, pause_id: str) -> None:
    """Its file stays where it is."""
    state = State.HELD if copy.is_delivered else copy.state
    index.rows("UPDATE copies SET withheld = ?, state = ? WHERE n = ?", (pause_id, state, copy.n))


def let_through(index: Index, copy: Copy, seq: int) -> Copy:
    place = layout.place_of(copy.path) if copy.path else None
    freed = copy._replace(withheld=None, state=place.state if place else copy.state, moved=seq)
    index.rows("UPDATE copies SET withheld = NULL, state = ?, moved = ? WHERE n = ?", (freed.state, seq, copy.n))
    return freed
