import click

from aim_cli import opening, parsing
from chalkboard.base import clock
from chalkboard.base.text import count
from chalkboard.upkeep import pruning


@click.command("prune")
@click.option("--older-than", "age", required=True, metavar="AGE", help="Such as 30d; a bare number is days.")
@click.option("--dry-run", is_flag=True, help="Count, and change nothing.")
@parsing.common_options
def command(age: str, dry_run: bool) -> None:
    """Take old read mail out of the hub's tree, which keeps a large hub fast.

    It stays in Git history, where search, threads and exports still find it. Unread and held mail is never touched.

    \b
      aim postmaster prune --older-than 30d
    """
    seconds = clock.duration(age, "d")
    done = pruning.prune(opening.open_session().hub, seconds, dry_run=dry_run)
    what = f"{count(done.messages, 'read message')} and {count(done.events, 'event')} from before {done.before}"
    if not (done.messages or done.events):
        text = f"Nothing to prune: the tree has no read mail from before {done.before}."
    elif done.status == "queued":
        text = f"queued: pruning {what}. Any later command delivers it.\n{done.reason}"
    else:
        text = f"would prune {what}" if dry_run else f"pruned {what}; history keeps them"
    parsing.emit(done._asdict(), text)
