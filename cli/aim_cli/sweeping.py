"""What the postmaster's commands share."""

from itertools import groupby

from aim_cli import context, output
from aim_postmaster.bridge import access
from aim_postmaster.report import Report
from aim_postmaster.sweep import Alert, Setup, sweep
from chalkboard.base import count, first_few, one_line
from chalkboard.mail import render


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


def finish(report: Report, idle: str, *, only_bridge: bool = False) -> int:
    """Print it, and give the exit status. A failing bridge fails a whole sweep only if mail is waiting on it."""
    waiting = sum(verdict.action == "wait" for verdict in report.verdicts)
    output.emit(report.as_json(), "\n".join(describe(report)) or idle)
    for remark in remarks(report):
        output.remark(remark)
    if waiting:
        output.remark(f"Nobody has been told yet about {count(waiting, 'message')}. Nothing is lost.")
    return report.fault.ending if report.fault and (waiting or only_bridge) else 0


def sweep_once(chosen: Setup, *, dry_run: bool = False) -> int:
    report = sweep(context.open_session(), chosen, dry_run=dry_run)
    return finish(report, f"Nothing to do: looked at {count(report.examined, 'new message')}.")
