"""A message before it is accepted, and the checks that need no hub."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from chalkboard.base import Refused, addresses, ids, limits, text, tip
from chalkboard.format import subjects
from chalkboard.format.message import IMPORTANCE

Importance = Literal["low", "normal", "high", "urgent"]
BODY_FILE_BYTES = 2 * limits.BODY_BYTES + 4  # as UTF-16, a body within the limit takes up to twice the room
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\"}
_ATTACH = tip("attach", ", or send it with {}") + "."


class Draft(NamedTuple):
    """Give everything after `body` by keyword. Recipients are a list of names, or one string with commas."""

    to: str | Sequence[str]
    subject: str
    body: str = ""
    cc: str | Sequence[str] = ()
    bcc: str | Sequence[str] = ()
    importance: str = "normal"
    ack: bool | None = None  # None asks for a receipt unless this is a reply, a receipt or automatic
    quiet: bool = False
    auto: bool = False
    thread: str | None = None
    in_reply_to: str | None = None
    supersedes: str | None = None
    expires: str | None = None  # a duration such as 2h, or a date
    attachments: Sequence[Path] = ()
    idempotency_key: str | None = None
    create: bool = False  # open an inbox for each recipient that has none
    seal: bool = False
    allow_secret: bool = False


def _too_large() -> Refused:
    return Refused("The body is over the limit of 1 MiB.", "Shorten it" + _ATTACH, code="too_large")


def read_body(file: BinaryIO, name: str) -> str:
    content = file.read(BODY_FILE_BYTES + 1)
    if len(content) > BODY_FILE_BYTES:
        raise _too_large()
    try:
        return text.decode(content)
    except UnicodeError:
        raise Refused(f"{name} is not UTF-8 or UTF-16 text.", "Save it as UTF-8" + _ATTACH) from None


def interpret_escapes(body: str) -> str:
    return re.sub(r"\\([nt\\])", lambda found: _ESCAPES[found[1]], body)


def has_unread_escapes(body: str) -> bool:
    return "\\n\\n" in body and "\n" not in body.rstrip()


def _names(given: str | Sequence[str]) -> list[str]:
    require_few(len(addresses.split(given)))
    return addresses.parse_all(given)


def require_few(recipients: int) -> None:
    if recipients > limits.RECIPIENTS:
        raise Refused("There are over 1,000 recipients, which is the limit.", "Split the list.", code="too_large")


def checked(draft: Draft) -> Draft:
    """`draft` with its names folded into lists. Raises Refused."""
    subject, body = draft.subject, draft.body
    if not subject.strip():
        raise Refused("The subject is empty.", "Say in one line what the recipient should do.")
    if len(subject) > limits.SUBJECT_CHARACTERS or subject.splitlines() != [subject]:
        raise Refused("A subject is one line of at most 500 characters.", "Put the rest in the body.", code="too_large")
    for name, value in (("subject", subject), ("body", body), ("idempotency key", draft.idempotency_key or "")):
        if "\0" in value or (not value.isascii() and re.search("[\ud800-\udfff]", value)):
            raise Refused(f"The {name} holds bytes that are not text.", "Use UTF-8" + _ATTACH)
    if len(body.encode()) > limits.BODY_BYTES:
        raise _too_large()
    if draft.importance not in IMPORTANCE:
        raise Refused(f"{draft.importance!r} is not an importance.", f"Use one of: {', '.join(IMPORTANCE)}.")
    importance = "urgent" if subjects.is_urgent(subject) else draft.importance
    if draft.quiet and importance in ("high", "urgent"):
        raise Refused(f"Quiet mail wakes nobody, so it cannot be {importance}.", "Leave out one of the two.")
    if draft.idempotency_key is not None and not 0 < len(draft.idempotency_key.strip()) <= 500:
        raise Refused("An idempotency key has 1 to 500 characters.", "Is a variable unset?")
    for name, given in (("thread", draft.thread), ("reply", draft.in_reply_to), ("superseded", draft.supersedes)):
        if given is not None and not ids.as_id(given):
            raise Refused(f"{given[:100]!r} cannot be a {name} id.", "Use 1 to 96 letters, digits and _ . : -")
    if len(draft.attachments) > limits.ATTACHMENTS:
        raise Refused(f"A message takes at most {limits.ATTACHMENTS} attachments.", "Put them in one archive.")
    to = _names(draft.to)
    if not to:
        raise Refused("There is no recipient.", "Name one or more, like backend,frontend.")
    return draft._replace(
        to=to,
        cc=_names(draft.cc),
        bcc=_names(draft.bcc),
        importance=importance,
        thread=ids.as_id(draft.thread),
        in_reply_to=ids.as_id(draft.in_reply_to),
        supersedes=ids.as_id(draft.supersedes),
    )
