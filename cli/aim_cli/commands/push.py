import click

from aim_cli import opening, parsing
from chalkboard.base import hints
from chalkboard.base.errors import ChalkboardError
from chalkboard.base.text import count
from chalkboard.mail import mailbox, reading
from chalkboard.reservations import guard, landing
from chalkboard.rules.leases import spell
from chalkboard.session import Session
from chalkboard.session.workspace import Workspace

_UNTRACKED_LISTED = 10


def _mail(workspace: Workspace) -> tuple[int | None, str]:
    """How much is unread, if that can be known, and a line that says so. The work has landed, so nothing here fails."""
    if not (workspace.location and workspace.address):
        return None, ""
    try:
        session = Session(workspace)
        if offline := reading.look(session, guard.FRESH_SECONDS).offline:
            raise offline
        unread = mailbox.unread_count(session)
    except (ChalkboardError, OSError) as error:
        return None, f"Could not look for mail. {error}"
    return (
        unread,
        f"{count(unread, 'unread message')}: `{hints.command('mail check')}`" if unread else "No unread mail.",
    )


@click.command("push")
@click.argument("message")
@click.option("--branch", metavar="NAME", help="Put the work on a new branch of this name.")
@parsing.common_options
def command(message: str, branch: str | None) -> None:
    """Commit your changes to tracked files, push the current branch, and report new mail.

    Files that someone else has reserved stop it. It never pushes the default branch and never forces; if it fails, run
    it again.
    """
    workspace = opening.workspace()
    landed = landing.land(workspace, message, branch=branch, tell=parsing.remark)
    unread, mail = _mail(workspace)
    done = "Committed and pushed" if landed.committed else "Nothing new to commit. Pushed"
    lines = [f"{done} {landed.commit[:10]} to {landed.remote}/{landed.branch}."]
    if left := landed.untracked:
        more = f" and {len(left) - _UNTRACKED_LISTED:,} more" if len(left) > _UNTRACKED_LISTED else ""
        lines.append(f"Left out, as untracked: {' '.join(map(spell, left[:_UNTRACKED_LISTED]))}{more}")
    parsing.emit(landed._asdict() | {"unread": unread}, "\n".join(filter(None, [*lines, mail])))
