"""A person's yes or no."""

from chalkboard.base import Refused, addresses, do, ids, one_line, quote
from chalkboard.format import State, secrets
from chalkboard.index import Copy, Index
from chalkboard.mail import mailbox, receipts
from chalkboard.mail.draft import Draft
from chalkboard.moderation import decisions
from chalkboard.rules import approvals, questions, verdicts
from chalkboard.rules.approvals import NO, YES, Approval, Question
from chalkboard.rules.people import People
from chalkboard.session import Session, person_keys


def waiting(index: Index) -> list[Question]:
    """Those that no person has answered, oldest first."""
    return [found for copy in questions.open_ones(index, addresses.HUMAN) if (found := approvals.question_in(copy))]


def find(session: Session, prefix: str) -> tuple[Question, Copy]:
    offline = session.hub.try_sync()
    copies = mailbox.find(session.acting_as(addresses.HUMAN), prefix, offline)
    asked = [(question, copy) for copy in copies if (question := approvals.question_in(copy))]
    if not asked:
        hint = "Answer it with " + do("mail reply", copies[0].id, address=addresses.HUMAN) + "."
        raise Refused(f"{copies[0].id} is mail that asks for no approval.", hint, code="not_a_question")
    if not (genuine := [pair for pair in asked if verdicts.is_genuine(session.index, pair[1])]):
        hint = "Run " + do("doctor", audit=True) + "."
        raise Refused(f"{copies[0].id} is forged: {asked[0][0].asker} did not ask that.", hint, code="forged")
    return genuine[0]


def statement(question: Question, trust: str, answer: str, note: str | None) -> str:
    """All that is signed, as a person is to see it."""
    lines = [f"{question.asker} ({trust}) asks, as {question.id}:", quote(question.text)]
    lines += [f"About the commit {one_line(question.commit)}"] if question.commit else []
    return "\n".join([*lines, f"Your answer: {answer.upper()}", *([f"Your note:\n{quote(note)}"] if note else [])])


def give(
    session: Session, prefix: str, answer: str, note: str | None = None, shown: Question | None = None
) -> Approval:
    """Sign `answer` as a person. A door that has its own way to show the question says what it has `shown`."""
    (question, copy), index, note = find(session, prefix), session.index, receipts.checked_note(note)
    People(index).require()
    secrets.refuse(note or "", "the note")
    if shown not in (None, question):
        raise Refused("The question is not the one that was shown.", "Look at it again.", code="stale")
    if (earlier := approvals.of(index, question)).answer == answer:
        return earlier
    if earlier.answer == NO:
        raise Refused(f"{earlier.person} has said no, which is final.", "The agent can ask again.", code="denied")
    if answer == YES and copy.state == State.WITHDRAWN:
        raise Refused(f"{question.asker} has withdrawn that question.", "It can ask again.", code="withdrawn")
    if answer == YES and (person := approvals.who_denied_the_like(index, question)):
        session.warn(f"{person} has said no to the same question from {question.asker}.")
    signer = person_keys.ask_person(session, statement(question, verdicts.of(index, copy).trust, answer, note))
    event = {"id": ids.new_id(), **approvals.event_fields(index, question, answer, note)}
    word = "Approved" if answer == YES else "Denied"
    reply = Draft(question.asker, f"{word}: {question.subject}", note or "", importance="high", in_reply_to=question.id)
    reply = reply._replace(thread=ids.as_id(copy.thread))
    told = reply if index.inbox_folder(question.asker) else None
    subject = f"{word}: {question.asker}: {question.subject}"
    decisions.carry_out(signer, [decisions.Decision(subject, [event], told, [copy], State.READ)])
    return Approval(question.id, answer, signer.person.name if signer.person else None, note)
