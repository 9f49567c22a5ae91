"""Delegated identities, `team~task`. A grant is an entry on the team's card, so it changes only as the card may."""

import time
from collections.abc import Sequence

from chalkboard.base import Refused, addresses, clock, theirs
from chalkboard.format import documents
from chalkboard.index import Copy, Index
from chalkboard.rules import ownership
from chalkboard.rules.key_history import NOW, KeyHistory, signer_of
from chalkboard.rules.ownership import Grant

# A commit made in time may still be on its way when a reader looks.
_PUSH_SECONDS = 60


def grant_of(history: KeyHistory, address: str, seq: int = NOW) -> Grant | None:
    team, _, task = address.partition("~")
    return next((grant for grant in ownership.grants(history.card(team, seq)) if grant.task == task), None)


def _earliest_arrival(history: KeyHistory, address: str, seq: int) -> str:
    """The pusher chooses a commit's date, but not the dates before it, nor when this machine last saw it missing."""
    since = history.version(addresses.team_of(address), seq)[0]
    dated = history.index.latest_time(since, seq)
    if seq == NOW:
        return clock.stamp(max(dated, time.time() + 1))
    absent = commit.absent_at if (commit := history.index.commit(seq)) else 0
    return clock.stamp(max(dated, absent - _PUSH_SECONDS))


def first_use(index: Index, address: str, key: str) -> Copy | None:
    copies = sorted(index.copies.sent(address), key=lambda copy: (copy.seq is None, copy.n))
    return next((copy for copy in copies if signer_of(copy.signature, copy.digest) == key), None)


def _is_same_message(first: Copy, copy: Copy) -> bool:
    """Blind copies of one message differ from the others in their header."""
    is_blind = "bcc" in first.fields or "bcc" in copy.fields
    return (first.id, first.seq) == (copy.id, copy.seq) and (is_blind or first.digest == copy.digest)


def _recipient_fault(grant: Grant, address: str, recipients: Sequence[str]) -> str | None:
    for recipient in recipients if grant.to else ():
        if recipient not in grant.to and recipient.partition("#")[0] not in grant.to:
            allowed = ", ".join(filter(addresses.is_address, grant.to))
            return f"{address} may write only to {allowed}"
    return None


def fault(history: KeyHistory, address: str, key: str | None, seq: int, copy: Copy | None = None) -> str | None:
    """Why a file that `key` signed as `address`, and that arrived at `seq`, is outside the grant."""
    grant = grant_of(history, address, seq)
    if not grant or grant.key != key:
        return f"the grant to {address} was revoked, or never made to this key"
    if _earliest_arrival(history, address, seq) > grant.expires:
        return f"the grant to {address} had expired"
    first = first_use(history.index, address, grant.key) if copy and grant.once else None
    if copy and first and not _is_same_message(first, copy):
        return f"{address} had spent its single use on {first.id}"
    return _recipient_fault(grant, address, [copy.recipient] if copy else [])


def refusal(address: str, why: str) -> Refused:
    team, _, task = address.partition("~")
    advice = f"Ask {team} for a new grant: " + theirs("delegate grant", task) + "."
    return Refused(f"Nothing was sent, because {why}.", advice, code="no_grant")


def require_allowed(index: Index, address: str, text: str, recipients: Sequence[str]) -> None:
    """Refuse a delegate's finished message that readers would take for a forgery if it landed now."""
    history = KeyHistory(index)
    digest, signature = documents.fingerprint(text)
    grant, why = grant_of(history, address), fault(history, address, signer_of(signature, digest), NOW)
    if grant and not why:
        why = _recipient_fault(grant, address, recipients)
        if grant.once and (first := first_use(index, address, grant.key)):
            why = f"{address} has spent its single use on {first.id}"
    if why:
        raise refusal(address, why)
