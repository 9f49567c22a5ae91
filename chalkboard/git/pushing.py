"""The user's own repository, for `aim push`: its remotes, its default branch, and what Git says when it refuses."""

from git import Git

from chalkboard.base import Refused, TryLater
from chalkboard.git.checkout import Checkout
from chalkboard.git.location import redact


class PushableRepository:
    def __init__(self, checkout: Checkout) -> None:
        self._git = Git(checkout.root)
        self._git.update_environment(**checkout.environment.variables)

    def attempt(self, *arguments: str) -> tuple[int, str, str]:
        status, answer, complaint = self._git.execute(
            ["git", *arguments], with_extended_output=True, with_exceptions=False
        )
        return status, answer, complaint

    def ask(self, *arguments: str) -> str:
        """Git's answer, or nothing where it has none."""
        status, answer, _ = self.attempt(*arguments)
        return "" if status else answer

    def run(self, *arguments: str, hint: str = "") -> str:
        status, answer, complaint = self.attempt(*arguments)
        if status:
            raise Refused(f"git {arguments[0]} failed:\n{_tail(answer, complaint)}\n", hint, code="git_failed")
        return answer

    def remote_for(self, branch: str) -> str:
        remotes = self.run("remote").splitlines()
        settings = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
        wanted = [*(self.ask("config", setting) for setting in settings), "origin"]
        if found := [name for name in wanted if name in remotes] or (remotes if len(remotes) == 1 else []):
            return str(found[0])
        raise Refused("This repository has no remote called origin.", "Run: git remote add origin URL")

    def default_branches(self, remote: str) -> set[str]:
        if known := self.ask("symbolic-ref", "--quiet", f"refs/remotes/{remote}/HEAD"):
            return {known.removeprefix(f"refs/remotes/{remote}/")}
        if (told := self.ask("ls-remote", "--symref", "--", remote, "HEAD")).startswith("ref: "):
            return {told.split()[1].removeprefix("refs/heads/")}
        return {"main", "master", self.ask("config", "init.defaultBranch")}


def _tail(*outputs: str) -> str:
    return redact("\n".join(filter(None, outputs))[-2000:].strip())


def push(repository: PushableRepository, remote: str, branch: str) -> None:
    ref = f"refs/heads/{branch}"
    status, report, complaint = repository.attempt(
        "push", "--porcelain", "--set-upstream", "--", remote, f"{ref}:{ref}"
    )
    if not status:
        return
    kept = "Your work is committed here."
    if "[rejected]" in report:
        raise Refused(
            f"{remote}/{branch} has commits that you lack, and nothing is ever forced. {kept}",
            f"Run `git pull --no-rebase {remote} {branch}`, then push again.",
            code="behind",
        )
    # Git dies with 128 when it cannot talk to the remote, and exits 1 when a hook at either end says no.
    failure = TryLater if status == 128 else Refused
    raise failure(f"git push failed:\n{_tail(report, complaint)}\n", f"{kept} Push again once that is put right.")
