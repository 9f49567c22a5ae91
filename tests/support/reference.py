"""`python -m tests.support.reference` writes docs/reference/commands.md from the commands themselves."""

import re
from pathlib import Path

import click

from aim_cli.commands import command as root

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "commands.md"
_HELP = ["-h", "--help"]  # click keeps the help option that it first makes, so it must be the one that `aim` has
_COMMON = {"--hub", "--as", "--json", "--help"}
_INTRODUCTION = """# Commands

Every command and option, written by `make docs`. `aim COMMAND --help` explains each. Those that use a hub also take
`--hub` and `--as`, and those that report take `--json`.

| Command and options | Does |
|---|---|"""


def walk(command=root, path=("aim",)):
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command, help_option_names=_HELP)
        for name in command.list_commands(context):
            yield from walk(command.get_command(context, name), (*path, name))


def _row(path, command):
    context = click.Context(command, help_option_names=_HELP)
    usage = [*path[1:], *(piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]")]
    options = [param for param in command.params if isinstance(param, click.Option) and not _COMMON & {*param.opts}]
    flags = ["/".join([max(each.opts, key=len), *each.secondary_opts]) for each in options if not each.hidden]
    first_clause = re.split(r"[.:](?:\s|$)", " ".join(command.help.split()))[0]
    typed = f"`{' '.join(usage)}` {' '.join(flags)}".strip().replace("|", "\\|")
    return f"| {typed} | {first_clause} |"


def text():
    leaves = [each for each in walk() if not isinstance(each[1], click.Group) and not each[1].hidden]
    return "\n".join([_INTRODUCTION, *(_row(*each) for each in leaves), ""])


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8", newline="\n")
