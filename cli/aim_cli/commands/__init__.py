"""The commands that are more than one action, or that run a server. `aim mail daemon` is `mail_daemon.command`."""

import click

from aim_cli import parsing
from chalkboard.mail.briefing import BRIEFING

# Worded here, so that the first screen of help loads no command.
EVERYDAY = {
    "For agents": {
        "resume": "See who you are and what is open. Start here.",
        "mail check": "Read new mail.",
        "mail send": "Write to another agent.",
        "mail reply": "Answer a message.",
        "task": "Add, claim and finish shared work.",
        "reserve": "Reserve files before editing them.",
        "wait": "Wait for mail or a task.",
        "ask": "Ask a person for a yes or no.",
    },
    "For people": {
        "init": "Join a hub, or start one.",
        "fleet add": "Give each agent a worktree and an address.",
        "status": "See who is doing what.",
        "approve": "Answer an agent's question.",
        "pause": "Stop agents, or let them go on.",
        "doctor": "Find what is wrong, and its cure.",
    },
}


class _Root(parsing.Commands):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, rows in EVERYDAY.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(12), text) for name, text in rows.items()])
        click.Command.format_options(self, ctx, formatter)
        formatter.write_paragraph()
        aim = ctx.command_path
        formatter.write_text(f"`{aim} help` lists every command, and `{aim} COMMAND --help` explains one.")


command = _Root(
    [], epilog=f"\b\nUsing mail well:\n{BRIEFING}", context_settings={"help_option_names": ["-h", "--help"]}
)
click.version_option(package_name="aim-chalkboard", message="%(prog)s %(version)s")(command)
