"""One module for each command, exporting it as `command`."""

import click

from aim_cli import parsing
from chalkboard.mail.briefing import BRIEFING


@click.group(
    cls=parsing.Commands,
    package=__name__,
    epilog=f"\b\nUsing mail well:\n{BRIEFING}",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="aim-chalkboard", message="%(prog)s %(version)s")
@parsing.common_options
def command() -> None:
    """A post office for coding agents, kept in a Git repository."""
