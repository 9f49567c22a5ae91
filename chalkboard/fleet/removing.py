"""`fleet remove`: retiring agents, and deleting their worktrees and branches if no work goes with them."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Hint, Refused, count, do, one_line, theirs, tip
from chalkboard.fleet.enlisting import parse_names
from chalkboard.fleet.repository import FleetRepository, Worktree, branch_for
from chalkboard.roster import editing, sightings
from chalkboard.rules import directory
from chalkboard.session import Session
from chalkboard.session.workspace import Workspace

# For the files in a workspace that we have added to: what each holds without that, or None if it is all ours.
WithoutOurs = Callable[[Workspace], Mapping[Path, str | None]]

_COMMITS_SEARCHED, _PATHS_FOLLOWED = 200, 50


class Dismissed(NamedTuple):
    address: str
    folder: Path | None  # what was deleted
    branch: str | None
    commit: str | None  # where that branch was
    summary: str


def remove(session: Session, names: Sequence[str], without_ours: WithoutOurs, *, force: bool) -> list[Dismissed]:
    """Checks every name before it changes anything."""
    wanted, repository = parse_names(names), FleetRepository(session.workspace)
    session.hub.try_sync()
    with repository.locked():
        repository.clear_half_made()
        trees, branches = repository.worktrees(), repository.branches()
        owners = {tree: repository.own_identity(tree) for tree in trees}
        found = {address: _worktree_of(session, repository, address, owners, branches) for address in wanted}
        staying = [tree for tree in trees if tree not in found.values()]
        # A branch that is checked out elsewhere is someone else's now.
        tips = {name: tip for name, tip in branches.items() if name not in [tree.branch for tree in staying]}
        for address, tree in found.items():
            if tree:
                _require_removable(repository, tree, trees)
            if not force:
                _require_nothing_lost(repository, address, tree, tips.get(branch_for(address)), without_ours)
        return [_dismiss(session, repository, name, tree, tips.get(branch_for(name))) for name, tree in found.items()]


def _worktree_of(
    session: Session,
    repository: FleetRepository,
    address: str,
    owners: dict[Worktree, str | None],
    branches: dict[str, str],
) -> Worktree | None:
    """None if it is gone, as after a run that was cut short."""
    main, *linked = owners
    if address in (owners[main], session.address):
        cure = "Run this from another checkout. To give up only the address: " + do("retire")
        raise Refused(f"{address} is your own address, or the main checkout's.", cure, code="bad_address")
    branch, folder = branch_for(address), repository.folder_for(address, main)
    if tree := next((tree for tree in linked if owners[tree] == address), None):
        return tree
    named = [tree for tree in linked if tree.branch == branch or tree.folder == folder]
    was_ours = branch in branches or named or directory.retirement(session.index, address)
    if was_ours and directory.exists(session.index, address) and not any(tree.folder.exists() for tree in named):
        return next(iter(named), None)
    agents = ", ".join(sorted(filter(None, map(owners.get, linked))))
    advice = f"Its agents are {one_line(agents, 300)}." if agents else "It has none."
    raise Refused(f"No worktree of this repository acts as {address}.", advice, code="not_found")


def _require_removable(repository: FleetRepository, tree: Worktree, trees: list[Worktree]) -> None:
    if tree.folder == repository.checkout.root:
        raise Refused(f"You are in {tree.folder}.", "Run this from another checkout.", code="in_use")
    if tree.lock is not None and not repository.is_unfinished(tree):
        raise Refused(f"Git has {tree.folder} locked.", "Run `git worktree unlock` on it first.", code="in_use")
    for other in trees:
        if other != tree and other.folder.is_relative_to(tree.folder) and other.folder.exists():
            raise Refused(f"{tree.folder} holds the worktree {other.folder}.", "Remove that first.", code="in_use")


def _require_nothing_lost(
    repository: FleetRepository, address: str, tree: Worktree | None, branch_tip: str | None, without_ours: WithoutOurs
) -> None:
    def refusal(cause: str, advice: Hint | str, code: str) -> Refused:
        return Refused(
            cause, "Nothing was removed. " + advice + tip("force", ", or discard it with {}") + ".", code=code
        )

    if tree and tree.folder.exists():
        workspace = repository.workspace_in(tree.folder)
        if changed := _uncommitted(repository, tree, lambda: without_ours(workspace)):
            cause = f"{address} has uncommitted work in {tree.folder}: {one_line(', '.join(map(repr, changed)), 200)}."
            raise refusal(cause, "Commit and merge it", "uncommitted")
        if unsent := list(workspace.continuity.glob("outbox/*/*.md")):
            cause = f"{address} has {count(len(unsent), 'unsent message')} in {workspace.continuity / 'outbox'}."
            raise refusal(cause, "Send that with " + theirs("mail flush") + " there", "unsent")
        # A submodule's repository is kept in the worktree's Git folder, and may hold the only copy of a commit.
        only_here = shlex.join(["git", "rev-list", "-1", "HEAD", "--branches", "--not", "--remotes"])
        has_submodules = (tree.folder / ".gitmodules").exists()
        if has_submodules and repository.git(
            "submodule", "-q", "foreach", "--recursive", only_here, folder=tree.folder
        ):
            raise refusal(f"A submodule in {tree.folder} has work that is not pushed.", "Push it", "unmerged")
    heads = {branch_for(address): branch_tip} | ({tree.branch or "a detached HEAD": tree.head} if tree else {})
    for name, head in heads.items():
        if head and not any(_is_merged(repository, head, target) for target in _targets(repository)):
            raise refusal(f"{address} has unmerged work on {name}, at {head[:12]}.", "Merge it", "unmerged")


def _uncommitted(
    repository: FleetRepository, tree: Worktree, ours: Callable[[], Mapping[Path, str | None]]
) -> list[str]:
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
    entries = [entry for entry in repository.git("status", *options, folder=tree.folder).split("\0") if entry]
    rest = ours() if entries else {}

    def is_ours(state: str, name: str) -> bool:
        if (path := tree.folder / name) not in rest:
            return False
        if state == " M":
            committed = repository.git("show", f"HEAD:{name}", folder=tree.folder)
            return committed.strip().splitlines() == (rest[path] or "").strip().splitlines()
        return state == "??" and rest[path] is None

    return [entry[3:] for entry in entries if not is_ours(entry[:2], entry[3:])]


def _targets(repository: FleetRepository) -> list[str]:
    """Where finished work goes: this checkout's branch, the main one's, and what they follow."""
    names = ("HEAD", "main-worktree/HEAD", "@{upstream}", "refs/remotes/origin/HEAD")
    return list(dict.fromkeys(filter(None, map(repository.commit, names))))


def _is_merged(repository: FleetRepository, head: str, target: str) -> bool:
    """Also after a squash or a rebase: then there is a commit to which merging `head` adds nothing."""
    base = repository.attempt("merge-base", head, target)[1]
    if base in (head, ""):
        return base == head

    def holds(commit: str) -> bool:
        conflicts, merged, _ = repository.attempt("merge-tree", "--write-tree", commit, head)
        return not conflicts and merged == repository.git("rev-parse", f"{commit}^{{tree}}")

    if holds(target):
        return True
    # Those lines may have been changed again since.
    changed = repository.git("diff", "--name-only", "-z", base, head).split("\0")
    paths = [f":(top,literal){path}" for path in changed[:_PATHS_FOLLOWED] if path]
    since = repository.git("rev-list", f"--max-count={_COMMITS_SEARCHED}", f"{base}..{target}", "--", *paths)
    return any(map(holds, since.split()))


def _dismiss(
    session: Session, repository: FleetRepository, address: str, tree: Worktree | None, tip: str | None
) -> Dismissed:
    """The branch goes last, since it tells a second run that the address was this repository's."""
    if sightings.is_running(session, address):
        session.warn(f"{address} seems to be running still. End its program.")
    retired = editing.retire(session.acting_as(address)).describe()
    if tree:
        repository.git("worktree", "remove", "--force", "--force", tree.folder)
    branch = branch_for(address) if tip else None
    if branch:
        repository.git("branch", "--quiet", "-D", branch)
    return Dismissed(address, tree.folder if tree else None, branch, tip, retired)
