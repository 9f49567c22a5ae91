"""Mail that awaits an answer: who is to give it, and what counts as one."""

from collections.abc import Sequence

from chalkboard.base import clock
from chalkboard.index import Copy, Index, work
from chalkboard.rules import directory, mail_state, verdicts

_ACCEPTANCES = 500  # of an address's latest messages each way


def asker(index: Index, copy: Copy) -> str:
    return work.heir(index, copy.id, copy.sender or "")


def answerer(index: Index, copy: Copy) -> str:
    return work.heir(index, copy.id, copy.recipient)


def answers(index: Index, copies: Sequence[Copy]) -> list[Copy]:
    """The replies to one message by those whom it asked, or who took over from them. Nobody else's ends a wait."""
    asked = {name for copy in copies for name in (copy.recipient, answerer(index, copy))}
    replies = mail_state.replies(index, copies[0].id) if copies else []
    return [reply for reply in replies if directory.canonical(index, reply.sender or "") in asked]


def is_open(index: Index, copy: Copy) -> bool:
    """A receipt is answer enough, unless the asker is waiting."""
    waited_on = copy.id in (wait.target for wait in work.waits(index, clock.stamp()))
    is_live = copy.is_delivered and mail_state.is_current(index, copy) and (copy.owed or waited_on)
    return bool(is_live) and not answers(index, [copy]) and verdicts.is_genuine(index, copy)


def open_ones(index: Index, address: str) -> list[Copy]:
    """Those that `address` is to answer, and those whose answer it awaits."""
    waited_on = [copy for wait in work.waits(index, clock.stamp()) for copy in index.copies.with_id(wait.target)]
    found = [*index.copies.unsettled_by(address), *index.copies.unsettled_for(address), *waited_on]
    distinct = {copy.n: copy for copy in [*found, *work.inherited(index, address)]}
    mine = (copy for _, copy in sorted(distinct.items()) if address in (asker(index, copy), answerer(index, copy)))
    return [copy for copy in mine if is_open(index, copy)]


def accepted(index: Index, address: str) -> list[Copy]:
    """Requests by mail, to or from `address`, whose recipient has taken the work on and not yet reported on it."""
    found = {
        request.n: request
        for reply in work.acceptances(index, address, _ACCEPTANCES)
        for request in index.copies.with_id(reply.in_reply_to, reply.sender or "")
        if request.is_delivered and mail_state.is_current(index, request) and verdicts.is_genuine(index, reply)
    }
    return list(found.values())
