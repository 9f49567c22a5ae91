import click

from aim_cli import context, output, parsing
from chalkboard.actions.reserve import DEFAULT_WAIT, Reserve
from chalkboard.base import Refused, clock


def _is_duration(word: str) -> bool:
    try:
        clock.duration(word)
    except Refused:
        return False
    return True


class _WithCommand(click.Command):
    """Click would mix the words after `--` with the patterns, and take the pattern after a bare --wait as its value."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--" in args:
            args, ctx.meta["run"] = args[: args.index("--")], args[args.index("--") + 1 :]
            if not ctx.meta["run"]:
                raise click.UsageError("Give a command after --.", ctx)
        words = [
            f"--wait={DEFAULT_WAIT}" if word == "--wait" and not _is_duration(following) else word
            for word, following in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, words)


def _perform(action: Reserve) -> int:
    if not (run := click.get_current_context().meta.get("run")):
        return context.perform(action)
    from chalkboard.reservations import holding

    session, action = context.session(), action.replace(command_to_run=True)
    holding.find_program(session.environment, run)
    granted = context.performer(session, action)(action)
    output.emit(granted.json)
    return holding.run(session, granted.value.leases, run)


command = parsing.command_for(Reserve, _perform, _WithCommand)
