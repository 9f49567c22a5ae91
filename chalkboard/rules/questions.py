"""Mail that awaits an answer: who is to give it, and what counts as one."""

import time
from collections.abc import Sequence

from chalkboard.base import clock
from chalkboard.index import Copy, Index, work
from chalkboard.rules import directory, mail_state, verdicts

_ACCEPTED_SECONDS = 14 * 86400  # a promise that nobody has mentioned for so long is forgotten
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


def takes_work_on(reply: Copy) -> bool:
    return "accepts" in reply.fields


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
