"""What people call the fields of a header."""

import re
from collections.abc import Iterable

from chalkboard.format import documents
from chalkboard.format.documents import Fields

Pair = tuple[str, object]

_SYNONYMS = {
    "sender": "from", "recipient": "to", "recipients": "to", "sent": "date", "priority": "importance",
    "inreplyto": "in_reply_to",
}  # fmt: skip
KNOWN = frozenset(("from", "to", "cc", "date", "subject", "title", "re", "importance", "in_reply_to", "thread"))
# The first of these that is there stands in for a field that is not. They may mean something else, so they yield.
_STAND_INS = {
    "from": "from_agent from_team from_address from_name from_id sender_name sender_id sender_agent sent_by"
    " source_agent author written_by prepared_by posted_by submitted_by created_by by agent",
    "to": "to_agent to_team target_agent",
    "date": "sent_at sent_on date_sent date_time datetime timestamp created created_at created_on date_created written"
    " posted time ts updated updated_at last_updated",
    "subject": "title subj topic",
}
_FIELD_OF = {name: field for field, names in _STAND_INS.items() for name in names.split()}
_DATE = re.compile(r"[0-9]{4}|[0-9][-/.][0-9]{1,2}[-/.][0-9]")
_NO_NAME = re.compile(r"v?[0-9]+(?:[-:./][0-9]+)+|\S*/\S*\.\w+`?$|(?:\S+ ){6}|\S+ \S+ .*[a-z]{3}[.!?]$")


class AmbiguousHeader(ValueError):
    """The text completes the sentence "This file ..."."""


def key_of(label: str) -> str:
    key = re.sub(r"[ /-]", "_", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])| \(.*\)", " ", label[:60]).strip().lower())
    return _SYNONYMS.get(key, key)


def field_of(key: str) -> str | None:
    return _FIELD_OF.get(key) or (key if key in KNOWN else None)


def fits(key: str, value: object) -> bool:
    """Whether this gives a field, unlike `Time: 3 hours`, `From: 10:00` or `Author: has yet to be found.`"""
    typed, field = str(value)[:200], field_of(key)
    if field == "date":
        return bool(_DATE.search(typed))
    if field == "from":
        return not _NO_NAME.match(re.sub(r" ?\([^()]*\)| [-–—] .*", "", typed).strip("`* "))
    return bool(field)


def gathered(pairs: Iterable[Pair]) -> Fields:
    """Each key with its value. Raises AmbiguousHeader."""
    fields: Fields = {}
    for key, value in pairs:
        earlier = fields.get(key)
        if earlier and key in ("to", "cc"):
            value = [*documents.strings(earlier), *documents.strings(value)]
        elif earlier and key in ("from", "date", "subject") and str(earlier).lower() != str(value).lower():
            raise AmbiguousHeader(f"gives `{key}` twice")
        fields[key] = value
    return fields


def stand_ins(fields: Fields, *, for_sender: bool = True) -> dict[str, str]:
    """For each field that is missing, the key that stands in for it."""
    found = {}
    for field, names in _STAND_INS.items():
        given = (name for name in names.split() if fields.get(name) and fits(name, fields[name]))
        if not fields.get(field) and (for_sender or field != "from") and (name := next(given, None)):
            found[field] = name
    return found
