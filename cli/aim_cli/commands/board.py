import sys
from contextlib import suppress
from importlib.util import find_spec

import click

from aim_cli import context, output, parsing
from chalkboard.base import addresses, do, missing_extra


@click.command("board")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Listen here, not on a free port.")
@click.option("--open/--no-open", "browse", default=None, help="Open it in a browser.  [default: on a terminal]")
@parsing.common_options
def command(port: int, browse: bool | None) -> None:
    """Oversee the hub in a browser, until Ctrl-C. Looking marks nothing read.

    It acts as the person, and asks in the page for the passphrase. With --as it acts as that agent.
    The board listens on this machine only, and its address holds a token that lasts for this run.
    """
    if not all(map(find_spec, ("jinja2", "markdown_it", "python_multipart", "starlette", "uvicorn"))):
        raise missing_extra("The board", "web")
    from aim_daemon.board.app import Board

    session = context.open_session()
    board = Board(session if output.chosen.get("address") else session.acting_as(addresses.HUMAN), port)
    if not session.hub.synced_at:
        output.remark("Reading the hub for the first time...")
        board.site.pulse.sync()
    if lack := session.fetch_history():
        session.warn(str(lack))
    identity = board.site.identity
    with suppress(KeyboardInterrupt):
        output.emit({"url": board.url, "address": identity}, board.url)
        more = ", but cannot sign as a person" if identity == addresses.HUMAN else f" and act as {identity}"
        output.remark(f"Whoever has this address can read the hub{more}. Ctrl-C stops the board.")
        if sys.stdout.isatty() and not output.wants_json() if browse is None else browse:
            import threading
            import webbrowser

            # A text-mode browser returns only when it is closed.
            threading.Thread(target=webbrowser.open, args=(board.single_use_url,), daemon=True).start()
        board.run()
    if session.hub.outbox.names():
        output.remark(session.say("Something is still queued. To deliver it: " + do("mail flush")))
