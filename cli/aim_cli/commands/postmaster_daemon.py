import signal
import threading
import time

import click

from aim_cli import context, output, parsing, sweeping
from aim_postmaster.sweep import sweep
from chalkboard.base import ChalkboardError, clock
from chalkboard.delivery import watcher


@click.command("daemon")
@click.option("--interval", default="5", show_default=True, metavar="MINUTES", help="Between sweeps; 0.5 and 30s work.")
@parsing.postmaster_options
@parsing.common_options
def command(interval: str, api_url: str | None, notify: str | None) -> None:
    """Sweep again and again, until stopped.

    It prints only what it does, and a lasting fault only once. With --json, a line for each such sweep.
    """
    seconds, session, setup = watcher.interval(interval, "m"), context.open_session(), sweeping.setup(api_url, notify)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    output.remark(f"Sweeping {session.hub.location.name} every {clock.span(seconds)}.")
    said: list[str] = []
    try:
        while True:
            try:
                report = sweep(session, setup)
                remarks = sweeping.remarks(report)
                if any(verdict.action != "wait" or remarks != said for verdict in report.verdicts):
                    output.emit(
                        report.as_json(), "\n".join(f"{clock.stamp()} {line}" for line in sweeping.describe(report))
                    )
            except BrokenPipeError:
                raise
            except (ChalkboardError, OSError) as error:
                remarks = [f"warning: {error}"]
            for remark in remarks if remarks != said else ():
                output.remark(f"{clock.stamp()} {remark}")
            said = remarks
            time.sleep(seconds)
    except KeyboardInterrupt:
        output.remark("Stopped.")
