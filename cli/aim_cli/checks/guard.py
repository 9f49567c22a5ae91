from collections.abc import Iterator

from chalkboard.base import hints
from chalkboard.base.text import count, one_line
from chalkboard.diagnostics.doctor import Finding, Health
from chalkboard.reservations import git_hooks
from chalkboard.rules import leases
from chalkboard.session import Session


def findings(session: Session) -> Iterator[Finding]:
    checkout = session.workspace.checkout
    if checkout and (checkout.common_dir / git_hooks.RUNNER).exists():
        if git_hooks.is_installed(checkout.root):
            yield Finding("guard", Health.OK, "The pre-commit and pre-push hooks call it.")
        else:
            detail = "It was installed, but this checkout's hooks no longer reach it."
            yield Finding("guard", Health.WARNING, detail, f"Run `{hints.command('guard install')}`.")
    if broken := leases.unreadable(session.index):
        detail = f"{count(len(broken), 'lease file')} cannot be read, such as {one_line(broken[0], 200)}."
        yield Finding(
            "leases", Health.WARNING, detail, "A lease needs pattern, holder and expires. Correct or delete it."
        )
