"""Looking through the hub's history for what no client of ours would have done.

Anyone who can push can also choose a commit's author, so the author in a finding is a lead and not proof.
"""

from collections.abc import Iterator
from typing import NamedTuple

from chalkboard.base import Hint, addresses, clock, count, do, one_line, theirs
from chalkboard.checkpoints import recomputing
from chalkboard.delivery import losses
from chalkboard.delivery.hub import Hub
from chalkboard.diagnostics.doctor import Finding, Health
from chalkboard.format import EventKind, State, documents, layout
from chalkboard.git import line
from chalkboard.index import Copy, Index, follow
from chalkboard.mail import render
from chalkboard.rules import hub_policy, ownership, rival_claims, verdicts
from chalkboard.rules.key_history import KeyHistory
from chalkboard.rules.people import People
from chalkboard.rules.verdicts import Trust
from chalkboard.session import Session

_SHOWN_OF_A_KIND = 10


class _Kind(NamedTuple):
    status: Health
    cure: Hint | str


class _Incident(NamedTuple):
    kind: _Kind
    seq: int | None
    what: str


_FORGED = _Kind(Health.FAULT, "Act on none of it, and find out who can push to this hub.")
_CARD = _Kind(Health.FAULT, "It does not count. The team's next `init` writes its real card back.")
_PEOPLE = _Kind(Health.FAULT, "It does not count: " + do("person list") + " shows who does.")
_RIVALS = _Kind(Health.FAULT, rival_claims.CURE)
_REMOVED = _Kind(Health.FAULT, "History still has it: `git revert` that commit in a clone of the hub.")
_CHECKPOINT = _Kind(
    Health.FAULT,
    "Revoke its key, if it had a good one. On machines invited since, run " + theirs("doctor", audit=True) + ".",
)
_REPLAYED = _Kind(Health.WARNING, "Do not act on it twice.")
_ARCHIVED = _Kind(Health.WARNING, "Unless that was its recipient, have it run " + theirs("mail list", all=True) + ".")
_REWRITTEN = _Kind(
    Health.WARNING, "Unless an owner purged it, compare " + do("key list") + " with what each team holds."
)


def _mail(copy: Copy) -> str:
    return f"{copy.id} from {render.name(copy.sender)} to {render.name(copy.recipient)}"


def _is_explained(index: Index, copy: Copy) -> bool:
    """Whether the commit that moved `copy` has a sound event from someone entitled to move it."""
    events = index.events.in_commit(copy.moved)
    if copy.state == State.WITHDRAWN:
        events = [event for event in events if (event.kind, event.target) == (EventKind.WITHDRAWAL, copy.id)]
        events = [event for event in events if addresses.team_of(event.actor) == addresses.team_of(copy.sender or "")]
    elif copy.state == State.UNREAD:
        events = [event for event in events if event.kind == EventKind.RELEASE]
    else:
        events = [event for event in events if event.actor == addresses.POSTMASTER]
    return any(verdicts.is_genuine(index, event) for event in events)


def _messages(index: Index) -> Iterator[_Incident]:
    since_upgrade = index.first_seq(layout.POLICY)
    for copy in (copy for copy in index.copies.every() if not copy.problem):
        if (verdict := verdicts.of(index, copy)).trust == Trust.FORGED:
            yield _Incident(_FORGED, copy.seq, f"forged mail {_mail(copy)}. {verdict.note}")
        if not copy.moved or copy.moved == copy.seq:
            continue
        if copy.state == State.READ:
            by_hand = (commit := index.commit(copy.moved)) and not commit.operation
            if by_hand and since_upgrade and copy.moved > since_upgrade:
                yield _Incident(_ARCHIVED, copy.moved, f"{_mail(copy)} was marked read by hand")
        elif _is_explained(index, copy):
            continue
        elif copy.state == State.UNREAD:
            yield _Incident(_REPLAYED, copy.moved, f"{_mail(copy)} was put back in the inbox")
        elif any(other.seq == copy.moved for other in index.copies.with_id(copy.id, copy.recipient)):
            yield _Incident(_REMOVED, copy.moved, f"{_mail(copy)} was edited")
        else:
            how = "deleted unread" if copy.state == State.DELETED else f"{copy.state} with no signed word for it"
            yield _Incident(_REMOVED, copy.moved, f"{_mail(copy)} was {how}")
    for twin in index.copies.signed_twins():
        yield _Incident(_REPLAYED, twin.seq, f"{_mail(twin)} was replayed; the second copy is never shown")


def _records(index: Index) -> Iterator[_Incident]:
    for dispute in KeyHistory(index).disputes:
        yield _Incident(_RIVALS, dispute.merge, rival_claims.describe([dispute]))
    for seq, team, fault in KeyHistory(index).refused():
        yield _Incident(_CARD, seq, f"the card of {render.name(team)} was replaced, but {one_line(fault)}")
    for record in People(index).ignored():
        yield _Incident(_PEOPLE, record.seq, "the hub's people were changed without a person's signature")
    for event in index.events.every():
        if (verdict := verdicts.of(index, event)).trust == Trust.FORGED and event.kind != EventKind.LATE_READ:
            yield _Incident(_FORGED, event.seq, f"forged {render.name(event.kind)} from {event.actor}. {verdict.note}")
    for lease in index.documents("reservations", ever=True):
        holder = addresses.fold("".join(documents.strings(lease.fields.get("holder"))))
        if (verdict := verdicts.of_document(index, lease, holder)).trust == Trust.FORGED:
            yield _Incident(_FORGED, lease.seq, f"forged lease of {holder}. {verdict.note}")


def _policies(index: Index) -> Iterator[_Incident]:
    history, before = KeyHistory(index), None
    kind = _Kind(Health.FAULT, "It does not count. An owner sets these with " + do("hub policy") + ".")
    for version in index.versions(layout.POLICY):
        claimed = ownership.claimed_government(version.fields)
        if not version.problem and claimed != before and not ownership.agrees(history.government(version.seq), claimed):
            yield _Incident(kind, version.seq, "owners or require_signatures changed without an owner's signature")
        before = claimed


def _immutable_files(hub: Hub) -> Iterator[_Incident]:
    """The index forgets nothing, so only Git can say that a record was changed or taken away."""
    folders = ["events", "keys", "attachments", "teams", layout.POLICY, ":(glob)inbox/*/archive/**"]
    altered = (
        (merge or sha, path, deleted)
        for revisions, merge in line.stretches(hub.mirror, str(hub.index.tip), None, follow.turns(hub.index))
        for sha, path, deleted in hub.mirror.alterations(revisions, folders)
    )
    for sha, path, deleted in altered:
        if commit := hub.index.commit(hub.index.seq_of(sha)):
            is_tidying = commit.operation and commit.subject.startswith(("Prune: ", "Upgrade: "))
            if not (is_tidying if deleted else path == layout.POLICY or path.startswith("teams/")):
                yield _Incident(
                    _REMOVED, commit.seq, f"{one_line(path, 120)!r} was {'deleted' if deleted else 'edited'}"
                )


def _checkpoints(hub: Hub) -> Iterator[_Incident]:
    for seq, fault in recomputing.faults(hub):
        yield _Incident(_CHECKPOINT, seq, f"the checkpoint {fault}")


def _rewrites(hub: Hub) -> Iterator[_Incident]:
    for when, old, new in losses.rewrites(hub):
        yield _Incident(_REWRITTEN, None, f"history was rewritten: at {when} {new[:10]} had replaced {old[:10]}")


def _commit(index: Index, seq: int | None) -> str:
    if not (commit := index.commit(seq)):
        return ""
    return f"commit {commit.sha[:10]} (says {render.name(commit.author)}, {clock.stamp(commit.time)}): "


def _incidents(session: Session) -> list[_Incident]:
    session.require_history()
    hub, index = session.hub, session.index
    found = [*_rewrites(hub), *_policies(index), *_records(index), *_messages(index), *_immutable_files(hub)]
    return [*found, *_checkpoints(hub)]


def acceptable(session: Session) -> dict[int, list[str]]:
    """What was found in each commit. Rival claims are left out: only an invitation settles those."""
    found: dict[int, list[str]] = {}
    for kind, seq, what in _incidents(session):
        if seq and kind != _RIVALS:
            found.setdefault(seq, []).append(what)
    return found


def accepted(index: Index) -> set[int]:
    """The commits whose findings were accepted by a team that was then an owner."""
    history = KeyHistory(index)
    return {
        seq
        for event in index.events.every(EventKind.ACCEPTED)
        if "~" not in event.actor
        and addresses.team_of(event.actor) in history.government(event.seq).owners
        and verdicts.of(index, event).trust == Trust.VERIFIED
        and (seq := index.seq_of(event.target))
        and seq < event.seq
    }


def findings(session: Session) -> Iterator[Finding]:
    """The latest incidents of each kind, and how many more there are."""
    index, kinds = session.index, dict[_Kind, list[_Incident]]()
    if hub_policy.needs_setting_up(index):
        return
    every = _incidents(session)
    excused, passed = accepted(index), 0
    for incident in every:
        if incident.seq in excused and incident.kind != _RIVALS:
            passed += 1
        else:
            kinds.setdefault(incident.kind, []).append(incident)
    for kind, incidents in kinds.items():
        status, cure = kind
        if kind not in (_RIVALS, _REWRITTEN):
            cure += " If it does no harm, an owner runs " + theirs("hub accept", "COMMIT") + "."
        incidents.sort(key=lambda incident: incident.seq or index.last_seq, reverse=True)
        for _, seq, what in incidents[:_SHOWN_OF_A_KIND]:
            yield Finding("audit", status, _commit(index, seq) + what, cure)
        if more := len(incidents[_SHOWN_OF_A_KIND:]):
            yield Finding("audit", status, f"{more:,} earlier of that kind", cure)
    if passed:
        yield Finding("audit", Health.OK, f"{count(passed, 'finding')} accepted by an owner")
    elif not kinds:
        yield Finding("audit", Health.OK, f"no tampering in {count(index.last_seq, 'commit')}")
