"""A tracker that has been checked, with where the hub's files can be seen."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.parse import quote

from aim_postmaster.bridge import access
from aim_postmaster.bridge.tracker import Tracker, TrackerError
from chalkboard.base import Refused
from chalkboard.git.location import canonical
from chalkboard.index import Copy
from chalkboard.operations import founding
from chalkboard.rules.postmaster_policy import Bridge
from chalkboard.session import Session


class Target(NamedTuple):
    session: Session
    policy: Bridge
    tracker: Tracker
    files: str | None  # the web address of the hub's files, less the commit and path

    def link(self, copy: Copy) -> str | None:
        """To the commit that delivered it, since the file moves when it is read."""
        index = self.session.index
        inbox_path = f"{founding.inbox_folder(index, copy.recipient)}/{copy.name}"
        path = copy.path if copy.path and copy.moved == copy.seq else inbox_path
        commit = index.commit(copy.seq)
        return self.files and f"{self.files}/{commit and commit.sha}/{quote(path)}"

    def assignees(self) -> list[str]:
        return [name for name in self.policy.assignees if name.lower() in self.tracker.assignable]

    def speaks_for_human(self, login: str) -> bool:
        """Those whom the hub's policy asks to answer, and those who may write to the repository."""
        return login.lower() in map(str.lower, self.assignees()) or self.tracker.can_write(login)

    def deaf_spots(self) -> list[tuple[str, str]]:
        """Why a filed issue might reach nobody's phone, each with its cure."""
        tracker, found = self.tracker, []
        if not self.policy.assignees:
            found.append(("Issues are assigned to nobody.", "Name people in bridge.assignees."))
        for name in self.policy.assignees:
            if name.lower() not in tracker.assignable:
                found.append((f"{name} cannot be assigned in {tracker.repository}.", "Make them a collaborator there."))
            elif name.lower() == (tracker.login or "").lower():
                cause = f"The token is {name}'s own, and nobody is notified of an issue that they opened themselves."
                found.append((cause, "Use a bot's token or the Actions workflow, or add --notify."))
        return found


@contextmanager
def open_target(session: Session, policy: Bridge, api_url: str) -> Iterator[Target]:
    """Raises TryLater or Refused if nothing can or may be filed."""
    hub, hub_url = session.hub.location, session.hub.location.urls[0]
    repository, own = access.repository(hub, policy, api_url), access.hosted_repository(hub, api_url)
    with closing(Tracker(api_url, access.find_token(session.environment, api_url), repository)) as tracker:
        found = tracker.describe()
        if not found.has_issues:
            raise TrackerError(f"{repository} takes no issues.", "Switch them on there, or change bridge.repository.")
        if not (found.private or policy.allow_public or _is_public(tracker, own)):
            raise Refused(
                f"{repository} is public, and this hub is not known to be, so no mail is filed there.",
                "To publish it anyway, set bridge.allow_public to true in the hub's policy.",
                code="public_tracker",
            )
        if own:
            site = f"{found.url.rsplit('/', 2)[0]}/{own}"
        else:
            site = (
                remote := canonical(hub_url) or ""
            ) and f"{'http' if hub_url[:5] == 'http:' else 'https'}://{remote}"
        view = "src/commit" if own and api_url.endswith("/api/v1") else "blob"
        yield Target(session, policy, tracker, f"{quote(site, ':/')}/{view}" if site else None)


def _is_public(tracker: Tracker, repository: str | None) -> bool:
    try:
        return bool(repository) and not tracker.describe(repository).private
    except TrackerError as error:
        if error.status in (403, 404):
            return False
        raise
