"""Sending for someone to whom "queued" is a failure, such as a machine that is thrown away with its outbox.

Whoever is told "try later" runs the command again, so the message gets an idempotency key that its retries share.
"""

import time
from collections.abc import Callable
from pathlib import Path

from chalkboard.base import TryLater, files, ids
from chalkboard.delivery.hub import FRESH_SECONDS
from chalkboard.mail import compose
from chalkboard.mail.draft import Draft
from chalkboard.mail.sending import Sent
from chalkboard.operations.send import SendPayload
from chalkboard.session import Session

_RETRY_SECONDS = 3600  # after this, the same words are a new message, unless the first is still queued


def _note(session: Session, draft: Draft) -> Path:
    digest = compose.content_digest(draft, compose.load_attachments(draft.attachments, session.environment))
    session.hub.make_folder()
    (folder := session.hub.folder / "unconfirmed").mkdir(exist_ok=True)
    return folder / ids.derived_id(session.chosen_address, digest)


def _shared_key(session: Session, note: Path) -> str:
    with files.locked(note.with_name("lock")):
        key = note.read_text(encoding="ascii") if note.exists() else ""
        if key and time.time() - note.stat().st_mtime > _RETRY_SECONDS:
            first = ids.derived_id("key", session.address, key)
            key = key if any(sent.id == first for sent in session.queued(SendPayload)) else ""
        key = key or ids.new_id()
        files.write_atomically(note, key.encode(), durable=True)
    return key


def _past_the_budget(session: Session, sent: Sent, again: Callable[[], Sent]) -> Sent:
    """Push now, as `mail flush` would. A hub that has just failed to answer is not made to time out twice."""
    if not session.hub.is_fresh(FRESH_SECONDS):
        return sent
    try:
        delay = session.hub.sync(FRESH_SECONDS, now=True)
    except TryLater as error:
        delay = error
    if delay and any(queued.id == sent.id for queued in session.queued(SendPayload)):
        return sent._replace(reason=str(delay.worded(session.say)))
    return again()._replace(repeat=sent.repeat, warnings=sent.warnings)


def send(session: Session, draft: Draft, post: Callable[[Draft], Sent]) -> Sent:
    note = None if draft.idempotency_key else _note(session, draft)
    keyed = draft._replace(idempotency_key=_shared_key(session, note)) if note else draft
    sent = post(keyed)
    if sent.status == "queued":
        sent = _past_the_budget(session, sent, lambda: post(keyed))
    if note and sent.status == "sent":
        note.unlink(missing_ok=True)
    return sent
