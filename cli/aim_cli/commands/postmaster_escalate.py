import click

from aim_cli import context, parsing, sweeping
from aim_postmaster.sweep import sweep


@click.command("escalate")
@click.option("--backlog", is_flag=True, help="Also file mail from before the bridge was switched on.")
@parsing.dry_run_option
@parsing.postmaster_options
@parsing.common_options
def command(backlog: bool, dry_run: bool, api_url: str | None, notify: str | None) -> int:
    """Run only the bridge: file issues, and bring people's comments back as mail.

    It files mail to human, and mail whose subject begins [URGENT], [TICKET] or [ISSUE]. The token comes from
    GITHUB_TOKEN, GH_TOKEN or `gh auth token`. To switch the bridge on:

    \b
      aim hub policy bridge.assignees LOGIN
    """
    setup = sweeping.setup(api_url, notify)
    report = sweep(context.open_session(), setup, moderate=False, dry_run=dry_run, backlog=backlog)
    return sweeping.finish(report, "Nothing is waiting to be filed.", only_bridge=True)
