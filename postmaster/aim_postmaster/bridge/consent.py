"""Whether a comment is a yes or no to a question. Anyone who can push can say which issue a message was filed as, so
only the tracker is believed about what the person saw."""

import re

from aim_postmaster.bridge import issue_text
from aim_postmaster.bridge.target import Target
from aim_postmaster.bridge.tracker import Post
from chalkboard.base import addresses
from chalkboard.format import secrets
from chalkboard.index import Copy
from chalkboard.mail.receipts import NOTE_CHARACTERS
from chalkboard.rules import approvals
from chalkboard.rules.approvals import NO, YES
from chalkboard.rules.people import People
from chalkboard.session import signing

# The whole line, since "yes, but not yet" is no yes.
_ANSWER = re.compile(r"(?ia)[\s*`/]*(?:(yes|approved?)|no|deny|denied)(?:\s+(\w+))?[\s*`.!]*")


def account_of(target: Target, post: Post) -> str | None:
    """The author, if these are surely their words. Writers can edit a comment, and agents may hold the token."""
    is_own = post.author.lower() == (target.tracker.login or "").lower()
    return None if post.edited or is_own else post.author.lower()


def is_a_persons(target: Target, post: Post) -> bool:
    """Whether a person has empowered this bridge to relay its author."""
    people = People(target.session.index)
    if not (people.at().bridges and (account := account_of(target, post))):
        return False
    key = signing.key_for(target.session.acting_as(addresses.HUMAN))
    return bool(key and people.behind(key.public, None, account))


def answer_in(target: Target, post: Post, issue: Post | None, conversation: list[Copy]) -> dict[str, object] | None:
    """The fields of the approval that a person's comment on `issue` gives."""
    first, _, rest = post.body.strip().replace("\r\n", "\n").partition("\n")
    if len(first) > 200 or not (said := _ANSWER.fullmatch(first)) or not issue:
        return None
    tracker, shown = target.tracker, issue.body.replace("\r\n", "\n").lstrip()
    asked = filter(None, map(approvals.question_in, conversation))
    question = next((found for found in asked if shown.startswith(issue_text.question_block(found))), None)
    if not question or not tracker.is_a_postmasters(issue) or (said[2] or question.id).lower() != question.id:
        return None
    if not said[2] and any(
        other.number == post.number and other.created <= post.created and issue_text.marked_id(other.body)
        for other in tracker.comments(issue.created - 1)
    ):
        return None  # it may answer that later mail
    note = None if secrets.find(rest) else rest.strip().encode(errors="replace").decode()[:NOTE_CHARACTERS]
    return approvals.event_fields(target.session.index, question, YES if said[1] else NO, note or None)
