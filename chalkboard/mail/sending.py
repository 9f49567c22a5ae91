"""Accepting mail."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from chalkboard.base import Refused, TryLater, Wording, addresses, do, first_few, ids
from chalkboard.delivery.hub import FRESH_SECONDS, Outcome
from chalkboard.format import documents, layout, subjects
from chalkboard.mail import compose, send_checks
from chalkboard.mail.draft import Draft, checked, require_few
from chalkboard.operations import Operation, Payload
from chalkboard.operations.send import SendPayload, key_conflict
from chalkboard.rules import directory, escalation, loops
from chalkboard.session import Session


class Sent(NamedTuple):
    id: str
    status: str  # sent or queued; from `send_many` also returned
    to: list[str]  # everyone who gets a copy
    reason: str | None = None  # why it is not sent
    repeat: bool = False  # its idempotency key had been used, and this is the first message
    warnings: Sequence[str] = ()

    def describe(self, say: Wording) -> str:
        names = first_few(self.to, 8)
        if self.status != "queued":
            return f"sent {self.id} to {names}" + " earlier, under this idempotency key" * self.repeat
        flush = say("any later command delivers it, as does " + do("mail flush"))
        return f"queued {self.id} for {names}. Do not send it again: {flush}.\n{self.reason}"

    def as_json(self) -> dict[str, object]:
        return {key: value for key, value in self._asdict().items() if value is not None}


class _Roster:
    """The hub as this send sees it: fetched at most once more, and only if that could change the answer."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.fetched = False
        self.offline: TryLater | None = None
        self.look_again()
        if session.hub.synced_at is None or session.index.tip is None:
            self.refresh(FRESH_SECONDS)

    def refresh(self, max_age: float = 0) -> bool:
        if self.fetched or self.offline:
            return False
        self.offline = self.session.hub.try_sync(max_age)
        self.fetched = not max_age
        self.look_again()
        return not self.offline

    def look_again(self) -> None:
        """Forget what has been found out once for a whole batch."""
        session = self.session
        self.author = compose.Author(session)
        self.reviewer = cache(lambda: loops.Reviewer(session.index, session.address))
        self.inbox = cache(self._inbox)

    def _inbox(self, name: str, create: bool) -> str:
        """Raises Refused."""
        index, sender = self.session.index, self.session.address
        address = name if name == sender else directory.resolve(index, name, create=create)
        directory.admit(index, sender, address)
        return address


class _Prepared(NamedTuple):
    result: Sent
    operation: Operation[Payload] | None  # None for a repeat of what is already on the hub
    then: Sequence[Payload] = ()  # queued behind it
    answers: bool = False  # it settles mail that UNREAD_MAIL.md may hold


def send(session: Session, draft: Draft, *, extra: Mapping[str, object] | None = None) -> Sent:
    """`extra` adds header fields."""
    roster = _Roster(session)
    if begun := session.door.recall("mail"):
        from chalkboard.mail import resuming

        if finished := resuming.finish(session, checked(draft), begun):
            recipients, delay = finished
            reason = str(delay.worded(session.say)) if delay else None
            return Sent(begun, "queued" if delay else "sent", recipients, reason)

    def attempt() -> tuple[Sent, Outcome]:
        prepared = _prepare(roster, checked(draft), extra, [])
        session.door.note("mail", prepared.result.id)
        return _submit(roster, [prepared])[0]

    result, outcome = attempt()
    if outcome.refusal and outcome.refusal.code == "seal_again":  # the delivery has fetched the new cards
        roster.look_again()
        result, outcome = attempt()
    if outcome.refusal:
        raise outcome.refusal
    return result


def send_many(session: Session, drafts: Sequence[Draft]) -> list[Sent]:
    valid = [checked(draft) for draft in drafts]
    roster, earlier = _Roster(session), list[SendPayload]()
    return [result for result, _ in _submit(roster, [_prepare(roster, draft, None, earlier) for draft in valid])]


def _submit(roster: _Roster, batch: list[_Prepared]) -> list[tuple[Sent, Outcome]]:
    hub = roster.session.hub
    behind = [roster.session.operation(payload) for prepared in batch for payload in prepared.then]
    entries = hub.accept([*(prepared.operation for prepared in batch if prepared.operation), *behind])
    # A hub that has just failed to answer is not made to time out twice.
    outcomes = iter([Outcome(delay=roster.offline)] * len(entries) if roster.offline else hub.deliver(entries))
    results = []
    for result, operation, *_ in batch:
        outcome = next(outcomes) if operation else Outcome()
        if failure := outcome.refusal or outcome.delay:
            result = result._replace(
                status="returned" if outcome.refusal else "queued", reason=str(failure.worded(roster.session.say))
            )
        elif operation and isinstance(operation.payload, SendPayload) and operation.payload.key:
            # Another machine may have used the key while this one was not looking.
            ours = hub.mirror.blob_id(operation.payload.text.encode())
            result = result._replace(repeat=all(copy.blob != ours for copy in hub.index.copies.with_id(result.id)))
        results.append((result, outcome))
    if any(prepared.answers for prepared in batch):
        from chalkboard.mail import unread_report

        unread_report.refresh_quietly(roster.session)
    return results


def _prepare(
    roster: _Roster, draft: Draft, extra: Mapping[str, object] | None, earlier: list[SendPayload]
) -> _Prepared:
    """`earlier` is the rest of its batch, which the rules count as sent, and which it then joins."""
    session = roster.session
    attachments = compose.load_attachments(draft.attachments, session.environment)
    message_id, digest = ids.new_id(), None
    if draft.idempotency_key:
        # Derived, so that even two machines that are both offline report the same id.
        message_id = ids.derived_id("key", session.address, draft.idempotency_key)
        digest = compose.content_digest(draft, attachments)
        if repeat := _repeat(roster, layout.key_path(session.address, draft.idempotency_key), message_id, digest):
            return repeat
    then: Sequence[Payload] = ()
    if draft.supersedes or draft.in_reply_to or subjects.is_receipt(draft.subject):
        from chalkboard.mail import follow_up

        if draft.supersedes or not session.index.copies.first(draft.in_reply_to):
            roster.refresh()
        draft, then, receipt = follow_up.prepare(session, draft, message_id)
        if receipt:
            return _Prepared(Sent(message_id, "sent", [str(receipt.to)]), session.operation(receipt), answers=True)

    if draft.in_reply_to and not (draft.seal or draft.auto):
        from chalkboard.format import acceptance

        extra = {**(extra or {}), "accepts": acceptance.takes_work_on(draft.body) or None}

    def finish() -> _Prepared:
        resolved, warnings = _address(roster, draft, earlier)
        payload = compose.payload(
            session, resolved, message_id, attachments, key_digest=digest, extra=extra, author=roster.author
        )
        operation = session.operation(
            payload, ids.derived_id(message_id, payload.key.digest) if payload.key else message_id
        )
        warnings += roster.author.warnings()
        earlier.append(payload)
        return _Prepared(
            Sent(message_id, "sent", payload.recipients, warnings=warnings), operation, then, bool(draft.in_reply_to)
        )

    try:
        return finish()
    except Refused as refusal:
        if refusal.code in ("secret", "too_large") or (not roster.refresh() and not roster.offline):
            raise
        return finish()


def _repeat(roster: _Roster, path: str, message_id: str, digest: str) -> _Prepared | None:
    """The first message with this key, which no rule for new mail may then refuse."""
    hub = roster.session.hub

    def queued() -> list[SendPayload]:
        return [each.payload for each in hub.outbox.queued(SendPayload) if each.payload.id == message_id]

    if queued() or hub.index.document(path):
        roster.refresh()
    if used := hub.index.document(path):
        if not compose.is_same_content(roster.session, used.fields, digest):
            raise key_conflict(message_id)
        recipients = [copy.recipient for copy in hub.index.copies.with_id(message_id)]
        return _Prepared(Sent(message_id, "sent", recipients, repeat=True), None)
    for payload in queued():
        if payload.key and not compose.is_same_content(roster.session, documents.load(payload.key.text), digest):
            raise key_conflict(message_id)
        reason = str(roster.offline or "The hub has not taken it yet.")
        return _Prepared(Sent(message_id, "queued", payload.recipients, reason, repeat=True), None)
    return None


def _address(roster: _Roster, draft: Draft, earlier: Sequence[SendPayload]) -> tuple[Draft, list[str]]:
    """The draft with groups and aliases turned into inboxes, each once, and what the sender should be told."""
    session, warnings = roster.session, []
    index, sender = session.index, session.address
    directory.require_distinct(index, sender)
    seen: set[str] = set()

    def inboxes(names: Sequence[str]) -> list[str]:
        found = []
        for name in names:
            if (members := directory.expand(index, sender, name)) is not None and roster.refresh():
                members = directory.expand(index, sender, name)
            for member in [name] if members is None else members:
                try:
                    address = roster.inbox(member, draft.create)
                except Refused as refusal:
                    if refusal.code != "unknown_recipient" or not roster.offline:
                        raise
                    directory.admit(index, sender, address := member)
                    if index.tip:
                        doubt = f"{member} had no inbox at the last sync; if it still has none, this comes back."
                        warnings.append(doubt + addresses.suggestion(refusal.details["suggestions"]))
                if address not in seen:
                    seen.add(address)
                    found.append(address)
        return found

    resolved = draft._replace(to=inboxes(draft.to), cc=inboxes(draft.cc), bcc=inboxes(draft.bcc))
    if not resolved.to:
        if roster.offline and addresses.EVERYONE in draft.to:
            raise roster.offline
        raise Refused(f"Nobody else is in {', '.join(draft.to)}.", "Name another recipient.", code="no_recipient")
    require_few(len(seen))
    recipients = [*resolved.to, *resolved.cc, *resolved.bcc]
    links = resolved.thread, resolved.in_reply_to
    warnings += roster.reviewer().review(
        recipients, resolved.subject, links, lambda: send_checks.was_just_said(session, resolved)
    )
    warnings += map(session.say, escalation.remarks(index, recipients, resolved.subject, session.hub.bridged))
    return resolved, warnings + send_checks.review(session, resolved, earlier)
