from collections.abc import Iterator

import click

from aim_cli import context, output, parsing
from aim_cli.checks import daemon_checks, host_checks, identity_checks, postmaster_checks
from chalkboard.base import ChalkboardError
from chalkboard.diagnostics import audit, doctor, key_checks
from chalkboard.diagnostics.doctor import Finding, Health


def _findings(with_audit: bool) -> Iterator[Finding]:
    check = "git"
    try:
        yield doctor.git_version(context.environment())
        check = "config"
        session = context.session(only_looks=True)
        yield doctor.configuration(session.workspace)
        check = "state"
        yield from doctor.examine(session)
    except ChalkboardError as error:
        yield doctor.fault(check, error)
        return
    except OSError as error:
        yield Finding(check, Health.FAULT, str(error), "Make that writable, or set AIM_STATE_DIR to a folder that is.")
        return
    checks = {"daemon": daemon_checks.findings, "guard": doctor.guard_findings, "hosts": host_checks.findings}
    checks |= {
        "keys": key_checks.findings,
        "postmaster": postmaster_checks.findings,
        "worktrees": identity_checks.findings,
    }
    for check, findings in (checks | ({"audit": audit.findings} if with_audit else {})).items():
        try:
            yield from findings(session)
        except ChalkboardError as error:
            yield doctor.fault(check, error)


@click.command("doctor")
@click.option("--audit", "with_audit", is_flag=True, help="Also look through the hub's history for tampering.")
@parsing.common_options
def command(with_audit: bool) -> None:
    """Check everything that mail depends on, and give the cure for each fault. Exits 1 if there is one."""
    worded = (each._replace(cure=each.cure and output.say(each.cure)) for each in _findings(with_audit))
    findings = list(dict.fromkeys(worded))
    healthy = all(finding.status != Health.FAULT for finding in findings)
    lines = [
        f"{finding.status:<8}{finding.check}: {finding.detail}" + (f"\n{'':8}{finding.cure}" if finding.cure else "")
        for finding in findings
    ]
    output.emit({"ok": healthy, "checks": [finding._asdict() for finding in findings]}, "\n".join(lines))
    if not healthy:
        raise click.exceptions.Exit(1)
