"""Asking a person for a yes or no, and checking one that was given."""

import re
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from chalkboard.base import ChalkboardError, Refused, TryLater, addresses, do, one_line, theirs
from chalkboard.delivery.hub import Hub
from chalkboard.delivery.watcher import Watcher
from chalkboard.git.checkout import require_checkout
from chalkboard.git.mirror import remove_tree
from chalkboard.index import Index
from chalkboard.index.seen import SeenLine
from chalkboard.mail import queue, sending
from chalkboard.mail.draft import Draft
from chalkboard.roster import presence, sightings
from chalkboard.rules import approvals, people
from chalkboard.rules.approvals import Approval, Question
from chalkboard.rules.people import People
from chalkboard.rules.task_steps import Awaited
from chalkboard.session import Session
from chalkboard.tasks import waiting

Found = TypeVar("Found")


def checked_text(typed: str) -> str:
    text = typed.replace("\r\n", "\n").strip()
    if not text:
        raise Refused("The question is empty.", "Say what you want to do, so that yes or no answers it.")
    if len(text) > approvals.QUESTION_CHARACTERS:
        cause = f"A question has at most {approvals.QUESTION_CHARACTERS:,} characters."
        raise Refused(cause, "Send the details as mail.", code="too_large")
    return text


def is_commit_id(revision: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", revision))


def commit_id(session: Session, revision: str) -> str:
    """A whole id needs no checkout."""
    if is_commit_id(whole := revision.strip().lower()):
        return whole
    asked = ("rev-parse", "--verify", "--quiet", "--end-of-options", revision.replace("\0", " ").strip() + "^{commit}")
    found = require_checkout(session.workspace.checkout).git(*asked, accept=(0, 1, 128)).strip()
    if not is_commit_id(found):
        cause = f"{one_line(revision, 80)!r} names no commit in this repository."
        raise Refused(cause, "Give HEAD, a branch or a commit's id.", code="not_found")
    return found


def put(session: Session, text: str, commit: str | None, key: str | None, seconds: float) -> Question:
    """Send it, unless that was done under `key`."""
    offline = session.hub.try_sync()
    if offline and not People(session.index).exist():
        raise offline  # a person may have enrolled since
    People(session.index).require()
    question = Question("", session.address, text, commit)
    body = text + (f"\n\nCommit: {commit}" if commit else "")
    extra = {"asks": text, "commit": commit, "waits": waiting.until(seconds)}
    draft = Draft(addresses.HUMAN, question.subject, body, importance="high", ack=True, idempotency_key=key)
    sent = sending.send(session, draft, extra=extra)
    if seconds:
        session.remark(f"Asked {sent.id}. A person answers with " + theirs("approve", sent.id) + ".")
    session.warn(*sent.warnings)
    return question._replace(id=sent.id)


def from_the_hub_itself(session: Session, look: Callable[[Index], Found]) -> Found:
    """What `look` finds in a new clone, since an agent can edit this machine's mirror, index and caches.

    Only what the hub cannot tell is carried over: the turns at merges, and the first person that was seen.
    """
    own, scratch = session.hub, Path(tempfile.mkdtemp(prefix="aim-confirm-"))
    try:
        with closing(Hub(own.location, own.environment._replace(state=scratch), own.timeout)) as hub:
            hub.make_folder()
            seen = SeenLine(own.index)
            SeenLine(hub.index).replace(seen.tip(), seen.turns())
            with suppress(FileNotFoundError):
                people.anchor_file(hub.folder).write_bytes(people.anchor_file(own.folder).read_bytes())
            hub.sync()
            return look(hub.index)
    finally:
        remove_tree(scratch)


def not_on_the_hub() -> TryLater:
    hint = "Do not go ahead. Tell a person, who can run " + do("doctor", audit=True) + "."
    return TryLater("This machine's copy of the hub holds a yes that the hub does not.", hint, code="tampered")


def await_answer(session: Session, question: Question, seconds: float) -> tuple[Approval, ChalkboardError | None]:
    """The answer, or why there is none yet."""
    anchor, nothing = People(session.index).anchor, Approval(question.id)

    def is_answered() -> bool:
        queue.require_not_returned(session, question.id)
        return bool(approvals.of(session.index, question).answer)

    def confirmed(index: Index) -> Approval:
        return approvals.of(index, question) if People(index).anchor == anchor else nothing

    if seconds and not is_answered():
        waiting.Vigil(session, seconds, Awaited.MAIL, question.id).announce()
    watcher = Watcher(session.hub, waiting.POLL_SECONDS, session.address)
    with presence.waiting(session), watcher:
        sightings.answer_roll_calls(session, watcher)
        if not any(is_answered() for _ in watcher.changes(seconds)):
            cause = f"Could not look. {watcher.offline}" if watcher.offline else "No person has answered yet."
            return nothing, TryLater(cause, code=waiting.TIMED_OUT)
    if (approval := approvals.of(session.index, question)).answer == approvals.NO:
        return approval, None
    try:
        approval = from_the_hub_itself(session, confirmed)
    except ChalkboardError as error:
        return nothing, TryLater(f"The answer could not be confirmed with the hub. {error.cause}", code="unconfirmed")
    return approval, None if approval.answer else not_on_the_hub()
