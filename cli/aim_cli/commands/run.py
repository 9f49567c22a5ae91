import os
import sys
from contextlib import suppress

import click

from aim_cli import context, output, parsing
from chalkboard.base import ChalkboardError, Refused, clock, do, ids, one_line

_LONGEST_PROMPT = 500


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.option("--quiet-for", default="5s", show_default=True, metavar="TIME", help="How long it must have been silent.")
@click.option("--prompt", metavar="TEXT", help="Also type this line on a timer.")
@click.option("--every", metavar="TIME", help="The timer for --prompt, such as 30m.")
@click.argument("agent", nargs=-1, required=True, metavar="-- COMMAND...")
@parsing.hub_options
def command(quiet_for: str, prompt: str | None, every: str | None, agent: tuple[str, ...]) -> None:
    """Run any terminal agent, and type it a fixed notice when mail has come and it has gone quiet.

    Mail text is never typed. Exits with the agent's status. Not on Windows.

    \b
      aim run -- aider
      aim run --as backend#night --prompt "Carry on with the backlog" --every 30m -- aider
    """
    if (prompt is None) != (every is None):
        raise click.UsageError("Give --prompt and --every together.")
    if prompt is not None and (not prompt.strip() or one_line(prompt, _LONGEST_PROMPT) != prompt):
        raise Refused(
            f"--prompt is one line of 1 to {_LONGEST_PROMPT} characters.", "Have it name a file with the rest."
        )
    quiet, period = clock.duration(quiet_for), clock.duration(every or "0", "m")
    if sys.platform == "win32":
        raise Refused(
            "This needs a pseudo-terminal, which Python lacks on Windows.",
            "Use it in WSL, or use " + do("setup", "HOST") + " or the daemon's --notify.",
            code="unsupported",
        )
    from aim_cli.hosts import terminal
    from aim_cli.hosts.prompter import Prompter
    from chalkboard.roster import presence
    from chalkboard.roster.presence import Activity
    from chalkboard.session import processes
    from chalkboard.tasks import departures

    session = context.open_session()
    identity = {"AIM_TEAM": session.chosen_address}
    if output.chosen.get("hub"):
        identity["AIM_HUB"] = str(session.hub.location.path or output.chosen.get("hub"))
    source, me = f"run {ids.new_id()}", processes.find(os.getpid())
    sessions = [session, *session.at_added_hubs()]

    def note(activity: Activity) -> None:
        for each in sessions:
            with suppress(ChalkboardError, OSError):  # the agent matters more
                presence.note(each, source, activity, me.mark if me else "")

    def note_silence(is_silent: bool) -> None:
        note(Activity.IDLE if is_silent else Activity.WORKING)

    with Prompter(sessions, prompt, period) as prompter:
        status = terminal.run(agent, identity | {"AIM_RUN": source}, prompter.next_line, quiet, note_silence)
    note(Activity.EXITED)
    for each in sessions:
        departures.report(each, [each.address])
    if prompter.trouble:
        output.remark(f"warning: mail could not be watched at the end. {prompter.trouble}")
    raise click.exceptions.Exit(status)
