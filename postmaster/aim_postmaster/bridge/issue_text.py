"""Mail as the text of an issue or comment. A sender's words go only into code, where they mention and link nothing."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from chalkboard.base import count, inert, one_line
from chalkboard.format import secrets
from chalkboard.mail.present import Mail
from chalkboard.rules.approvals import Question

_MARKER = re.compile(r"<!-- chalkboard:([a-z0-9_.:-]+) -->")
# GitHub takes 65,536 characters in a body and 256 in a title.
_BODY, _TITLE = 60_000, 200
_MENTION = re.compile(r"@(?=\w)|#(?=\d)|!(?=\d)|\bGH-(?=\d)|/(?:issues|pulls?)/(?=\d)", re.IGNORECASE)


class Text(NamedTuple):
    title: str
    body: str


def marked_id(body: str) -> str | None:
    """The message that an issue or comment was made from. Mail cannot forge this, as it never starts a body."""
    found = _MARKER.match(body.lstrip())
    return found[1] if found else None


def _ticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    line = one_line(text)
    padding = " " * ("`" in line)
    return f"{_ticks(line, 1)}{padding}{line}{padding}{_ticks(line, 1)}"


def _names(names: Sequence[str]) -> str:
    return ", ".join(_code(name[:130]) for name in names[:20]) + f" and {len(names) - 20} more" * (len(names) > 20)


def _words(mail: Mail) -> str:
    if mail.sealed:
        return "The message is sealed, so its text is not shown."
    if secret := secrets.find(mail.body or ""):
        return f"The text is withheld, because line {secret.line} looks like {secret.kind}."
    return _fenced(mail.body or "")


def _fenced(words: str) -> str:
    # A longer run would need a fence that eats the room for the text.
    text = re.sub("`{200}", "\\g<0>\u2060", inert(words).strip("\n"))
    shown = text.encode()[:_BODY].decode(errors="ignore")
    fenced = f"{_ticks(shown, 3)}text\n{shown}\n{_ticks(shown, 3)}" if text.strip() else ""
    return fenced + "\n\nOnly the start is shown." * (shown != text)


def compose(mail: Mail, subject: str, link: str | None, *, bare: bool = False) -> Text:
    """`bare` leaves out what the sender wrote, for a tracker that has turned it down."""
    sender = _names([mail.sender]) if mail.sender else "an unknown sender"
    facts = [f"**From:** {sender} ({mail.trust})", f"**To:** {_names(mail.to)}"]
    facts += [f"**Cc:** {_names(mail.cc)}"] if mail.cc else []
    facts += [] if bare else [f"**Subject:** {_code(subject)}"]
    facts += [f"**Attached:** {count(len(mail.attachments), 'file')}"] if mail.attachments else []
    words = "The tracker did not accept the message's text." if bare else _words(mail)
    source = f"[The message on the hub]({link}), " if link else ""
    footer = f"Sent {mail.date}. {source}`aim mail read {mail.id}`"
    parts = (f"<!-- chalkboard:{mail.id} -->", "\n".join(f"- {fact}" for fact in facts), words, footer)
    title = f"Mail {mail.id}" if bare else _MENTION.sub("\\g<0>\u2060", subject.strip())
    return Text(one_line(title, _TITLE), "\n\n".join(filter(None, parts)))


def question_block(question: Question) -> str:
    """How the issue for a question begins: with all that an answer is bound to."""
    about = f"about the commit {_code(question.commit)}" if question.commit else "about no commit"
    heading = f"{_code(question.asker)} asks for approval, {about}:"
    return f"<!-- chalkboard:{question.id} -->\n\n{heading}\n\n{_fenced(question.text)}\n\nTo answer, comment"


def of_question(question: Question, mail: Mail, link: str | None) -> Text | None:
    """None if it must not be shown, and so cannot be answered here."""
    if secrets.find(question.text) or mail.trust == "forged":
        return None
    how = (
        f" with `yes` or `no` alone on the first line; after other mail here, `yes {question.id}`. That counts once you"
        f" have run `aim person bridge ACCOUNT`. At a terminal: `aim approve {question.id}`"
    )
    footer = f"Sent {mail.date}, {mail.trust}." + f" [The message on the hub]({link})" * bool(link)
    title = one_line(_MENTION.sub("\\g<0>\u2060", question.subject), _TITLE)
    return Text(title, f"{question_block(question)}{how}\n\n{footer}")
