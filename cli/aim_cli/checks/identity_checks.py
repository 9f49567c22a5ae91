"""Whether each working agent has an address of its own."""

from collections.abc import Iterator

from chalkboard.base import one_line, theirs
from chalkboard.diagnostics.doctor import Finding, Health
from chalkboard.session import Session


def findings(session: Session) -> Iterator[Finding]:
    from chalkboard.fleet import sharing  # GitPython is slow to import

    for shared in sharing.shared_addresses(session) if session.workspace.address else ():
        folders = one_line(", ".join(map(str, shared.folders)), 500)
        if shared.in_use:
            detail = f"agents in {folders} share the address {shared.address}, and so each other's mail and leases"
            cure = "In all but one, run " + theirs("init", team="NAME") + " with a new name, and restart that agent."
            yield Finding("worktrees", Health.WARNING, detail, cure)
        else:
            yield Finding("worktrees", Health.OK, f"{folders} act as {shared.address}, which is fine for one agent")
