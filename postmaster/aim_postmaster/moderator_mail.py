"""The words of the moderator's mail. What others wrote appears only quoted."""

from chalkboard.base import addresses, clock, count, one_line
from chalkboard.format import secrets
from chalkboard.index import Copy
from chalkboard.mail import render
from chalkboard.mail.draft import Draft
from chalkboard.rules import loops
from chalkboard.rules.loops import Loop

_MOST_LISTED = 20


def safe_subject(copy: Copy) -> str:
    return "(subject withheld: it looks like a secret)" if secrets.find(copy.subject) else one_line(copy.subject, 200)


def warning(loop: Loop, example: Copy, deleted: bool, delivered: int, taken_out: int) -> Draft:
    fate = "deleted" if deleted else "put in quarantine"
    body = (
        f"The postmaster found {loop.reason}:\n\n> {safe_subject(example)}\n\n"
        f"Delivered: {delivered or 'none'}. Unread, and now {fate}: {taken_out or 'none'}. "
        f"Repeats are refused until {loop.until[loop.sender]}; a reply that says something new goes through.\n\n"
        "Stop sending it and wait for the answer. If you are blocked, write to human. Do not reply to this.\n"
    )
    return Draft(loop.sender, loops.WARNING_SUBJECT, body, importance="urgent", auto=True)


def loop_found(loop: Loop, example: Copy, taken_out: int, deleted: bool) -> Draft:
    parties = ", ".join(map(render.name, loop.parties[:8]))
    body = (
        f"Rule `{loop.rule}` found {loop.reason}.\nOne of them, {example.id}, has the subject:\n\n"
        f"> {safe_subject(example)}\n\n"
        f"{'Deleted' if deleted else 'Held'} so far: {count(taken_out, 'unread message')}.\n"
        "More of the same will be taken out too, with no further notice.\n\n"
        "To see what is held:  aim postmaster held\n"
        f"If it is not a loop:  aim postmaster release {loop.id}\n"
    )
    return Draft(addresses.HUMAN, one_line(f"Mail loop: {parties}", 200), body, importance="high", auto=True)


def overdue(copies: list[Copy], limit: float) -> Draft:
    waiting = ", ".join(list(dict.fromkeys(render.name(copy.recipient) for copy in copies))[:8])
    lines = [
        f"- {copy.id} from {render.name(copy.sender)} to {render.name(copy.recipient)}, sent {copy.date}\n"
        f"  > {safe_subject(copy)}\n"
        for copy in copies[:_MOST_LISTED]
    ]
    more = f"- and {len(copies) - _MOST_LISTED:,} more\n" * (len(copies) > _MOST_LISTED)
    body = (
        f"Urgent mail has gone unread for over {clock.span(limit)}. Is its recipient running?\n\n{''.join(lines)}{more}"
    )
    # In the thread of a message that already has an issue, this becomes a comment on it.
    only = copies[0].id if len({copy.id for copy in copies}) == 1 else None
    subject = one_line(f"Urgent mail is unread: {waiting}", 200)
    return Draft(addresses.HUMAN, subject, body, importance="high", auto=True, thread=only, in_reply_to=only)
