from pathlib import Path

import click

from aim_cli import opening, parsing
from chalkboard.base import clock
from chalkboard.base.errors import ChalkboardError, Refused
from chalkboard.reservations import reserving

_DEFAULT_WAIT = "10m"


def _is_duration(word: str) -> bool:
    try:
        clock.duration(word)
    except Refused:
        return False
    return True


class _Reserve(click.Command):
    """Click would mix the words after `--` with the patterns, and take the pattern after a bare --wait as its value."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--" in args:
            args, ctx.meta["run"] = args[: args.index("--")], args[args.index("--") + 1 :]
            if not ctx.meta["run"]:
                raise click.UsageError("Give a command after --.", ctx)
        words = [
            f"--wait={_DEFAULT_WAIT}" if word == "--wait" and not _is_duration(following) else word
            for word, following in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, words)


def _say_waiting(obstacle: ChalkboardError) -> None:
    parsing.remark(f"Waiting. {obstacle.cause}")


@click.command("reserve", cls=_Reserve)
@click.argument("patterns", nargs=-1, required=True, metavar="PATTERN... [-- COMMAND]")
@click.option("--ttl", metavar="TIME", help="How long the lease lasts.  [default: 1h; with a command, 15m, renewed]")
@click.option("--shared", is_flag=True, help="Allow other shared leases and all commits; keep out exclusive leases.")
@click.option("--reason", default="", metavar="TEXT", help="Shown to whoever is held up.")
@click.option("--wait", default="0", metavar="[TIME]", help=f"Wait for the holder, by default up to {_DEFAULT_WAIT}.")
@parsing.common_options
@click.pass_context
def command(
    ctx: click.Context, patterns: tuple[str, ...], ttl: str | None, shared: bool, reason: str, wait: str
) -> None:
    """Reserve files before editing them: all of the patterns, or none.

    A pattern is a file, a folder or a quoted glob, relative to the current folder. With a command, the lease lasts as
    long as it runs. Exits 1 if someone else is in the way, and 75 if the hub gave no verdict.

    \b
    aim reserve 'src/api/**' docs/api.md --reason 'Renaming the endpoints'
    aim reserve package-lock.json --wait -- npm install
    """
    session, run, seconds = opening.open_session(), ctx.meta.get("run"), reserving.DEFAULT_TTL
    if run:
        from chalkboard.reservations import holding

        holding.find_program(run)
        seconds = holding.DEFAULT_TTL
    grant = reserving.reserve(
        session,
        patterns,
        ttl=seconds if ttl is None else clock.duration(ttl),
        shared=shared,
        reason=reason,
        wait=clock.duration(wait),
        folder=Path.cwd(),
        for_command=bool(run),
        on_wait=_say_waiting,
    )
    for warning in grant.warnings:
        parsing.remark(f"warning: {warning}")
    parsing.emit(grant.as_json(), "" if run else grant.describe())
    if run:
        ctx.exit(holding.run(session, grant.leases, run, parsing.remark))
