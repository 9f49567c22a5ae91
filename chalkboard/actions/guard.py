"""Stop commits and pushes that touch files reserved by someone else."""

from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed
from chalkboard.reservations import git_hooks, guard_health, guard_repair
from chalkboard.reservations.guard import GuardMode
from chalkboard.session import Session


class InstallGuard(Action[bool], command="guard install", sandboxed=Sandboxed.RUNS):
    """Add the guard to this repository's pre-commit and pre-push hooks, beside what is there."""

    strict: Annotated[bool, Input("Also block when the leases cannot be checked.")] = False
    warn: Annotated[bool, Input("Report conflicts, and block nothing.", flag="--warn-only")] = False
    block: Annotated[bool, Input("Block conflicts only. This is the default.")] = False
    in_husky_scripts: bool = True

    def run(self, session: Session) -> Answer[bool]:
        """The value says whether files were changed that are to be committed."""
        checkout, chosen = session.workspace.require_checkout(), [mode for mode in GuardMode if getattr(self, mode, 0)]
        # A hook sees neither our flags nor a config below the root, so it needs to be told the hub.
        program, hub = session.workspace.shell.program, session.hub.location.name
        installed = git_hooks.install(
            checkout, program, chosen[0] if chosen else None, hub, in_husky_scripts=self.in_husky_scripts
        )
        guard_repair.restore(checkout)  # in the other worktrees
        mode = checkout.settings().get("aim.guard", GuardMode.BLOCK)
        lines = [f"The guard is installed, in {mode} mode:", *(f"  {hook}" for hook in installed.hooks)]
        if installed.in_work_tree:
            lines.append(
                "Commit the changes in that folder, so that worktrees have them. They do nothing in other clones."
            )
        warnings = [session.say(gap.detail + " " + gap.cure) for gap in guard_health.gaps(checkout)]
        session.warn(*warnings)
        result = {"hooks": list(map(str, installed.hooks)), "mode": mode, "warnings": warnings}
        return Answer(installed.in_work_tree, result, "\n".join(lines))
