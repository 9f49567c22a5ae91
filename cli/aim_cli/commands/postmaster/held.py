import click

from aim_cli import boundary, opening, parsing
from chalkboard.base import clock, hints
from chalkboard.base.text import count, one_line
from chalkboard.index.tables import Copy
from chalkboard.mail import present, render
from chalkboard.moderation import quarantine
from chalkboard.rules import escalation


def _line(copy: Copy) -> str:
    route = f"{render.name(copy.sender)} -> {render.name(copy.recipient)}"
    return f"  {copy.id} {copy.date[:16]}Z {route} > {one_line(copy.subject, 120)}"


@click.command("held")
@click.option("--limit", type=click.IntRange(0), default=20, show_default=True, help="Messages listed for each reason.")
@parsing.common_options
def command(limit: int) -> None:
    """List mail in quarantine, with why, and mail that is waiting for the bridge."""
    session = opening.open_session()
    offline = session.hub.try_sync()
    if offline and not session.hub.synced_at:
        raise offline
    groups, waiting = quarantine.held(session.index), escalation.waiting(session.index)

    def listed(copies: list[Copy]) -> dict[str, object]:
        messages = [present.summary(session, copy).as_json() for copy in copies[:limit]]
        return {"messages": messages, "remaining": len(copies) - len(messages)}

    def lines(heading: str, copies: list[Copy]) -> list[str]:
        return [heading, *map(_line, copies[:limit])] + [f"  and {len(copies) - limit:,} more"] * (len(copies) > limit)

    text = []
    for loop, copies in groups:
        why = one_line(f"{loop.rule}: {loop.reason}")
        text += lines(f"{f'Loop {one_line(loop.id, 96)}, ' * bool(loop.id)}{len(copies):,} held ({why})", copies)
    text.append(f"To let mail through: `{hints.command('postmaster release ID')}`" if groups else "Nothing is held.")
    if waiting:
        text += lines(f"Waiting for the bridge, so nobody has been told: {count(len(waiting), 'message')}", waiting)
        text.append(f"To file them, or learn why not: `{hints.command('postmaster escalate')}`")
    held = [
        {"loop": loop.id or None, "rule": loop.rule, "reason": loop.reason, **listed(copies)} for loop, copies in groups
    ]
    parsing.emit({"held": held, "waiting": listed(waiting)}, "\n".join(text))
    if offline:
        parsing.remark(f"warning: this is as of {clock.stamp(session.hub.synced_at)}. {offline}")
        raise click.exceptions.Exit(boundary.TRY_LATER)
