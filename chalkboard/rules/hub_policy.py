"""Reading the hub's policy."""

import re

from chalkboard.base import Refused, addresses, mention, one_line
from chalkboard.format import Fields, documents, layout
from chalkboard.index import Document, Index

_UPGRADE = f"Please upgrade Chalkboard. If this is a slip, correct {layout.POLICY} on the hub with plain Git."


def slip_in(policy: Document) -> str | None:
    """What is wrong with a version of the file. A line indented by mistake becomes part of the value above it."""
    if policy.problem:
        return policy.problem
    fields = policy.fields
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", str(fields.get("format", layout.FORMAT))):
        return "has a `format` that is not a number"
    if not all(re.fullmatch(r"\S+", need) for need in documents.strings(fields.get("requires"))):
        return "has a `requires` that is not a list of names"
    return None


def file_in_force(index: Index) -> Document | None:
    return index.document(layout.POLICY) or index.document(layout.EARLY_POLICY)


def current(index: Index) -> Fields:
    """The policy in force. A slip in the file leaves the version before it in force, and `doctor` reports it."""
    document = file_in_force(index)
    if document and slip_in(document):
        document = next((old for old in reversed(index.versions(document.path)) if not slip_in(old)), None)
    return document.fields if document else {}


def section(index: Index, name: str) -> Fields:
    return documents.mapping(current(index), name)


def is_first_generation(index: Index) -> bool:
    return not index.blob_at(layout.POLICY) and not needs_setting_up(index)


def on_old_clients(index: Index) -> list[str]:
    """The teams that have never used Chalkboard here, or have sent or archived mail without it since."""
    from chalkboard.index import commit_log

    names = commit_log.on_old_clients(index)
    return [name for name in names if addresses.is_address(name) and name not in addresses.RESERVED]


def needs_setting_up(index: Index) -> bool:
    return not index.blob_at(layout.POLICY) and not index.inboxes()


def _newer_format(policy: Fields) -> Refused | None:
    number = str(policy.get("format", layout.FORMAT))
    if float(number) <= layout.FORMAT:
        return None
    return Refused(
        f"This hub has format {one_line(number, 20)}, and this version knows only format {layout.FORMAT}.",
        _UPGRADE,
        code="upgrade",
    )


def require_known_format(index: Index) -> None:
    if refusal := _newer_format(current(index)):
        raise refusal


def why_read_only(index: Index) -> Refused | None:
    policy = current(index)
    if lacking := layout.lacking(policy):
        return Refused(
            f"This hub requires {mention(lacking)}, which this version lacks, so it can only read.",
            _UPGRADE,
            code="upgrade",
        )
    return _newer_format(policy)
