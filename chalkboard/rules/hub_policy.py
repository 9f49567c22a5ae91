"""Reading the hub's policy."""

from chalkboard.base import Refused, one_line
from chalkboard.format import Fields, documents, layout
from chalkboard.index import Index


def current(index: Index) -> Fields:
    """The policy in force. A slip in the file leaves the version before it in force, and `doctor` reports it."""
    document = index.document(layout.POLICY)
    if document and document.problem:
        document = next((old for old in reversed(index.versions(layout.POLICY)) if not old.problem), None)
    return document.fields if document else {}


def section(index: Index, name: str) -> Fields:
    return documents.mapping(current(index), name)


def is_first_generation(index: Index) -> bool:
    return not index.blob_at(layout.POLICY) and not needs_setting_up(index)


def needs_setting_up(index: Index) -> bool:
    return not index.blob_at(layout.POLICY) and not index.inboxes()


def _newer_format(policy: Fields) -> Refused | None:
    number = str(policy.get("format", layout.FORMAT))
    if number in ("0", "1", "1.0"):
        return None
    return Refused(
        f"This hub has format {one_line(number, 20)}, and this version knows only format {layout.FORMAT}.",
        "Please upgrade Chalkboard.",
        code="upgrade",
    )


def require_known_format(index: Index) -> None:
    if refusal := _newer_format(current(index)):
        raise refusal


def why_read_only(index: Index) -> Refused | None:
    policy = current(index)
    if lacking := layout.lacking(policy):
        return Refused(
            f"This hub requires {one_line(lacking, 100)}, which this version lacks, so it can only read.",
            "Please upgrade Chalkboard.",
            code="upgrade",
        )
    return _newer_format(policy)
