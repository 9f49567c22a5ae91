"""What the postmaster's commands share."""

from itertools import groupby

import click

from aim_cli import context, output, parsing
from aim_postmaster.bridge import access
from aim_postmaster.report import Report
from aim_postmaster.sweep import Alert, Setup
from chalkboard.base import count, first_few, one_line
from chalkboard.mail import render

dry_run_option = click.option("--dry-run", is_flag=True, help="Change nothing, and explain each verdict.")


def setup_options(function: parsing.Function) -> parsing.Function:
    notify = "Run this shell command when there is new mail for a person. The facts are in its environment."
    api_url = "The API of GitHub Enterprise (https://HOST/api/v3) or Gitea (https://HOST/api/v1)."
    function = click.option("--notify", metavar="COMMAND", help=notify)(function)
    return click.option("--api-url", metavar="URL", help=api_url)(function)


def setup(api_url: str | None, notify: str | None) -> Setup:
    command = notify or access.user_setting(context.environment(), "notify")

    def run(calls: list[Alert]) -> None:
        from aim_daemon import nudge

        first = max(calls, key=lambda call: call.urgent)
        more = f" (and {len(calls) - 1} more)" * (len(calls) > 1)
        notice = f"Mail from {render.name(first.sender)}: {first.subject}{more} {first.url or ''}".rstrip()
        facts = {"AIM_MAIL_SUBJECT": first.subject, "AIM_ISSUE_URL": first.url or "", "AIM_MAIL_NOTICE": notice}
        arrivals = [nudge.Arrival(call.id, call.sender, call.urgent) for call in calls]
        nudge.run_command(str(command), "human", arrivals, more=facts)

    return Setup(api_url and access.api_url(context.environment(), api_url), run if command else None)


def describe(report: Report) -> list[str]:
    """A line for each verdict, those that differ only in their id sharing one."""
    lines = []
    for shared, group in groupby(report.verdicts, lambda verdict: verdict._replace(id="")):
        names = [verdict.id for verdict in group]
        listed = first_few(names, 5, " ")
        to = f" (to {render.name(shared.recipient)})" if shared.recipient else ""
        why = ": ".join(filter(None, [shared.rule, shared.detail, shared.url]))
        lines.append(one_line(f"{'would ' * report.dry_run}{shared.action} {listed}{to}: {why}", 1000))
    return lines


def remarks(report: Report) -> list[str]:
    return [f"warning: {warning}" for warning in [*report.warnings, *([report.fault] if report.fault else [])]]


def finish(report: Report, idle: str, *, only_bridge: bool = False) -> None:
    """Print the report. A failing bridge fails a whole sweep only if mail is waiting on it."""
    waiting = sum(verdict.action == "wait" for verdict in report.verdicts)
    output.emit(report.as_json(), "\n".join(describe(report)) or idle)
    for remark in remarks(report):
        output.remark(remark)
    if waiting:
        output.remark(f"Nobody has been told yet about {count(waiting, 'message')}. Nothing is lost.")
    if report.fault and (waiting or only_bridge):
        raise click.exceptions.Exit(report.fault.ending)
