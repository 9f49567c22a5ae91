import click

from aim_cli import parsing
from chalkboard.roster.editing import Changed


@click.group("roster", cls=parsing.Commands, package=__name__)
@parsing.common_options
def command() -> None:
    """Change your card, aliases, groups, labels, bindings and contacts."""


def report(changed: Changed) -> None:
    parsing.emit(changed.as_json(), changed.describe())
