"""The workspace that the command line and the current folder choose."""

from aim_cli import output
from chalkboard.base import hints
from chalkboard.session.workspace import Workspace, discover


def workspace() -> Workspace:
    found = discover(None, output.chosen.get("hub"), output.chosen.get("address"))
    hints.set_program(found.cli_name or hints.program())
    # A hint must act as the identity that it was printed for.
    hints.set_options(f" --as {found.address}" if "address" in output.chosen else "")
    return found
