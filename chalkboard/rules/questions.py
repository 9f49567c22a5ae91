"""Mail that awaits an answer: who is to give it, and what counts as one."""

import time
from collections.abc import Sequence

from chalkboard.base import addresses, clock
from chalkboard.format import EventKind, documents
from chalkboard.index import Copy, Event, Index, work
from chalkboard.rules import directory, mail_state, verdicts

_ACCEPTED_SECONDS = 14 * 86400  # a promise that nobody has mentioned for so long is forgotten
_ACCEPTANCES = 500  # of an address's latest messages each way
_TO_HUMAN = 300  # of the latest messages to `human`, searched for those that someone settled who is no person


def asker(index: Index, copy: Copy) -> str:
    return work.heir(index, copy.id, copy.sender or "")


def answerer(index: Index, copy: Copy) -> str:
    """Nobody takes over from a person."""
    return copy.recipient if copy.recipient == addresses.HUMAN else work.heir(index, copy.id, copy.recipient)


def _has_person(index: Index, seq: int | None = None) -> bool:
    from chalkboard.rules.people import People

    return People(index).exist(seq)


def speaks_for_human(index: Index, answer: Copy | Event) -> bool:
    """Until a hub has a person, anything from `human` has to do."""
    author = answer.actor if isinstance(answer, Event) else answer.sender
    return author == addresses.HUMAN and bool(verdicts.person_of(index, answer) or not _has_person(index, answer.seq))


def _is_put_to_a_person(index: Index, copy: Copy) -> bool:
    is_named = copy.recipient == addresses.HUMAN and addresses.HUMAN in documents.strings(copy.fields.get("to"))
    return is_named and verdicts.is_genuine(index, copy) and _has_person(index)


def answers(index: Index, copies: Sequence[Copy]) -> list[Copy]:
    """The replies to one message by those whom it asked, or who took over from them. Nobody else's ends a wait."""
    asked = {name for copy in copies for name in (copy.recipient, answerer(index, copy))}
    replies = mail_state.replies(index, copies[0].id) if copies else []
    agents = set() if any(_is_put_to_a_person(index, copy) for copy in copies) else asked - {addresses.HUMAN}
    return [
        reply
        for reply in replies
        if directory.canonical(index, reply.sender or "") in agents
        or (addresses.HUMAN in asked and speaks_for_human(index, reply))
    ]


def takes_work_on(reply: Copy) -> bool:
    return "accepts" in reply.fields


def _lacks_receipt(index: Index, copy: Copy) -> bool:
    if copy.owed or copy.recipient != addresses.HUMAN or not (copy.ack and copy.settled_by):
        return bool(copy.owed)
    settling: list[Copy | Event] = [*index.copies.with_id(copy.settled_by)[:1]]
    settling += index.events.about(copy.id, EventKind.RECEIPT)
    return not any(speaks_for_human(index, answer) for answer in settling)


def _is_unanswered(index: Index, copy: Copy) -> bool:
    if copy.recipient == addresses.HUMAN and "asks" in copy.fields:
        from chalkboard.rules import approvals

        if question := approvals.question_in(copy):
            return not approvals.of(index, question).answer
    waited_on = copy.id in (wait.target for wait in work.waits(index, clock.stamp()))
    return (waited_on or _lacks_receipt(index, copy)) and not answers(index, [copy])


def is_open(index: Index, copy: Copy) -> bool:
    """A receipt is answer enough, unless the asker is waiting or wants a yes or no."""
    is_live = copy.is_delivered and mail_state.is_current(index, copy)
    return is_live and _is_unanswered(index, copy) and verdicts.is_genuine(index, copy)


def open_ones(index: Index, address: str) -> list[Copy]:
    """Those that `address` is to answer, and those whose answer it awaits."""
    waited_on = [copy for wait in work.waits(index, clock.stamp()) for copy in index.copies.with_id(wait.target)]
    found = [*index.copies.unsettled_by(address), *index.copies.unsettled_for(address), *waited_on]
    if address == addresses.HUMAN and _has_person(index):
        found += [copy for copy in index.copies.received(address, _TO_HUMAN) if copy.ack]
    distinct = {copy.n: copy for copy in [*found, *work.inherited(index, address)]}
    mine = (copy for _, copy in sorted(distinct.items()) if address in (asker(index, copy), answerer(index, copy)))
    return [copy for copy in mine if is_open(index, copy)]


def accepted(index: Index, address: str) -> list[Copy]:
    """Requests by mail, to or from `address`, whose recipient has taken the work on and not yet reported on it."""
    found, recently = {}, clock.stamp(time.time() - _ACCEPTED_SECONDS)
    for reply in work.acceptances(index, address, _ACCEPTANCES):
        asked = (copy for copy in index.copies.in_thread(reply.thread, 100) if copy.ack and copy.n < reply.n)
        mine = [copy for copy in asked if reply.sender in (copy.recipient, answerer(index, copy))]
        request = next((copy for copy in mine if copy.id == reply.in_reply_to), None) or next(iter(mine), None)
        is_live = request and request.is_delivered and mail_state.is_current(index, request) and reply.date > recently
        if request and is_live and verdicts.is_genuine(index, reply) and not _is_settled_by_heir(index, request):
            found[request.n] = request
    return list(found.values())


def _is_settled_by_heir(index: Index, request: Copy) -> bool:
    heir = answerer(index, request)
    replies = mail_state.replies(index, request.id, heir) if heir != request.recipient else []
    return any(not takes_work_on(reply) for reply in replies[-1:])
