from collections.abc import Sequence
from typing import Annotated

from chalkboard.actions import Action, Answer, argument
from chalkboard.base import Refused, count, do, one_line
from chalkboard.diagnostics import audit
from chalkboard.format import EventKind
from chalkboard.operations.write import WritePayload
from chalkboard.roster import cards
from chalkboard.rules.key_history import KeyHistory
from chalkboard.session import Session, signing


class AcceptFindings(Action[list[str]], command="hub accept"):
    """As a hub owner, accept what the audit found in each COMMIT, so that it passes on every machine.

    Nothing is mended by that: forged mail stays forged.
    """

    commits: Annotated[Sequence[str], argument("COMMIT...")]

    def run(self, session: Session) -> Answer[list[str]]:
        session.hub.sync()
        index = session.index
        if session.team not in (owners := KeyHistory(index).government().owners):
            hint = f"Ask {one_line(', '.join(owners))}." if owners else "See " + do("key list") + "."
            raise Refused("Only a hub owner can accept a finding.", hint, code="not_owner")
        cards.require_approved(session, session.team)
        found, shas = audit.acceptable(session), list[str]()
        for typed in self.commits:
            commit = index.commit(index.seq_of(typed.strip().lower())) if len(typed.strip()) >= 7 else None
            if not commit or commit.seq not in found:
                raise Refused(
                    f"{one_line(typed, 70)!r} names no commit with a finding that can be accepted.",
                    "Give the commit as " + do("doctor", audit=True) + " shows it.",
                    code="not_found",
                )
            shas.append(commit.sha)
        shas = list(dict.fromkeys(shas))
        if new := [sha for sha in shas if index.seq_of(sha) not in audit.accepted(index)]:
            events = [signing.event(session, EventKind.ACCEPTED, sha) for sha in new]
            subject = f"Audit: {session.address} accepts the findings in {count(len(new), 'commit')}"
            session.decide(WritePayload(subject=subject, files={event.path: event.text for event in events}))
        lines = [f"accepted {sha[:10]}: {what}" for sha in shas for what in found[index.seq_of(sha) or 0][:10]]
        return Answer(shas, {"accepted": shas}, "\n".join(lines))
