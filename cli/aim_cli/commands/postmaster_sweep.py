import click

from aim_cli import parsing, sweeping


@click.command("sweep")
@parsing.dry_run_option
@parsing.postmaster_options
@parsing.common_options
def command(dry_run: bool, api_url: str | None, notify: str | None) -> int:
    """Hold loops, clear dead leases and, where the hub's policy has one, run the bridge.

    Any number of postmasters may run at once, on any machines. It needs a hub, but no team.
    """
    return sweeping.sweep_once(sweeping.setup(api_url, notify), dry_run=dry_run)
