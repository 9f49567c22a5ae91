"""Questions that take a person's yes or no, and the answers that count."""

from collections.abc import Sequence
from typing import NamedTuple

from chalkboard.base import addresses, one_line
from chalkboard.format import EventKind, documents
from chalkboard.index import Copy, Event, Index
from chalkboard.rules import verdicts
from chalkboard.rules.people import People

YES, NO = "yes", "no"
QUESTION_CHARACTERS = 2000


class Question(NamedTuple):
    """All that an answer is bound to."""

    id: str
    asker: str
    text: str
    commit: str | None = None

    @property
    def subject(self) -> str:
        return one_line(" ".join(self.text.split()), 200)


class Approval(NamedTuple):
    """What became of a question."""

    id: str  # the question's
    answer: str | None = None  # yes or no
    person: str | None = None
    note: str | None = None

    def __bool__(self) -> bool:
        return self.answer == YES


def question_in(copy: Copy) -> Question | None:
    if copy.recipient != addresses.HUMAN or copy.problem or not addresses.is_address(copy.sender or ""):
        return None
    fields = copy.fields
    text, commit = documents.string(fields.get("asks")), documents.string(fields.get("commit"))
    if not text or len(text) > QUESTION_CHARACTERS or len(commit or "") > 64:
        return None
    return Question(copy.id, str(copy.sender), text, commit)


def event_fields(index: Index, question: Question, answer: str, note: str | None) -> dict[str, object]:
    """What a person signs. The anchor keeps it from counting on another hub that has the same key."""
    asked = {"target": question.id, "recipient": question.asker, "question": question.text, "commit": question.commit}
    return {"kind": EventKind.APPROVAL, **asked, "answer": answer, "note": note, "anchor": People(index).anchor}


def _answered(event: Event) -> Question:
    return Question(event.target, event.recipient, event.text("question") or "", event.text("commit"))


def _counted(index: Index, events: Sequence[Event]) -> list[tuple[Question, Approval]]:
    anchor = People(index).anchor if events else None
    return [
        (_answered(event), Approval(event.target, event.text("answer"), person, event.text("note")))
        for event in events
        if event.text("answer") in (YES, NO)
        and event.text("anchor") == anchor
        and (person := verdicts.person_of(index, event))
    ]


def of(index: Index, question: Question) -> Approval:
    """A no outweighs any yes, so a yes can be taken back, and no order of arrival turns a no into one."""
    events = index.events.about(question.id, EventKind.APPROVAL)
    found = [approval for answered, approval in _counted(index, events) if answered == question]
    return min(found, key=lambda approval: approval.answer == YES, default=Approval(question.id))


def who_denied_the_like(index: Index, question: Question) -> str | None:
    """The person who last said no to the same words from the same asker."""
    events = [event for event in index.events.every(EventKind.APPROVAL) if event.text("question") == question.text]
    alike = [approval for asked, approval in _counted(index, events) if asked.asker == question.asker]
    return next((approval.person for approval in reversed(alike) if approval.answer == NO), None)


def of_commit(index: Index, commit: str, text: str | None = None) -> tuple[Question, Approval] | None:
    """The last question about `commit` to have been answered; with `text`, the last in those words."""
    events = [event for event in index.events.every(EventKind.APPROVAL) if event.text("commit") == commit]
    asked = [question for question, _ in _counted(index, events) if text in (None, question.text)]
    return (asked[-1], of(index, asked[-1])) if asked else None
