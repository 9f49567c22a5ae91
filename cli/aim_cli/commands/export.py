from pathlib import Path

import click

from aim_cli import opening, parsing
from chalkboard.base import addresses, clock
from chalkboard.base.text import count
from chalkboard.export import bundle
from chalkboard.index.oversight import Selection


@click.command("export")
@click.argument("folder", type=Path)
@click.option("--format", "form", type=click.Choice(list(bundle.FORMATS)), default="site", show_default=True)
@click.option("--thread", "threads", multiple=True, metavar="ID", help="A thread's key, or the id of a message in it.")
@click.option("--team", "teams", multiple=True, metavar="ADDRESS", help="Mail from or to this address.")
@click.option("--since", metavar="WHEN", help="A date, or an age such as 7d.")
@click.option("--until", metavar="WHEN", help="A bare date includes its whole day.")
@click.option("--sign", is_flag=True, help="Sign the manifest with your key.")
@parsing.common_options
def command(
    folder: Path,
    form: str,
    threads: tuple[str, ...],
    teams: tuple[str, ...],
    since: str | None,
    until: str | None,
    sign: bool,
) -> None:
    """Write mail into the new FOLDER, as a site that opens from disk or as an mbox file.

    With no filter, all mail is written. Sealed mail appears without its text and attachments. Marks nothing read.
    `aim verify` checks the folder against its manifest.

    \b
      aim export review --thread bd-123 --sign
      aim export january --format mbox --since 2030-01-01 --until 2030-01-31
    """
    names = [name for typed in teams for name in addresses.split(typed) or [typed]]
    chosen = Selection(threads, names, *clock.period(since, until))
    done = bundle.export(opening.open_session(), folder, chosen, form=form, sign=sign)
    lines = [f"exported {count(done.messages, 'message')} in {count(done.threads, 'thread')}: {done.open}"]
    if done.fingerprint:
        lines.append(f"Signed with {done.fingerprint}")
    for warning in done.warnings:
        parsing.remark(f"warning: {warning}")
    parsing.emit(done._asdict(), "\n".join(lines))
