from collections.abc import Callable, Sequence
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.base import TryLater, clock
from chalkboard.reservations import reserving
from chalkboard.reservations.reserving import Reserved
from chalkboard.rules.leases import Lease
from chalkboard.session import Session

DEFAULT_WAIT = "10m"


class Reserve(Action[Reserved], command="reserve", sandboxed=Sandboxed.ASKS):
    """Reserve files before editing them: all of the patterns, or none.

    A pattern is a file, a folder or a quoted glob, relative to the current folder. With a command, the lease lasts as
    long as it runs. Exits 1 if someone else is in the way, and 75 if the hub gave no verdict.

    \b
    aim reserve 'src/api/**' docs/api.md --reason 'Renaming the endpoints'
    aim reserve package-lock.json --wait -- npm install
    """

    patterns: Annotated[Sequence[str], argument("PATTERN... [-- COMMAND]")]
    ttl: Annotated[
        str | None, Input("How long the lease lasts.  [default: 1h; with a command, 15m, renewed]", "TIME")
    ] = None
    shared: Annotated[bool, Input("Allow other shared leases and all commits; keep out exclusive leases.")] = False
    reason: Annotated[str, Input("Shown to whoever is held up.", "TEXT")] = ""
    wait: Annotated[str | None, Input(f"Wait for the holder, by default up to {DEFAULT_WAIT}.", "[TIME]")] = None
    command_to_run: bool = False

    def run(self, session: Session) -> Answer[Reserved]:
        # With a command it is short, because this is how long the files stay reserved after `kill -9`.
        ttl = ("15m" if self.command_to_run else "1h") if self.ttl is None else self.ttl
        wait = 0 if self.wait is None else clock.duration(self.wait)

        def keep_watch(in_the_way: list[Lease], has_changed: Callable[[], bool], seconds: float) -> None:
            from chalkboard.tasks import waiting

            waiting.for_leases(session, in_the_way, has_changed, seconds)

        terms = (ttl, self.shared, self.reason, wait, self.command_to_run)
        granted = reserving.reserve(session, self.patterns, *terms, keep_watch)
        session.warn(*granted.warnings)
        return answer(granted)

    def without_daemon(self, session: Session, failure: TryLater) -> Answer[Reserved]:
        cause = f"{failure.cause} A reservation is never left queued: nothing was reserved."
        raise TryLater(cause, failure.advice, code=failure.code)
