"""What one push is to hold: each queued operation, applied in turn to the index so that it sees the ones before it."""

from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING

from chalkboard.base import Refused, TryLater, one_line
from chalkboard.delivery.outbox import UNDO, Entry
from chalkboard.format import Commit
from chalkboard.rules import hub_policy

if TYPE_CHECKING:
    from chalkboard.delivery.hub import Hub

# An operation that raises one of these would raise it again at every turn, and hold up all that is behind it.
_FAULTS = (ArithmeticError, AssertionError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class Plan:
    """It is empty until `work_out` has been run through, in a transaction of the index."""

    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self.folds: list[Commit] = []
        self.commits: list[tuple[Entry, Commit]] = []
        self.finished: list[Entry] = []  # nothing is left to do for these
        self.refusals: list[tuple[Entry, Refused]] = []

    @property
    def is_bulky(self) -> bool:
        return any(entry.needs_spool for entry, _ in self.commits)

    def work_out(self, entries: Sequence[Entry], *, fold: bool) -> Generator[Commit, None, None]:
        """Gives each commit as soon as it is planned, so that Git can store it meanwhile."""
        hub, index = self._hub, self._hub.index
        if obstacle := hub_policy.why_read_only(index):
            raise TryLater(obstacle.cause, obstacle.advice, code=obstacle.code)
        from chalkboard.index import staging

        overflow = index.overflow_commits()
        with hub.mirror.reader() as read:
            staged = staging.Staging(index, hub.mirror, read, folding=fold)
            for commit in overflow if fold else ():
                self.folds.append(staged.fold(commit))
                yield self.folds[-1]
            left_in_overflow = set() if fold else {commit.operation for commit in overflow}
            for queued in entries:
                if planned := self._apply(queued, queued.operation.id in left_in_overflow):
                    entry, commit = planned[0], staged.add(planned[1])
                    self.commits.append((entry, commit))
                    yield commit

    def _apply(self, entry: Entry, is_in_overflow: bool) -> tuple[Entry, Commit] | None:
        outbox, index, operation = self._hub.outbox, self._hub.index, entry.operation
        landed = is_in_overflow or index.has_operation(operation.id)
        if outbox.came_back(entry):
            outbox.remove(entry)
            return None
        try:
            if outbox.is_abandoned(entry):
                operation = operation._replace(id=operation.id + UNDO, attended=False)
                entry = entry._replace(operation=operation)
                must_undo = landed and not (index.has_operation(operation.id) or outbox.is_copied(entry))
                change = operation.payload.undo(index, operation.actor) if must_undo else None
            elif landed and operation.attended:
                return None
            else:
                change = None if landed else operation.payload.apply(index, operation.actor)
        except Refused as refusal:
            self.refusals.append((entry, refusal))
        except _FAULTS as fault:
            cause = f"Chalkboard could not apply this ({one_line(repr(fault), 200)})."
            self.refusals.append((entry, Refused(cause, "Please report this bug.", code="bug")))
        else:
            if change:
                return entry, Commit(operation.id, operation.actor, change)
            self.finished.append(entry)
        return None
