from collections.abc import Iterable

from chalkboard.diagnostics import audit
from chalkboard.diagnostics.doctor import Finding
from chalkboard.session import Session


def findings(session: Session) -> Iterable[Finding]:
    return audit.findings(session.hub)
