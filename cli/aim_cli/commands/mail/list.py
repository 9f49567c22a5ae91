import click

from aim_cli import opening, parsing, showing
from chalkboard.mail import reading


def _list_sent(limit: int, awaiting: bool) -> None:
    from chalkboard.mail import tracking

    found = tracking.sent(opening.open_session(), limit, awaiting=awaiting)
    lines = found.lines() or ["You are waiting for no receipt." if awaiting else "You have sent no mail."]
    more = [f"{found.remaining:,} more; raise --limit to see them."] if found.remaining else []
    parsing.emit(found.as_json(), "\n".join([found.view.describe(), *lines, *more]))
    showing.finish(found.view)


@click.command("list")
@click.option("--all", "include_read", is_flag=True, help="Include read mail, newest first.")
@click.option("--sent", is_flag=True, help="List your own mail instead, with how far each message has got.")
@click.option("--awaiting", is_flag=True, help="List your own mail that still lacks a receipt, oldest first.")
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=50, show_default=True, metavar="N")
@parsing.common_options
def command(include_read: bool, sent: bool, awaiting: bool, limit: int) -> None:
    """List unread mail, one line each. Marks nothing read."""
    if sent or awaiting:
        _list_sent(limit, awaiting)
        return
    view, messages, remaining = reading.listing(opening.open_session(), limit, include_read=include_read)
    result = view.as_json() | {"messages": [mail.as_json() for mail in messages], "remaining": remaining}
    footer = f"{remaining:,} more; raise --limit to see them." if remaining else ""
    if not messages and not view.offline:
        footer = "No mail." if include_read else "No unread mail."
    showing.table(result, view.describe(), messages, footer)
    showing.finish(view)
