from pathlib import Path
from typing import Annotated, NamedTuple

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base import ChalkboardError, Refused, TryLater, count, do, first_few, one_line
from chalkboard.git import changed_paths, pushing
from chalkboard.git.checkout import Checkout
from chalkboard.git.location import redact
from chalkboard.git.pushing import PushableRepository
from chalkboard.mail import mailbox
from chalkboard.reservations import guard
from chalkboard.reservations.guard import GuardMode, GuardOutcome
from chalkboard.rules.leases import spell
from chalkboard.session import Session

_UNFINISHED = {"rebase-merge": "rebase", "rebase-apply": "rebase", "BISECT_LOG": "bisect"}


class Pushed(NamedTuple):
    remote: str
    branch: str
    commit: str
    committed: bool  # False when there was nothing new to commit
    untracked: list[str]


class PushWork(Action[Pushed], command="push", sandboxed=Sandboxed.RUNS):
    """Commit your changes to tracked files, push the current branch, and report new mail.

    Files that someone else has reserved stop it. It never pushes the default branch and never forces; if it fails, run
    it again.
    """

    message: Annotated[str, argument()]
    branch: Annotated[str | None, Input("Put the work on a new branch of this name.", "NAME")] = None

    def run(self, session: Session) -> Answer[Pushed]:
        landed = land(session, self.message, self.branch)
        unread, mail = _mail(session) if session.workspace.location and session.workspace.address else (None, "")
        done = "Committed and pushed" if landed.committed else "Nothing new to commit. Pushed"
        lines = [f"{done} {landed.commit[:10]} to {landed.remote}/{landed.branch}."]
        if landed.untracked:
            lines.append(f"Left out, as untracked: {first_few([*map(spell, landed.untracked)], 10, ' ')}")
        return Answer(landed, landed._asdict() | {"unread": unread}, "\n".join(filter(None, [*lines, mail])))


def _mail(session: Session) -> tuple[int | None, str]:
    """How much is unread, if that can be known, and a line that says so. The work has landed, so nothing here fails."""
    try:
        if offline := session.look(guard.FRESH_SECONDS).offline:
            raise offline
        unread = mailbox.unread_count(session)
    except (ChalkboardError, OSError) as error:
        return None, f"Could not look for mail. {error}"
    return unread, session.say(
        f"{count(unread, 'unread message')}: " + do("mail check") if unread else "No unread mail."
    )


def _remote(repository: PushableRepository, branch: str, current: str) -> str:
    try:
        return repository.remote_for(branch)
    except Refused:
        # With no origin, work goes where the current branch came from, which may be a bare URL.
        if (upstream := repository.ask("config", f"branch.{current}.remote")) in ("", "."):
            raise
        return upstream


def _choose_branch(repository: PushableRepository, git_dir: Path, wanted: str | None) -> tuple[str, str]:
    """The remote and branch to push, having switched to the branch if it is new."""
    for marker, operation in _UNFINISHED.items():
        if (git_dir / marker).exists():
            raise Refused(f"A {operation} is in progress.", "Finish it first; `git status` says how.")
    if repository.run("ls-files", "--unmerged"):
        raise Refused("Some files have unresolved conflicts.", "Resolve them and `git add` them, then push again.")
    current = repository.ask("symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")
    branch = wanted or current
    offer = "Put the work on a new branch: " + do("push", "MESSAGE", branch="NAME")
    if not branch:
        raise Refused("HEAD is detached, so there is no branch to push.", offer, code="detached_head")
    if repository.ask("check-ref-format", "--branch", branch) != branch:
        raise Refused(f"'{one_line(branch, 80)}' is not a valid branch name.", "Choose one like fix-login.")
    remote = _remote(repository, branch, current)
    if branch in repository.default_branches(remote):
        raise Refused(f"{branch} is the default branch of {redact(remote)}.", offer, code="default_branch")
    if branch != current:
        repository.run("switch", "--no-track", "--create", branch, hint="Choose another name, or switch to it first.")
    return remote, branch


def _pass_guard(session: Session, checkout: Checkout, remote: str) -> None:
    """Check what is staged and what is yet to be pushed, whether or not the hooks are installed."""
    git_settings = checkout.settings()
    mode = guard.mode_of(git_settings, checkout.environment)
    if mode == GuardMode.OFF:
        return

    def changed() -> list[changed_paths.Alteration]:
        return changed_paths.staged(checkout) + changed_paths.pushed(checkout, [("HEAD", "")])

    verdict = guard.check(session, changed, git_settings, remote=remote)
    if verdict.blocks(mode):
        failure = Refused if verdict.conflicts else TryLater
        hint = f"\n{verdict.consequence(mode)} Nothing was committed or pushed."
        raise failure(verdict.describe(session.say), hint, code=verdict.outcome, details=verdict.as_json())
    if verdict.outcome != GuardOutcome.CLEAR:
        session.remark(f"guard: {verdict.describe(session.say)}\n{verdict.consequence(mode)}")


def land(session: Session, message: str, branch: str | None) -> Pushed:
    """Stage tracked changes, commit them through the guard and push. Running it again finishes a failed run."""
    if not message.strip():
        raise Refused("The commit message is empty.", "Say what changed and why.")
    checkout = session.workspace.require_checkout()
    # The installed hooks must judge as we did, and they cannot see how we were started.
    repository = PushableRepository(checkout._replace(environment=session.workspace.for_children()))
    remote, branch = _choose_branch(repository, checkout.git_dir, branch)
    repository.run("add", "--update")
    others = repository.run("ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
    _pass_guard(session, checkout, remote)
    merging = (checkout.git_dir / "MERGE_HEAD").exists()
    if committed := merging or bool(changed_paths.staged(checkout)):
        hint = "Your changes are staged. Push again once that is put right."
        repository.run("commit", "--cleanup=whitespace", f"--message={message}", hint=hint)
    if not (commit := repository.ask("rev-parse", "--verify", "HEAD")):
        raise Refused("There is nothing to push: no file is tracked yet.", "Run `git add FILE`, then push again.")
    pushing.push(repository, remote, branch)
    return Pushed(redact(remote), branch, commit, committed, [name for name in others.split("\0") if name])
