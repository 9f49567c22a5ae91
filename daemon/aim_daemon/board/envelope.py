"""Whom a form would write to, said before it is sent."""

from collections.abc import Mapping

from aim_daemon.board.site import Visit
from chalkboard.base import ChalkboardError, addresses, first_few
from chalkboard.mail import threads
from chalkboard.rules import directory

_MOST_NAMED = 12


def describe(visit: Visit, typed: Mapping[str, str]) -> str:
    """For the fields of a new message, or with `id` those of a reply. It goes by the last sync."""
    session, index, sender = visit.session, visit.session.index, visit.sender
    try:
        names = addresses.parse_all([typed.get("to", ""), typed.get("cc", "")])
        if parent := typed.get("id"):
            names = threads.reply_recipients(session, parent, names, everyone=bool(typed.get("everyone")))
        inboxes: list[str] = []
        for name in names:
            members = directory.expand(index, session.address, name)
            inboxes += [directory.resolve(index, name)] if members is None else members
    except ChalkboardError as error:
        return f"From {sender}. {error.cause}"
    return f"From {sender} to {first_few([*dict.fromkeys(inboxes)], _MOST_NAMED) or 'nobody yet'}"
