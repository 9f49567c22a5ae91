"""Work on reserved files that is committed on some branch, and that the next holder does not have yet.

Branches that this clone has are asked directly. For the rest, a release leaves an event that names its branch.
"""

import hashlib
import re
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from chalkboard.base import Refused, addresses, clock, first_few, inert
from chalkboard.format import EventKind, documents
from chalkboard.git import branch_work
from chalkboard.git.branch_work import BranchTip, VersionChange
from chalkboard.git.checkout import Checkout
from chalkboard.git.location import canonical
from chalkboard.reservations import projects, worktrees
from chalkboard.rules import leases
from chalkboard.rules.leases import Lease, spell
from chalkboard.session import Session, signing

_RECENT = 14 * 86400  # a branch that has rested for longer is taken to be abandoned
_BRANCHES_READ, _FILES_READ, _VERSIONS_TRIED = 30, 50, 20
_COMMIT = re.compile(r"[0-9a-f]{40,64}")


class LeftWork(NamedTuple):
    """What a release said."""

    actor: str
    projects: list[str]  # the keys of one project
    branch: str
    commit: str
    clone: str
    pushed: bool
    files: dict[str, list[str]]  # from each path to the signs by which its changes are known without the commit


def _covered(held: Sequence[Lease], paths: Iterable[str]) -> list[str]:
    return sorted(leases.covering(held, paths))[:_FILES_READ]


def _left(session: Session, keys: Sequence[str]) -> list[LeftWork]:
    """The last word on each branch."""
    found, since = {}, clock.stamp(time.time() - _RECENT)
    for event in session.index.events.latest(EventKind.BRANCH_WORK):
        branch, commit, clone = (documents.string(event.fields.get(key)) or "" for key in ("branch", "target", "clone"))
        if not set(keys) & set(its := documents.strings(event.fields.get("projects"))):
            continue
        if event.date >= since and branch and _COMMIT.fullmatch(commit) and addresses.is_address(event.actor):
            files = {path: documents.strings(signs) for path, signs in documents.mapping(event.fields, "files").items()}
            pushed = documents.flag(event.fields.get("pushed"))
            found[branch, clone] = LeftWork(event.actor, its, branch, commit, clone, pushed, files)
    return [work for work in found.values() if work.files]


def _signs(checkout: Checkout, change: VersionChange) -> list[str]:
    """The version that it leads to, and a digest of the lines that it adds and removes, which a rebase keeps."""
    old, new = (Counter(branch_work.content(checkout, version).split(b"\n")) for version in change[1:])
    lines = [sorted((new - old).items()), sorted((old - new).items())]
    return [change.new[7:23], *([hashlib.sha256(repr(lines).encode()).hexdigest()[:16]] if any(lines) else [])]


def _lacking(checkout: Checkout, held: Sequence[Lease], commit: str, ours: str) -> list[VersionChange]:
    """What `commit` did to the `held` files that `ours` has not got, by a merge, a squash or a rebase."""
    base = checkout.inspect("merge-base", ours, commit).strip()
    if base in ("", commit):
        return []
    changes = {change.path: change for change in branch_work.between(checkout, base, commit)}
    if not (paths := _covered(held, changes)):
        return []
    if checkout.inspect("rev-list", "-1", "--fixed-strings", f"--grep=commit {commit}", f"{base}..{ours}", "--"):
        return []  # a squash names its commits, however its conflicts were settled
    since = branch_work.history(checkout, f"{base}..{ours}")

    def arrived(change: VersionChange) -> bool:
        versions = list(dict.fromkeys(one.new for one in since if one.path == change.path))
        tried = dict.fromkeys(versions[: _VERSIONS_TRIED // 2] + versions[-_VERSIONS_TRIED // 2 :])
        return change.new in versions or any(branch_work.gives(checkout, one, change, one) for one in tried)

    return [changes[path] for path in paths if not arrived(changes[path])]


def _not_on(checkout: Checkout, held: Sequence[Lease], commit: str, others: Iterable[str]) -> list[VersionChange]:
    """What none of `others` has got."""
    found: list[VersionChange] | None = None
    for other in dict.fromkeys(others):
        lacking = _lacking(checkout, held, commit, other)
        paths = {change.path for change in lacking}
        if not (found := lacking if found is None else [change for change in found if change.path in paths]):
            break
    return found or []


def _trunks(tips: Sequence[BranchTip]) -> list[str]:
    return [tip.commit for tip in tips if tip.is_trunk]


def _here(session: Session, held: Sequence[Lease]) -> tuple[list[str], list[Lease]]:
    """This checkout's keys, and those of `held` that are on its files."""
    try:
        keys = list(projects.keys_of(session.workspace)) if held else []
    except Refused:
        keys = []
    return keys, [lease for lease in held if lease.project in keys]


def _files_left(
    checkout: Checkout, held: Sequence[Lease], tip: BranchTip, tips: Sequence[BranchTip]
) -> dict[str, list[str]]:
    others = [one for one in tips if one != tip]
    # Where no default branch is known, work counts as landed once any other branch has it.
    landed = _trunks(others) or [one.commit for one in others if one.name != tip.name][:_BRANCHES_READ]
    if not (changes := _not_on(checkout, held, tip.commit, landed)):
        return {}
    last = {step.path: step for step in reversed(branch_work.history(checkout, tip.commit, "--not", *landed))}
    return {
        change.path: sorted({sign for one in {change, last.get(change.path, change)} for sign in _signs(checkout, one)})
        for change in changes
        if inert(change.path) == change.path
    }


def record(session: Session, held: Sequence[Lease]) -> dict[str, str]:
    """The hub files, from path to text, to commit with the release of `held`. There are none if all has landed."""
    keys, held = _here(session, held)
    if not (held and session.workspace.shares_repository and (checkout := session.workspace.checkout)):
        return {}
    tips, clone, heads = branch_work.tips(checkout), worktrees.mark_of(checkout.common_dir), worktrees.heads(checkout)
    local = {tip.name: tip for tip in tips if not tip.remote}
    earlier = {work.branch: work for work in _left(session, keys) if work.clone == clone}
    # Only this clone can tell that a branch which it never pushed is gone.
    said = [work._replace(files={}) for work in earlier.values() if not work.pushed and work.branch not in local]
    names = {heads[lease.worktree].name if lease.worktree in heads else checkout.branch for lease in held}
    for name in sorted(local.keys() & (names | {lease.branch for lease in held})):
        before = [held[0]._replace(pattern=path) for path in earlier[name].files] if name in earlier else []
        files = _files_left(checkout, [*held, *before], local[name], tips)
        pushed = any(tip.remote and tip.name == name for tip in tips)
        work = LeftWork(session.address, keys, inert(name), local[name].commit, clone, pushed, files)
        if files and work != earlier.get(name):
            said.append(work)
    events = []
    for work in said:
        fields = {"projects": keys, "branch": work.branch, "clone": clone, "pushed": work.pushed, "files": work.files}
        with suppress(Refused):  # a name that looks like a secret must not stop the release
            events.append(signing.event(session, EventKind.BRANCH_WORK, work.commit, **fields))
    return {event.path: event.text for event in events}


def _is_deleted(session: Session, checkout: Checkout, work: LeftWork) -> bool:
    """Of a branch that this clone has no ref for."""
    if work.clone == worktrees.mark_of(checkout.common_dir):
        return True
    origin, hub = checkout.origin or "", session.hub.location
    # A sandbox can rewrite the checkout's config, so that may lead us to no host but the hub's.
    host = (canonical(origin) or "").partition("/")[0]
    if work.pushed and origin and (not host or host == hub.identity.partition("/")[0]):
        url = origin if host or "://" in origin else str(checkout.primary_root / origin)
        ref = f"refs/heads/{work.branch}"
        if (said := branch_work.ask_remote(checkout, ["ls-remote", "--", url, ref], own_config=False)) is not None:
            return ref not in said.split()
    return bool(branch_work.commit_of(checkout, work.commit))  # it was fetched once, and its ref has been pruned


def _sentence(branch: str, whose: str, paths: Sequence[str], advice: str) -> str:
    files = first_few([*map(spell, paths)], 3)
    return f"The branch {spell(branch)}{whose} has commits to {files} that you lack. {advice}, or expect a conflict."


def _unfetched(
    session: Session, checkout: Checkout, held: Sequence[Lease], work: LeftWork, tips: Sequence[BranchTip]
) -> str:
    if not (paths := _covered(held, work.files)):
        return ""
    has_ref = any(tip.name == work.branch for tip in tips)
    if branch_work.commit_of(checkout, work.commit) and (
        has_ref or not _not_on(checkout, held, work.commit, ["HEAD", *_trunks(tips)])
    ):
        return ""  # the branch itself has been looked at, or its work has arrived
    since = branch_work.history(checkout, f"--max-age={int(time.time()) - 2 * _RECENT}", "HEAD", *_trunks(tips))

    def arrived(path: str) -> bool:
        changes = [change for change in since if change.path == path][:_VERSIONS_TRIED]
        return any(set(_signs(checkout, change)) & set(work.files[path]) for change in changes)

    paths = [path for path in paths if not arrived(path)]
    if paths and (has_ref or not _is_deleted(session, checkout, work)):
        advice = "Fetch and merge it first" if work.pushed else f"Ask {work.actor} to push it, and merge it first"
        return _sentence(work.branch, f" of {work.actor} ({work.commit[:10]})", paths, advice)
    return ""


def prerequisites(session: Session, branches: Mapping[str, str]) -> list[str]:
    """Advice to merge those of `branches` that this checkout lacks. Each is given with the task that it was for."""
    if not (branches and (checkout := session.workspace.checkout)):
        return []
    ahead = {tip.name: tip for tip in branch_work.tips(checkout, "--no-merged=HEAD")[::-1]}
    return [
        f"The work of {key} is on the branch {spell(ahead[name].shown)}, which you lack. Merge it if you need it."
        for name, key in branches.items()
        if name in ahead and name != checkout.branch
    ]


def warnings(session: Session, held: Sequence[Lease]) -> list[str]:
    """One for each branch with commits to the `held` files that this checkout lacks."""
    keys, held = _here(session, held)
    if not (held and (checkout := session.workspace.checkout)):
        return []
    left, ahead = _left(session, keys), {tip.commit for tip in branch_work.tips(checkout, "--no-merged=HEAD")}
    if not ((left or ahead) and (head := branch_work.commit_of(checkout, "HEAD"))):
        return []
    tips, since = branch_work.tips(checkout), time.time() - _RECENT
    authors = {work.branch: work.actor for work in left}
    # My own branch's copy on a remote differs after every amend.
    live = [tip for tip in tips if tip.commit in ahead and (tip.is_trunk or tip.name != checkout.branch)]
    live = [tip for tip in live if tip.is_trunk or tip.name in authors or tip.time >= since]
    found: dict[str, str] = {}
    for tip in sorted(live, key=lambda tip: (tip.name not in authors, not tip.is_trunk))[:_BRANCHES_READ]:
        # Work that has reached a default branch is told under that name.
        others = [head] if tip.is_trunk else [head, *_trunks(tips)]
        if tip.name not in found and (changes := _not_on(checkout, held, tip.commit, others)):
            whose = f" of {authors[tip.name]}" if tip.name in authors and not tip.is_trunk else ""
            found[tip.name] = _sentence(tip.shown, whose, [change.path for change in changes], "Merge it first")
    for work in left:
        if not found.get(work.branch):
            found[work.branch] = _unfetched(session, checkout, held, work, tips)
    return list(filter(None, found.values()))
