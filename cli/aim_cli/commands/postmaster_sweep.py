import click

from aim_cli import context, parsing, sweeping
from aim_postmaster.sweep import sweep
from chalkboard.base import count


@click.command("sweep")
@sweeping.dry_run_option
@sweeping.setup_options
@parsing.common_options
def command(dry_run: bool, api_url: str | None, notify: str | None) -> None:
    """Hold loops, clear dead leases and, where the hub's policy has one, run the bridge.

    Any number of postmasters may run at once, on any machines. It needs a hub, but no team.
    """
    report = sweep(context.open_session(), sweeping.setup(api_url, notify), dry_run=dry_run)
    sweeping.finish(report, f"Nothing to do: looked at {count(report.examined, 'new message')}.")
