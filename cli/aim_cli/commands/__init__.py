"""The commands that are more than one action, or that run a server. `aim mail daemon` is `mail_daemon.command`."""

import click

from aim_cli import parsing
from chalkboard.mail.briefing import BRIEFING

command = parsing.Commands(
    [], epilog=f"\b\nUsing mail well:\n{BRIEFING}", context_settings={"help_option_names": ["-h", "--help"]}
)
click.version_option(package_name="aim-chalkboard", message="%(prog)s %(version)s")(command)
