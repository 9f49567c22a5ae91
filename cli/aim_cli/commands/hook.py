import click

from aim_cli import output, parsing
from aim_cli.hosts import quick
from aim_cli.hosts.catalog import HOSTS


@click.command("hook")
@click.argument("host", type=click.Choice(list(HOSTS)))
@click.argument("event", required=False)
@click.option("--wait", is_flag=True, help="Wait for new mail, then exit 2, which wakes an idle Claude Code.")
@parsing.hub_options
def command(host: str, event: str | None, wait: bool) -> None:
    """Answer one event of an agent host, read from stdin. `setup` has the host run this.

    It gives counts, senders and ids, once per session, from local state. On any error it lets the agent go on.
    EVENT is for Antigravity, whose input does not name it.
    """
    # Reached only when options come before `hook`; hosts take the shorter way in aim_cli.main.
    chosen = {"--as": output.chosen.get("address"), "--hub": output.chosen.get("hub")}
    options = [f"{name}={value}" for name, value in chosen.items() if value]
    raise click.exceptions.Exit(quick.run([host, *filter(None, [event]), *["--wait"] * wait, *options]))
