"""What a sweep did, or in a dry run would do, and how far it got."""

import json
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

from chalkboard.base import ChalkboardError, files
from chalkboard.delivery.hub import Hub
from chalkboard.moderation.decisions import Decision, carry_out
from chalkboard.session import Session


class Ruling(NamedTuple):
    action: str  # pass, hold, delete, warn, tell, file, comment, skip, wait, return or clear
    id: str
    detail: str
    rule: str | None = None
    recipient: str | None = None
    url: str | None = None

    def as_json(self) -> dict[str, str]:
        return {key: value for key, value in self._asdict().items() if value is not None}


Step = tuple[Decision, list[Ruling]]


class Report:
    def __init__(self, dry_run: bool) -> None:
        self.dry_run = dry_run
        self.examined = 0
        self.verdicts: list[Ruling] = []
        self.warnings: list[str] = []
        self.fault: ChalkboardError | None = None  # why mail for a person is still waiting

    def act(self, session: Session, plan: Sequence[Step]) -> bool:
        """Carry out `plan`, and note the verdicts of the steps that took effect. True if all did."""
        done = [True] * len(plan) if self.dry_run else carry_out(session, [decision for decision, _ in plan])
        self.verdicts += [verdict for _, said in compress(plan, done) for verdict in said]
        return all(done)

    def as_json(self) -> dict[str, object]:
        verdicts = [verdict.as_json() for verdict in self.verdicts]
        result = {"dry_run": self.dry_run, "examined": self.examined, "verdicts": verdicts, "warnings": self.warnings}
        if self.fault:
            result["fault"] = {"code": self.fault.code, "cause": self.fault.cause, "hint": self.fault.hint}
        return result


class Bookmark:
    """One stage's notes, forgotten if the index starts over or its `basis` changes. Losing them costs time only."""

    def __init__(self, hub: Hub, stage: str, *basis: object) -> None:
        self._path = hub.derived / f"postmaster-{stage}.json"
        self._basis = repr((hub.index.epoch, *basis))
        stored = files.read_notes(self._path)
        self.notes: dict[str, Any] = stored if stored.get("basis") == self._basis else {}

    def save(self, **notes: object) -> None:
        if (updated := {**self.notes, **notes, "basis": self._basis}) != self.notes:
            self._path.parent.mkdir(exist_ok=True)
            files.write_atomically(self._path, json.dumps(updated).encode())
            self.notes = updated
