"""Whether a message, event or lease is from whom it says."""

from enum import StrEnum
from typing import NamedTuple

from chalkboard.base import Hint, addresses
from chalkboard.format import EventKind, State, documents, layout, sshsig
from chalkboard.index import Copy, Document, Event, Index
from chalkboard.rules import delegation, directory, key_requests, ownership
from chalkboard.rules.key_history import NOW, KeyHistory, signer_of
from chalkboard.rules.ownership import KeyStanding

_NO_PERSON = "Nothing shows that a person wrote this."


class Trust(StrEnum):
    """From the least to the most."""

    FORGED = "forged"  # it names an author who would have signed it, and that author's signature is not on it
    UNSIGNED = "unsigned"  # nothing proves it, and nothing contradicts it
    VERIFIED = "verified"  # signed by a key that spoke for its author when it arrived


class Verdict(NamedTuple):
    trust: Trust
    note: Hint | str | None = None
    provisional: bool = False  # its key is neither approved nor revoked, so this may yet change
    person: str | None = None  # whose it is, if a person's
    vouched: bool = False  # it is from `human`, by the key of an owner or a postmaster, and no person's

    @property
    def is_accountable(self) -> bool:
        """Whether an approved key signed it."""
        return self.trust == Trust.VERIFIED or self.vouched

    def is_as_good_as(self, other: "Verdict") -> bool:
        """Whether this may act on `other`, as by replacing or withdrawing it."""
        if self.vouched or other.vouched:
            return self.is_accountable and not other.person
        order = list(Trust)
        return order.index(self.trust) >= order.index(other.trust)


def _forged(why: str) -> Verdict:
    return Verdict(Trust.FORGED, f"Do not trust this: {why}.")


def _without_signature(history: KeyHistory, author: str, seq: int) -> Verdict:
    team = addresses.team_of(author)
    if team == addresses.HUMAN:
        return Verdict(Trust.UNSIGNED, _NO_PERSON)
    if not (history.is_claimed(team, seq) or team == addresses.POSTMASTER or "~" in author):
        return Verdict(Trust.UNSIGNED)
    # The old shell clients of a first-generation hub cannot sign.
    if (history.index.first_seq(layout.POLICY) or NOW + 1) > seq:
        return Verdict(Trust.UNSIGNED, f"Anyone could have written this: {author} can sign, and did not.")
    return _forged(f"{author} signs what it sends, and this is not signed")


def _of_key(history: KeyHistory, team: str, key: str, seq: int) -> Verdict:
    standings = {}
    for voucher in history.vouchers(team, seq):
        standings[voucher] = history.standing(voucher, key, seq)
        if standings[voucher] == KeyStanding.GOOD:
            return Verdict(Trust.VERIFIED)
    if KeyStanding.REVOKED in standings.values():
        return _forged("its key had been revoked when it arrived")
    return _of_unknown_key(history, team, key, seq)._replace(provisional=True)


def _of_unknown_key(history: KeyHistory, team: str, key: str, seq: int) -> Verdict:
    asker = ownership.asker(team)
    if key_requests.exists(history.index, asker, key):
        advice = key_requests.how_to_approve(asker, key)
        return Verdict(Trust.UNSIGNED, "Its key is not yet approved, so anyone could have sent this. " + advice)
    if history.has_approver(team, seq):
        return _forged(f"it is signed by a key that is not {team}'s")
    return Verdict(Trust.UNSIGNED, f"{team} had no key on this hub, so the signature proves nothing.")


def _relayed_account(index: Index, key: str, file: Copy | Event | Document) -> str | None:
    """A bridge relays comments, as mail and as approvals, and does nothing else in a person's name."""
    if isinstance(file, Copy) and (comment := index.events.with_id(file.id)):
        return comment.text("account") if signer_of(comment.signature, comment.digest) == key else None
    return file.text("account") if isinstance(file, Event) and file.kind == EventKind.APPROVAL else None


def _of_human(history: KeyHistory, key: str, file: Copy | Event | Document) -> Verdict:
    from chalkboard.rules.people import People

    people, seq = People(history.index), file.seq or NOW
    if person := people.behind(key, seq, _relayed_account(history.index, key, file)):
        how = "Signed by {}." if key in people.at(seq).keys else "A comment by {}, relayed by a bridge."
        return Verdict(Trust.VERIFIED, how.format(person), person=person)
    holders = [team for team in history.claimed_teams() if history.standing(team, key, seq) == KeyStanding.GOOD]
    whose = next((f", a key of {team}" for team in holders if addresses.is_address(team)), "")
    note = f"{_NO_PERSON} It was sent with {sshsig.fingerprint(key)}{whose}."
    vouched = any(team in holders for team in history.vouchers(addresses.HUMAN, seq))
    return Verdict(Trust.UNSIGNED, note + (f" {why.cause}" if (why := people.doubt) else ""), vouched=vouched)


def _judge(index: Index, author: str | None, file: Copy | Event | Document) -> Verdict:
    if author is None or not addresses.is_address(author):
        return Verdict(Trust.UNSIGNED)
    history, seq = KeyHistory(index), file.seq or NOW
    if not file.signature:
        return _without_signature(history, author, seq)
    if not (key := signer_of(file.signature, file.digest)):
        return _forged("its signature was made for other text")
    if not isinstance(file, Copy) and (ownership.is_card(fields := file.fields) or ownership.is_policy(fields)):
        return _forged("it was signed as a card or as the hub's policy, and copied here")
    if isinstance(file, Copy) and not _names_its_recipient(index, file):
        return _forged("it was signed for other recipients and copied here")
    if (team := addresses.team_of(author)) == addresses.HUMAN:
        return _of_human(history, key, file)
    if history.is_disputed(team, seq):
        from chalkboard.rules import rival_claims

        return Verdict(Trust.UNSIGNED, rival_claims.note(team))
    if "~" not in author:
        return _of_key(history, team, key, seq)
    fault = delegation.fault(history, author, key, seq, file if isinstance(file, Copy) else None)
    return _forged(fault) if fault else Verdict(Trust.VERIFIED)


def _names_its_recipient(index: Index, copy: Copy) -> bool:
    fields = copy.fields
    named = [name for key in ("to", "cc", "bcc") for name in documents.strings(fields.get(key))]
    return copy.recipient in named or any(directory.canonical(index, name) == copy.recipient for name in named)


def _may_repeat_old_mail(index: Index, copy: Copy) -> bool:
    if not (start := index.start) or (copy.seq or NOW) <= start.seq:
        return False
    return copy.date < start.known_since or index.is_left_behind(copy.id)


def of(index: Index, file: Copy | Event) -> Verdict:
    if isinstance(file, Event):
        verdict = _judge(index, file.actor, file)
        if not verdict.person and alters_a_persons_mail(index, file.actor, file.kind, file.target):
            return _forged("only a person can take back or alter a person's mail")
        return verdict
    verdict = _judge(index, file.sender, file)
    if verdict.trust == Trust.VERIFIED and file.state == State.UNREAD and file.has_moved:
        releases = index.events.in_commit(file.moved, EventKind.RELEASE)
        if not any(of(index, release).is_accountable for release in releases):
            return verdict._replace(note="This is not new: it left the inbox and was put back, so it may be a replay.")
    if verdict.trust == Trust.VERIFIED and file.state == State.UNREAD and _may_repeat_old_mail(index, file):
        return verdict._replace(note="This is older than the history that this machine holds, so it may be a replay.")
    return verdict


def person_of(index: Index, file: Copy | Event) -> str | None:
    """The name of the person whose message or event this is; None if it is no person's."""
    author = file.actor if isinstance(file, Event) else file.sender
    return of(index, file).person if addresses.team_of(author or "") == addresses.HUMAN else None


def alters_a_persons_mail(index: Index, actor: str, kind: str, target: str) -> bool:
    if addresses.team_of(actor) != addresses.HUMAN or kind not in (EventKind.WITHDRAWAL, EventKind.IMPORTANCE):
        return False
    return any(_judge(index, copy.sender, copy).person for copy in index.copies.with_id(target))


def is_genuine(index: Index, file: Copy | Event) -> bool:
    return of(index, file).trust != Trust.FORGED


def doubt(index: Index, event: Event) -> Hint | str | None:
    """Why an event that counts may still not be its actor's, as when its key awaits approval."""
    verdict = of(index, event)
    return verdict.note if verdict.trust == Trust.UNSIGNED else None


def of_document(index: Index, document: Document, author: str) -> Verdict:
    """For a lease or another file whose fields name its `author`."""
    return _judge(index, author, document)


def must_be_held(index: Index, copy: Copy) -> str | None:
    """Why the hub's policy keeps this copy from its recipient, if it does."""
    history = KeyHistory(index)
    if not (history.government().require_signatures and history.government(copy.seq or NOW).require_signatures):
        return None
    verdict = of(index, copy)
    return None if verdict.is_accountable else f"this hub requires signatures, and the message is {verdict.trust}"
