import click

from aim_cli import opening, parsing
from chalkboard.base.text import count, one_line
from chalkboard.mail import render
from chalkboard.moderation import quarantine


@click.command("release")
@click.argument("wanted", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Release everything that is held.")
@parsing.common_options
def command(wanted: tuple[str, ...], everything: bool) -> None:
    """Put held mail back in its inbox. An ID is a message's, or a loop's for all its mail.

    That mail is never held again. Its loop ends too: repeats are accepted, and the rules count afresh.
    """
    if bool(wanted) == everything:
        raise click.UsageError("Give either the IDs to release or --all.")
    groups = quarantine.release(opening.open_session(), None if everything else wanted)
    copies = [copy for group in groups for copy in group.copies]
    ended = [group.loop.id for group in groups if group.loop.id]
    inboxes = ", ".join(list(dict.fromkeys(render.name(copy.recipient) for copy in copies))[:8])
    lines = [f"Released {count(len(copies), 'message')} to {inboxes}." if copies else "Nothing was held."]
    result = {"released": [{"id": copy.id, "recipient": copy.recipient} for copy in copies], "loops": ended}
    parsing.emit(result, "\n".join(lines + [f"Loop {one_line(loop, 96)} is ended." for loop in ended]))
