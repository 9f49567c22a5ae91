"""Subjects that refer to other subjects."""

import re
import unicodedata
from functools import lru_cache

from chalkboard.base import limits

_RECEIPT = "receipt:"
_REPLY_MARKS = r"^(?:re ?(?:[\[(]\d+[\])] ?)?: ?)+"
TAGS = ("[URGENT]", "[TICKET]", "[ISSUE]")  # they ask for an issue on the tracker


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(4096)  # every send folds the sender's recent subjects
def topic(subject: str) -> str:
    """A subject with case, spacing and `Re:` chains folded."""
    return re.sub(_REPLY_MARKS, "", folded) if (folded := fold(subject)).startswith("re") else folded


def is_tagged(subject: str) -> bool:
    return subject.lstrip().upper().startswith(TAGS)


def is_urgent(subject: str) -> bool:
    return subject.lstrip()[:8].upper() == "[URGENT]"


def is_receipt(subject: str) -> bool:
    return subject[: len(_RECEIPT)].lower() == _RECEIPT


def receipted(subject: str) -> str | None:
    """The folded subject that `Receipt: SUBJECT` acknowledges; None for any other subject."""
    return fold(subject[len(_RECEIPT) :]) if is_receipt(subject) else None


def _prefixed(prefix: str, subject: str) -> str:
    return " ".join(f"{prefix} {subject}".split())[: limits.SUBJECT_CHARACTERS]


def of_receipt(subject: str) -> str:
    return _prefixed("Receipt:", subject)


def of_reply(subject: str) -> str:
    return _prefixed("" if fold(subject).startswith("re:") else "Re:", subject)
