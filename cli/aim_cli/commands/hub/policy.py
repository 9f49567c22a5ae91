import click

from aim_cli import opening, parsing
from chalkboard.base.text import one_line
from chalkboard.format import documents
from chalkboard.upkeep import policy_editing


@click.command("policy")
@click.argument("key", required=False)
@click.argument("value", required=False)
@click.option("--unset", is_flag=True, help="Take KEY out, so that its default applies.")
@parsing.common_options
def command(key: str | None, value: str | None, unset: bool) -> None:
    """Show the hub's policy, or set one KEY of it, such as bridge.assignees.

    Only a hub owner can set `owners` and `require_signatures`. Setting a key writes chalkboard.yaml anew, without its
    comments.
    """
    if unset and (key is None or value is not None):
        raise click.UsageError("--unset takes a KEY and no VALUE.")
    session = opening.open_session()
    if key is not None and (unset or value is not None):
        policy_editing.change(session, key, value)
    else:
        session.hub.sync()
    found = policy_editing.under(session.index, key)
    lines = [
        f"{name}: {item if isinstance(item, str) else ', '.join(documents.strings(item))}"
        for name, item in found.items()
    ]
    parsing.emit({"policy": found}, "\n".join(map(one_line, lines)) or f"{key} is not set, so its default applies.")
