"""`fleet add`: a worktree, branch, identity and card for each name. Every step is skipped if it has been done."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Hint, Refused, TryLater, addresses, do
from chalkboard.fleet.repository import FleetRepository, Worktree, branch_for
from chalkboard.mail import unread_file
from chalkboard.roster import cards, editing
from chalkboard.rules import directory
from chalkboard.rules.key_history import KeyHistory
from chalkboard.session import Session, identity, keystore, signing, throwaway
from chalkboard.session.workspace import Workspace

MOST = 64


class Berth(NamedTuple):
    """Where one agent works."""

    address: str
    workspace: Workspace
    branch: str | None
    created: bool  # otherwise its worktree was there already


def parse_names(names: Sequence[str]) -> list[str]:
    parsed = addresses.parse_all(names)
    if not 0 < len(parsed) <= MOST:
        raise Refused(f"Name 1 to {MOST} agents at a time.", "For example: w1 w2 w3.", code="bad_arguments")
    for address in parsed:
        if addresses.team_of(address) in addresses.RESERVED or "~" in address:
            raise _bad_name(f"{address} is reserved, so no agent can take it.")
    return parsed


def _bad_name(cause: str, advice: Hint | str = "Choose another name.") -> Refused:
    return Refused(cause, "Nothing was changed. " + advice, code="bad_address")


def add(session: Session, names: Sequence[str]) -> list[Berth]:
    wanted, repository = parse_names(names), FleetRepository(session.workspace)
    me = session.address
    offline = session.hub.sync_if_possible()
    with repository.locked():
        repository.clear_half_made()
        trees, branches = repository.worktrees(), repository.branches()
        owners = {tree: repository.own_identity(tree) for tree in trees}
        places = dict[str, Worktree | Path]()
        for address in wanted:
            if address == me and me not in [owners[tree] for tree in trees[1:]]:
                raise _bad_name(f"{address} is your own address.")
            place = _place(repository, address, owners, branches)
            if place in places.values():
                raise _bad_name(f"{address} and another of these names lead to one worktree.")
            _require_free(session, address, is_ours=address in owners.values() or branch_for(address) in branches)
            places[address] = place
        berths = [_make(repository, address, place, trees, branches) for address, place in places.items()]
        _publish(session, wanted, offline)
    session.hub.note_change()  # hooks that run in an adopted worktree look again
    return berths


def _place(
    repository: FleetRepository, address: str, owners: dict[Worktree, str | None], branches: dict[str, str]
) -> Worktree | Path:
    """The worktree to adopt, or the folder for a new one."""
    main, branch = next(iter(owners)), branch_for(address)
    folder, present = repository.folder_for(address, main), [tree for tree in owners if tree.folder.is_dir()]
    linked = [tree for tree in present if not tree.is_main]
    fitting = (
        [tree for tree in present if owners[tree] == address]
        + [tree for tree in present if tree.branch == branch]
        + [tree for tree in linked if tree.folder == folder or tree.folder.name == branch]
    )
    if tree := next(iter(fitting), None):
        if tree.is_main:
            raise _bad_name(f"{address} is the identity or the branch of the main checkout, {tree.folder}.")
        if owners[tree] not in (None, address):
            raise _bad_name(f"The worktree {tree.folder} already acts as {owners[tree]}.")
        return tree
    if folder.is_symlink() or (folder.exists() and (not folder.is_dir() or any(folder.iterdir()))):
        raise _bad_name(f"{folder} exists, and is no worktree of this repository.", "Move it, or choose another name.")
    if branch not in branches:
        clash = next((name for name in branches if name.lower().partition("/")[0] == branch), None)
        if clash or branch == "head" or repository.attempt("check-ref-format", "--branch", branch)[0]:
            raise _bad_name(f"Git cannot make a branch named {branch}" + (f" beside {clash}." if clash else "."))
        if not repository.commit("HEAD"):
            cause = "This repository has no commit for a branch to start from."
            raise Refused(cause, "Make one, then run this again.", code="no_commit")
    return folder


def _require_free(session: Session, address: str, *, is_ours: bool) -> None:
    """Two agents on one address would read each other's mail."""
    index, history, team = session.index, KeyHistory(session.index), addresses.team_of(address)
    if directory.canonical(index, address) != address or directory.group(index, address):
        raise _bad_name(f"{address} is an alias or a group on this hub.")
    if not history.is_claimed(team):
        return
    if not signing.approved_key(session, history, team):
        raise _bad_name(f"{team} is a team of another machine on this hub.")
    if address == team and not (is_ours or directory.retirement(index, address)):
        advice = "Choose another name or, if that agent is gone for good, run " + do("retire", address=address) + "."
        raise _bad_name(f"{address} is already used outside this repository.", advice)


def _make(
    repository: FleetRepository, address: str, place: Worktree | Path, trees: list[Worktree], branches: dict[str, str]
) -> Berth:
    branch: str | None = branch_for(address)
    if isinstance(place, Path):
        for tree in trees[1:]:  # Git still lists one whose folder was deleted, and keeps its place and branch for it
            if (tree.folder == place or tree.branch == branch) and not (tree.folder / ".git").exists():
                repository.git("worktree", "remove", *["--force"] * 2 * repository.is_unfinished(tree), tree.folder)
        repository.create(address, place, new_branch=branch not in branches)
        folder, unfinished = place, True
    else:
        folder, branch, unfinished = place.folder, place.branch, repository.is_unfinished(place)
    root, mine = repository.root_in(folder), repository.workspace
    root.mkdir(parents=True, exist_ok=True)
    identity.settle(mine._replace(checkout=repository.workspace_in(folder).checkout), root, address)
    if unfinished:
        repository.finish(folder)
    workspace = repository.workspace_in(folder)
    unread_file.keep_out_of_commits(workspace)
    return Berth(address, workspace, branch, unfinished)


def _warn_of_only_keys(session: Session, joining: list[str]) -> None:
    history = KeyHistory(session.index)
    new = [team for team in dict.fromkeys(map(addresses.team_of, joining)) if not history.is_claimed(team)]
    if teams := [team for team in new if any(map(throwaway.dies_here, keystore.held(session.environment, team)))]:
        session.warn(throwaway.only_key_warning(*teams, is_owner=not history.government().owners, is_mine=False))


def _publish(session: Session, wanted: list[str], offline: TryLater | None) -> None:
    index = session.index
    new = [name for name in wanted if not (directory.exists(index, name) and KeyHistory(index).is_claimed(name))]
    drafts = [cards.draft_join(session.acting_as(address)) for address in new]
    _warn_of_only_keys(session, new)
    delays = []
    if offline:
        session.hub.accept(drafts)
        delays = [offline] * bool(drafts)
    elif drafts:
        for draft, outcome in zip(drafts, session.hub.submit(drafts), strict=True):
            # One that lost a race is drafted again, by itself.
            actor = session.acting_as(draft.actor)
            delay, remarks = cards.join(actor, in_fleet=True) if outcome.refusal else (outcome.delay, [])
            session.remark(*remarks)
            delays += [delay] if delay else []
    for address in wanted:
        if directory.retirement(session.index, address):
            delays += filter(None, [editing.come_back(session.acting_as(address)).delay])
    if delays:
        session.remark(f"The cards are queued, and any later command publishes them. {delays[0]}")
