import pkgutil
from collections.abc import Iterator
from importlib import import_module

import click

from aim_cli import checks, opening, parsing
from chalkboard.base.errors import ChalkboardError
from chalkboard.diagnostics import doctor
from chalkboard.diagnostics.doctor import Finding, Health
from chalkboard.session import Session


def _findings(audit: bool) -> Iterator[Finding]:
    check = "git"
    try:
        yield doctor.git_version()
        check = "config"
        session = Session(opening.workspace())
        yield doctor.configuration(session.workspace)
        check = "state"
        yield from doctor.examine(session)
    except ChalkboardError as error:
        yield doctor.fault(check, error)
        return
    except OSError as error:
        yield Finding(check, Health.FAULT, str(error), "Make that writable, or set AIM_STATE_DIR to a folder that is.")
        return
    for module in pkgutil.iter_modules(checks.__path__):
        try:
            if audit or module.name != "audit":
                yield from import_module(f"{checks.__name__}.{module.name}").findings(session)
        except ChalkboardError as error:
            yield doctor.fault(module.name, error)


@click.command("doctor")
@click.option("--audit", is_flag=True, help="Also look through the hub's history for tampering.")
@parsing.common_options
def command(audit: bool) -> None:
    """Check everything that mail depends on, and give the cure for each fault. Exits 1 if there is one."""
    findings = list(dict.fromkeys(_findings(audit)))
    healthy = all(finding.status != Health.FAULT for finding in findings)
    lines = [
        f"{finding.status:<8}{finding.check}: {finding.detail}" + (f"\n{'':8}{finding.cure}" if finding.cure else "")
        for finding in findings
    ]
    parsing.emit({"ok": healthy, "checks": [finding._asdict() for finding in findings]}, "\n".join(lines))
    if not healthy:
        raise click.exceptions.Exit(1)
