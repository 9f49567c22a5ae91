"""What receipts, replies and changes of importance mean for the mail that they are about. A forgery means nothing.

The index keeps the outcome, so that open mail is quick to find. An outcome that rests on a key which is neither
approved nor revoked is provisional, and is worked out again whenever the keys change.
"""

from chalkboard.base import addresses
from chalkboard.format import EventKind, layout, subjects
from chalkboard.format.message import IMPORTANCE
from chalkboard.index import Copy, Document, Event, Index, pause_rows
from chalkboard.rules import directory, pauses, verdicts
from chalkboard.rules.verdicts import Trust


def derive(index: Index, fact: Copy | Event | Document) -> None:
    if isinstance(fact, Copy) and (pause := pauses.withholding(index, fact)):
        pause_rows.withhold(index, fact, pause.id)
    elif isinstance(fact, Event) and fact.kind in (EventKind.PAUSE, EventKind.UNPAUSE, EventKind.RELEASE):
        from chalkboard.rules import pause_events

        for released in pause_events.derive(index, fact):
            _derive(index, released)
    else:
        _derive(index, fact)


def _derive(index: Index, fact: Copy | Event | Document) -> None:
    if _is_about_work(fact):
        from chalkboard.rules import task_steps

        task_steps.derive(index, fact)
    if isinstance(fact, Copy):
        _apply_mail(index, fact)
        # Overflow can bring an answer to the branch before the mail that it answers.
        if fact.owed and index.copies.has_answers(fact.id):
            _judge_again(index, fact.id)
    elif isinstance(fact, Event) and fact.kind != EventKind.KEY_REQUEST:
        _apply_event(index, fact)
    elif isinstance(fact, Event) or fact.path.startswith(("teams/", layout.POLICY)):
        for message_id in index.take_provisional():
            _judge_again(index, message_id)


def _is_about_work(fact: Copy | Event | Document) -> bool:
    if isinstance(fact, Copy):
        return '"waits":' in fact.raw_fields
    if isinstance(fact, Event):
        return fact.kind in (EventKind.TASK, EventKind.WAIT, EventKind.HANDOVER)
    return fact.path.startswith(layout.TASKS)


def _counts(index: Index, answer: Copy | Event, message_id: str) -> bool:
    verdict = verdicts.of(index, answer)
    if verdict.provisional:
        index.note_provisional(message_id)
    return verdict.trust != Trust.FORGED


def _settle(index: Index, message_id: str, recipient: str | None, by: Copy | Event) -> None:
    # A reply to mail that asked for nothing settles nothing, which spares checking most signatures.
    waiting = index.copies.awaiting_answer(message_id, recipient, only_asking=isinstance(by, Copy))
    for n in waiting if waiting and _counts(index, by, message_id) else ():
        index.copies.settle(n, by.id)


def _apply_mail(index: Index, copy: Copy) -> None:
    if copy.in_reply_to:
        _settle(index, copy.in_reply_to, copy.sender, copy)
    elif copy.legacy and (wanted := subjects.receipted(copy.subject)):
        writer = directory.canonical(index, addresses.fold(copy.sender)) if copy.sender else None
        waiting = index.copies.unsettled_for(copy.recipient, writer)
        fitting = [other for other in waiting if subjects.fold(other.subject) == wanted]
        if not writer:  # as the old shell client leaves it; then only one may fit
            fitting = [other for other in fitting if other.is_delivered]
        if fitting and (writer or len(fitting) == 1):
            _settle_by_subject(index, fitting[0], copy)


def _settle_by_subject(index: Index, asked: Copy, receipt: Copy) -> None:
    """A receipt without a name is judged as if it bore the recipient's, so that leaving it out gains nothing."""
    _settle(index, asked.id, asked.recipient, receipt._replace(sender=receipt.sender or asked.recipient))


def _apply_event(index: Index, event: Event) -> None:
    if event.kind == EventKind.RECEIPT:
        _settle(index, event.target, event.actor, event)
    elif event.kind == EventKind.IMPORTANCE:
        level, revision = event.text("importance"), event.text("revision")
        if level in IMPORTANCE and _counts(index, event, event.target):
            index.copies.set_importance(event.target, event.actor, IMPORTANCE.index(level), str(revision))


def _judge_again(index: Index, message_id: str) -> None:
    settled = [copy for copy in index.copies.with_id(message_id) if copy.settled_by]
    index.copies.forget_answers(message_id)
    for event in index.events.about(message_id):
        _apply_event(index, event)
    for reply in index.copies.replies_to(message_id):
        _settle(index, message_id, reply.sender, reply)
    # A first-generation receipt names only a subject, so nothing else leads back to it.
    for copy in settled:
        if (receipt := index.copies.first(copy.settled_by)) and not receipt.in_reply_to:
            _settle_by_subject(index, copy, receipt)
