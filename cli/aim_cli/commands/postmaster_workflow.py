from pathlib import Path

import click

from aim_cli import context, output, parsing
from aim_postmaster import workflow
from chalkboard.rules import escalation, postmaster_policy


@click.command("workflow")
@click.option(
    "--install", metavar="SOURCE", help="Where the runner gets Chalkboard, such as git+https://HOST/OWNER/NAME@TAG."
)
@click.option(
    "--output", "file", metavar="FILE", help="Write the file here, or with - print it, and leave the hub alone."
)
@parsing.common_options
def command(install: str | None, file: str | None) -> None:
    """Commit a GitHub Actions file to the hub, so that it needs no server, and say what that will cost."""
    session = context.open_session()
    session.hub.sync()
    source = workflow.installed_from() if install is None else install
    text = workflow.render(session.hub.mirror.branch.removeprefix("refs/heads/"), source)
    cost, delay = workflow.cost(session), None
    if not file:
        delay = workflow.publish(session, text)
    elif file != "-":
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        Path(file).write_bytes(text.encode())
    status = "written" if file else "queued" if delay else "committed"
    result = {"path": file or workflow.PATH, "status": status, "text": text, "minutes_a_month": cost._asdict()}
    output.emit(result, text.rstrip("\n") if file == "-" else f"{status} {file or workflow.PATH}")
    output.remark(
        f"Cost: each run is billed as at least one minute. That is {cost.idle:,} Actions minutes a month when idle, "
        f"and about {cost.at_recent_traffic:,} at this hub's recent traffic. "
        "GitHub Free includes 2,000 for private repositories; public ones pay nothing."
    )
    if delay:
        output.remark(f"warning: {delay} GitHub takes a workflow only from credentials with the workflow scope.")
    if not source:
        output.remark(
            f"warning: it cannot run until the repository variable {workflow.SOURCE_VARIABLE} says where to install "
            "Chalkboard from. Or run this again with --install."
        )
    if not postmaster_policy.bridge(session.index).enabled:
        session.warn("this hub has no bridge, so the workflow will only moderate. " + escalation.set_up_hint())
