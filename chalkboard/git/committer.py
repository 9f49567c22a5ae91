"""Committing as the user, for a host that wants signed commits or a committer whom it knows."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from chalkboard.base import files, one_line
from chalkboard.format.changes import Commit
from chalkboard.git import runner
from chalkboard.git.failures import UNKNOWN_COMMITTER, UNSIGNED, HubError

_SIGNING = r"^(user\.signingkey|commit\.gpgsign|gpg\.ssh\.defaultkeycommand)$"


class Committer:
    """It does nothing until the host has asked, since it costs a process for each commit."""

    def __init__(self, folder: Path, run: Callable[[list[str], dict[str, str]], runner.Finished]) -> None:
        self._note, self._run = folder / "commit-rule", run  # `run` calls Git on the mirror, with the user's settings

    def _rule(self) -> str:
        try:
            return self._note.read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:
            return ""

    def obey(self, rule: str) -> bool:
        """Meet the host's `rule` from now on. False if that was being done already, or the user has no means to."""
        if rule not in (UNSIGNED, UNKNOWN_COMMITTER) or self._rule() in (rule, UNSIGNED):
            return False
        asked = ["config", "--get-regexp", _SIGNING if rule == UNSIGNED else r"^user\.email$"]
        found = self._run(asked, {})
        if found.status != 0 or all(line.endswith(" false") for line in found.errors.splitlines()):
            return False
        files.write_atomically(self._note, rule.encode())
        return True

    def recommit(self, shas: list[str], commits: Sequence[Commit], parent: str | None) -> list[str]:
        """The same line of commits, as the host wants it. Each keeps its author, message and time."""
        if not (rule := self._rule()):
            return shas
        made = []
        for sha, commit in zip(shas, commits, strict=True):
            settings = ["-c", f"author.name={commit.author}", "-c", "i18n.commitEncoding=UTF-8"]
            options = ["-S"] * (rule == UNSIGNED) + (["-p", parent] if parent else [])
            when = {"GIT_COMMITTER_DATE": f"@{commit.time} +0000"} if commit.time else {}
            finished = self._run([*settings, "commit-tree", *options, "-m", commit.message, f"{sha}^{{tree}}"], when)
            found = re.search(r"^[0-9a-f]{40,64}$", finished.errors, re.MULTILINE)
            if finished.status != 0 or not found:
                files.remove(self._note)  # the host may have dropped its rule, and says so again if not
                said = "it waited too long" if finished.status is None else one_line(finished.errors.strip(), 300)
                raise HubError(
                    f"The hub wants commits made as you, and Git could not make one ({said}).",
                    "Make `git commit` work without a prompt; a signing key must be unlocked in its agent.",
                    code=rule,
                )
            made.append(parent := found[0])
        return made
