"""Telling a recipient that mail to it is held. Every door gives this one notice, which has none of a sender's words."""

from typing import NamedTuple

from chalkboard.base import Hint, count, do, ids
from chalkboard.index import Copy
from chalkboard.mail import announcing, mailbox
from chalkboard.rules import mail_state
from chalkboard.session import Session


class HeldMail(NamedTuple):
    readable: list[Copy]  # the latest first
    withheld: list[Copy]  # sent during a pause

    @property
    def id(self) -> str:
        """It changes with what is held, so that each sweep that holds more is told of."""
        return ids.derived_id("held", *(copy.key for copy in self.readable + self.withheld))

    def words(self, session: Session) -> str:
        lines = list[Hint | str]()
        if self.readable:
            lines.append(
                f"HELD: the postmaster kept {count(len(self.readable), 'message')} out of your inbox: "
                f"{announcing.describe(session, self.readable)}. To read one: " + do("mail read", "ID")
            )
        if self.withheld:
            lines.append(
                f"HELD: {count(len(self.withheld), 'message')} sent to you in a pause. Only a person releases it."
            )
        return "\n".join(map(session.say, lines))


def of(session: Session) -> HeldMail:
    held = mail_state.held_for(session.index, session.address)
    return HeldMail([copy for copy in held if not copy.withheld], [copy for copy in held if copy.withheld])


def untold(session: Session) -> HeldMail | None:
    """If no check or wait has shown it, and there is something to read."""
    found = of(session)
    return found if found.readable and found.id not in mailbox.recall(session).told else None
