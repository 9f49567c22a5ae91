import click

from aim_cli import opening, parsing
from chalkboard.base.text import one_line, quote
from chalkboard.mail import queue, unread_report


def _describe(item: queue.OutboxItem) -> str:
    what = f"{item.actor} -> {', '.join(item.to[:8])}" if item.to else f"{item.actor}: {item.kind}"
    line = f"{item.id} {item.status} {item.accepted} {what}" + (
        f" > {one_line(item.subject, 120)}" * bool(item.subject)
    )
    return line + (f"\n  {one_line(item.reason)}" if item.reason else "")


@click.command("outbox")
@click.argument("item_id", metavar="[ID]", required=False)
@click.option("--drop", is_flag=True, help="Forget ID, so that it is never delivered.")
@click.option("--all", "everyone", is_flag=True, help="List every identity's items on this machine.")
@parsing.common_options
def command(item_id: str | None, drop: bool, everyone: bool) -> None:
    """List what is queued or came back; with ID, show it or drop it. Delivers nothing."""
    if drop and not item_id:
        raise click.UsageError("--drop needs the ID of what to drop.")
    session = opening.open_session()
    if not item_id:
        items = queue.items(session.hub, None if everyone else session.address)
        parsing.emit(
            {"items": [item._asdict() for item in items]}, "\n".join(map(_describe, items)) or "Nothing is queued."
        )
    elif drop:
        item, certain = queue.drop(session.hub, session.address, item_id)
        if not certain:
            parsing.remark(
                "warning: the hub is out of reach. If an earlier push was cut off, this may be there already."
            )
        unread_report.refresh(session)
        parsing.emit({"items": [item._replace(status="dropped")._asdict()]}, f"dropped {item.id}")
    else:
        item, body = queue.show(session.hub, session.address, item_id)
        parsing.emit(
            {"items": [item._asdict() | {"body": body}]}, _describe(item) + (f"\n\n{quote(body)}" if body else "")
        )
