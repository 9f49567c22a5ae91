"""Why a message no longer stands, and for whom. The board and exports say it in the same words."""

from collections.abc import Sequence
from typing import NamedTuple

from chalkboard.base import first_few
from chalkboard.format import State
from chalkboard.index import Copy, Index
from chalkboard.mail import render
from chalkboard.mail.present import Mail
from chalkboard.rules import mail_state

_TAKEN_OUT = {State.WITHDRAWN: "from", State.DELETED: "for", State.HELD: "for"}


class Caveat(NamedTuple):
    kind: str  # withdrawn, deleted, held, superseded or expired
    whom: str = ""  # such as `from docs`; empty if it holds for every recipient
    successor: str | None = None

    @property
    def label(self) -> str:
        return f"{self.kind} {self.whom}".strip()

    @property
    def sentence(self) -> str:
        by = f" by {self.successor}" if self.successor else ""
        return f"{self.kind.capitalize()}{by}" + (f" {self.whom} only." if self.whom else ".")


def of_copies(index: Index, copies: Sequence[Copy]) -> list[Caveat]:
    """For the copies of one message."""

    def whom(word: str, some: list[Copy]) -> str:
        return f"{word} {first_few([render.name(one.recipient) for one in some], 4)}" if some != list(copies) else ""

    found = []
    for state, word in _TAKEN_OUT.items():
        if some := [copy for copy in copies if copy.state == state]:
            found.append(Caveat(state, whom(word, some)))
    replaced: dict[str, list[Copy]] = {}
    for copy in copies:
        if successor := mail_state.superseded_by(index, copy):
            replaced.setdefault(successor, []).append(copy)
    found += [Caveat("superseded", whom("for", some), successor) for successor, some in replaced.items()]
    return found + [Caveat("expired")] * any(map(mail_state.is_expired, copies))


def of_mail(index: Index, mail: Mail) -> list[Caveat]:
    copies = index.copies.with_id(mail.id, sender=mail.sender)
    return of_copies(index, [copy for copy in copies if (copy.subject, copy.date) == (mail.subject, mail.date)])


def is_taken_back(caveats: Sequence[Caveat]) -> bool:
    """Whether no recipient has it any more."""
    return any(caveat.kind in (State.WITHDRAWN, State.DELETED) and not caveat.whom for caveat in caveats)
