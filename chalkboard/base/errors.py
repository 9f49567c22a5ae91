"""Expected failures. Each names its cause and the next step, and no door shows one as a traceback."""

from typing import Any


class ChalkboardError(Exception):
    """`cause` says what is wrong and `hint` what to do next; `code` and `details` are for programs."""

    code = "error"

    def __init__(
        self, cause: str, hint: str = "", *, code: str | None = None, details: dict[str, Any] | None = None
    ) -> None:
        super().__init__(f"{cause} {hint}".strip().replace(" \n", "\n"))
        self.cause = cause
        self.hint = hint
        self.details = details or {}
        if code:
            self.code = code


class Refused(ChalkboardError):
    """Nothing was done, and the same request would be refused again."""

    code = "refused"


class TryLater(ChalkboardError):
    """The request was sound, but the hub or this machine could not serve it now."""

    code = "try_later"


def missing_extra(feature: str, extra: str) -> Refused:
    return Refused(
        f"{feature} needs the '{extra}' extra, which is not installed.",
        f'In a clone of Chalkboard, run: pipx install --force ".[{extra}]" (or ".[all]" for every extra).',
        code="missing_extra",
    )
