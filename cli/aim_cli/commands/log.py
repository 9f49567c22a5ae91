import click

from aim_cli import context, output, parsing
from chalkboard.actions.log import ShowLog
from chalkboard.base import BadUsage, Ending, clock
from chalkboard.reports import timeline


def _perform(action: ShowLog, follow: bool, interval: str) -> int:
    seconds = max(clock.duration(interval), 0.1)
    if not follow:
        return context.perform(action)
    if action.before or action.until:
        raise BadUsage("--follow has no end, so it cannot go with --before or --until.")
    session = context.open_session()
    chosen, heading, _ = action.look(session)
    session.remark(heading)
    for entry in timeline.follow(session, chosen, action.limit, seconds):
        output.emit(entry._asdict(), entry.describe())
    return Ending.DONE


command = parsing.command_for(ShowLog, _perform)
click.option("-f", "--follow", is_flag=True, help="Keep printing what happens; with --json, as JSON Lines.")(command)
click.option("--interval", default="10s", show_default=True, metavar="DURATION", help="How often --follow fetches.")(
    command
)
