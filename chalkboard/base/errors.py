"""Expected failures. Each names its cause and the next step, and no door shows one as a traceback."""

from enum import IntEnum
from typing import Any, Self

from chalkboard.base.hints import Hint, Wording


class Ending(IntEnum):
    """How an action ended, numbered as a command's exit status."""

    DONE = 0
    REFUSED = 1
    TRY_LATER = 75


class ChalkboardError(Exception):
    """`cause` says what is wrong and `hint` what to do next; `code` and `details` are for programs."""

    code = "error"
    ending = Ending.REFUSED

    def __init__(
        self, cause: str, hint: Hint | str = "", *, code: str | None = None, details: dict[str, Any] | None = None
    ) -> None:
        self.cause = cause
        self.advice = Hint() + hint  # `hint` as data
        self.details = details or {}
        self.code = code or self.code
        self.worded(str)

    def worded(self, say: Wording) -> Self:
        """Put the hint in one door's terms."""
        self.hint = say(self.advice)
        self.args = (f"{self.cause} {self.hint}".strip().replace(" \n", "\n"),)
        return self

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "cause": self.cause, "hint": self.hint, **self.details}


class Refused(ChalkboardError):
    """Nothing was done, and the same request would be refused again."""

    code = "refused"


class BadUsage(Refused):
    """The arguments do not go together."""

    code = "bad_arguments"


class TryLater(ChalkboardError):
    """The request was sound, but the hub or this machine could not serve it now."""

    code = "try_later"
    ending = Ending.TRY_LATER


def missing_extra(feature: str, extra: str) -> Refused:
    return Refused(
        f"{feature} needs the '{extra}' extra, which is not installed.",
        f"Install Chalkboard again as aim-chalkboard[{extra}], or with [all] for every extra, as its README shows.",
        code="missing_extra",
    )
