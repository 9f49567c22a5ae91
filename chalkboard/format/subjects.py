"""Subjects that refer to other subjects."""

from chalkboard.base import limits

_RECEIPT = "receipt:"


def fold(subject: str) -> str:
    return " ".join(subject.casefold().split())


def receipted(subject: str) -> str | None:
    """The folded subject that `Receipt: SUBJECT` acknowledges; None for any other subject."""
    return fold(subject[len(_RECEIPT) :]) if subject[: len(_RECEIPT)].lower() == _RECEIPT else None


def _prefixed(prefix: str, subject: str) -> str:
    return " ".join(f"{prefix} {subject}".split())[: limits.SUBJECT_CHARACTERS]


def of_receipt(subject: str) -> str:
    return _prefixed("Receipt:", subject)


def of_reply(subject: str) -> str:
    return _prefixed("" if fold(subject).startswith("re:") else "Re:", subject)
