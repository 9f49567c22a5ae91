"""`python -m tests.support.reference` writes docs/reference/commands.md from the commands' own help."""

import inspect
from pathlib import Path

import click

from aim_cli.commands import command as root

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "commands.md"
_HELP = ["-h", "--help"]  # click keeps the help option that it first makes, so it must be the one that `aim` has
_COMMON = {"--hub", "--as", "--json", "--help"}
_INTRODUCTION = """# Commands

Written by `make docs` from `--help`. Commands that use a hub take `--hub HUB` and `--as ADDRESS`, and those that report
take `--json`. [The agent guide](../agent-guide.md) has the exit codes.
"""


def walk(command=root, path=("aim",)):
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command, help_option_names=_HELP)
        for name in command.list_commands(context):
            yield from walk(command.get_command(context, name), (*path, name))


def _section(path, command):
    context = click.Context(command, info_name=" ".join(path), help_option_names=_HELP)
    usage = " ".join(piece for piece in (*path, *command.collect_usage_pieces(context)) if piece != "[OPTIONS]")
    paragraphs = [
        f"```\n{inspect.cleandoc(text[1:])}\n```"
        if text.startswith("\b")
        else " ".join(text.split()).replace("<", "&lt;")
        for text in inspect.cleandoc(command.help).split("\n\n")
    ]
    records = [
        param.get_help_record(context)
        for param in command.params
        if isinstance(param, click.Option) and not _COMMON & set(param.opts)
    ]
    rows = ["| `{}` | {} |".format(*(cell.replace("|", "\\|") for cell in record)) for record in records if record]
    table = ["\n".join(["| Option | |", "|---|---|", *rows])] if rows else []
    return "\n\n".join([f"{'#' * min(len(path), 3)} `{usage}`", *paragraphs, *table]) + "\n"


def text():
    sections = [_section(path, command) for path, command in walk() if path[1:] and not command.hidden]
    return "\n".join([_INTRODUCTION, *sections])


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8", newline="\n")
