from contextlib import closing, suppress
from pathlib import Path

import click

from aim_cli import context, output, parsing
from aim_cli.hosts.catalog import HOSTS
from aim_daemon import loopback
from chalkboard.base import ChalkboardError
from chalkboard.session import Session


def _serve_a_host(folder: Path | str, named: str | None) -> None:
    """Over stdio, as the session that the host's hooks have settled."""
    from aim_cli.hosts.host_session import HostSession
    from aim_daemon.mcp.server import Server
    from aim_daemon.mcp.workers import Workers
    from chalkboard.roster import presence
    from chalkboard.session import bindings, lineage, processes

    environment, parent = context.environment(folder), processes.starter()
    host = (parent and parent.host) or named or ""  # Copilot also starts Claude Code's servers

    def find() -> Session:
        # Our variables name the session that started us, and the host may have gone on to another.
        anchor = bindings.session(environment, server.host_session or lineage.served_by(environment, parent))
        hub, address = output.chosen.get("hub"), output.chosen.get("address")
        return Session(
            HostSession(environment, host, anchor and anchor.id, hub, address).workspace(), context.Terminal()
        )

    with closing(Workers(find, context.prepared)) as workers:
        server = Server(workers)
        server.run()
    with suppress(ChalkboardError, OSError):
        if parent:  # our input has ended, perhaps because it was killed
            presence.saw_alive(find(), parent.mark)


@click.command("mcp")
@click.option("--http", "port", type=click.IntRange(0, 65535), metavar="PORT", help="Serve HTTP on loopback; 0: any.")
@click.option("--workspace", type=click.Path(exists=True, file_okay=False, path_type=Path), help="Act in this folder.")
@click.option("--host", type=click.Choice(list(HOSTS)), metavar="HOST", help="Act as `setup` chose for this host.")
@parsing.common_options
def command(port: int | None, workspace: Path | None, host: str | None) -> None:
    """Serve mail and reservations as MCP tools, over stdio or HTTP. `setup` registers this with a host.

    Everything is done as this server's identity. With --http it prints its URL and where its bearer token is.
    """
    from aim_daemon.mcp.server import Server
    from aim_daemon.mcp.workers import Workers

    folder = workspace or "."
    if port is None:
        _serve_a_host(folder, host)
        return
    from aim_daemon.mcp import http

    session = context.prepared(context.session(folder))
    path = http.token_file(session)
    token, listener = http.read_token(path), loopback.listen(port, "--http")
    url = f"http://{loopback.HOST}:{listener.getsockname()[1]}/mcp"
    output.emit(
        {"url": url, "address": session.address, "token_file": str(path)},
        f"Serving {session.address} at {url}\nThe bearer token is in {path}",
    )
    with closing(Workers(lambda: session)) as workers:
        http.serve(Server(workers), listener, token)
