from pathlib import Path

import click

from aim_cli import opening, parsing
from chalkboard.keys import delegates
from chalkboard.session import keystore


@click.command("grant")
@click.argument("task")
@click.option("--ttl", default="1h", show_default=True, metavar="TIME", help="How long the grant lasts.")
@click.option("--to", multiple=True, metavar="TO", help="The only recipients allowed. The default is anyone.")
@click.option("--once", is_flag=True, help="Allow one message.")
@click.option("--key", type=Path, metavar="FILE", help="Grant to this public key instead of a new one.")
@parsing.common_options
def command(task: str, ttl: str, to: tuple[str, ...], once: bool, key: Path | None) -> None:
    """Let team~TASK send signed mail with a key of its own. It gets an inbox for the answers."""
    delegate = delegates.grant(opening.open_session(), task, ttl, to, once=once, key=key)
    key_file = f"a copy of {delegate.file}" if delegate.file else "its private key"
    usage = f"It acts with --as {delegate.address}. In a sandbox, also set {keystore.KEY_VARIABLE} to {key_file}"
    parsing.emit(delegate._asdict(), f"{delegate.describe()}\n{usage}")
