"""Passing what one machine knows of the hub's line to another."""

import time
from typing import NoReturn

from chalkboard.base import Refused, do, theirs
from chalkboard.delivery import moving
from chalkboard.delivery.hub import Hub
from chalkboard.format import sshsig
from chalkboard.format.invitation import Invitation
from chalkboard.git import line
from chalkboard.index import follow
from chalkboard.index.seen import SeenLine
from chalkboard.rules import checkpoint_rules, rival_claims
from chalkboard.rules.key_history import KeyHistory
from chalkboard.session import Session


def make(hub: Hub) -> Invitation:
    hub.sync()
    with hub.locked():
        history, tip = KeyHistory(hub.index), hub.index.tip
        if history.disputes:
            raise Refused(rival_claims.describe(history.disputes), rival_claims.CURE, code="rival_claims")
        if not tip or not (keys := history.owner_keys()):
            raise Refused("This hub has no owner yet.", "Run " + do("init", team="NAME") + " first.", code="no_key")
        turns = [turn.parents.index(turn.followed) for turn in follow.turns(hub.index).values()]
        seq = hub.index.last_seq
        digest = checkpoint_rules.keys_digest(hub.index, seq)
    return Invitation(hub.location.name, sshsig.fingerprint(keys[0]), tip, turns, seq, digest)


def _refuse(cause: str) -> NoReturn:
    advice = "Check the hub's address, and ask an owner for a new invitation: " + theirs("hub invite")
    raise Refused(cause, advice, code="bad_invitation")


def _is_in_doubt(hub: Hub, invitation: Invitation) -> bool:
    turns = follow.turns(hub.index).items()
    return any(turn.rivals and (hub.index.seq_of(merge) or 0) <= invitation.seq for merge, turn in turns)


def _is_settled_otherwise(known: line.Turns, invited: line.Turns) -> bool:
    return any(
        turn.followed not in (known[merge].followed, *known[merge].rivals)
        for merge, turn in invited.items()
        if merge in known
    )


def fetch(hub: Hub, invitation: Invitation) -> list[str]:
    """Sync; on a machine that is new to the hub, from its checkpoint. Gives any warning."""
    from chalkboard.checkpoints import joining

    began = time.time()
    warning = joining.start(hub, invitation)
    hub.sync(time.time() - began)
    return [warning] if warning else []


def accept(session: Session, invitation: Invitation) -> None:
    """After `fetch`, take the invitation's word for the line up to its commit. A refused one changes nothing."""
    hub = session.hub
    if hub.index.start and checkpoint_rules.leads_back_to(hub.index, invitation) and not _is_in_doubt(hub, invitation):
        return
    session.require_history()
    with hub.locked():
        seen, tip, commit = SeenLine(hub.index), hub.index.tip, invitation.commit
        if not tip or not hub.mirror.has_ancestor(tip, commit):
            _refuse(f"{hub.location.name} lacks the invitation's commit: it is another hub, or it was rewritten.")
        known, invited = seen.turns(), line.retrace(hub.mirror, commit, invitation.turns)
        if invited is None:
            _refuse("The invitation does not fit this hub's history.")
        # From that commit on, too, an invitation may only settle what this machine could not.
        later = line.trace(hub.mirror, tip, commit, commit, known)
        if later is None or _is_settled_otherwise(known, invited | later):
            _refuse("The invitation contradicts the history that this machine has seen.")
        moving.adopt_line(hub, tip, known | invited | later)
        owner_keys = KeyHistory(hub.index).owner_keys(hub.index.seq_of(commit) or 0)
        if invitation.owner_key not in map(sshsig.fingerprint, owner_keys):
            moving.adopt_line(hub, tip, known)
            _refuse("The key that the invitation names is not an owner's on this hub.")
