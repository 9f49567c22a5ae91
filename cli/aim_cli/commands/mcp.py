from contextlib import closing
from pathlib import Path

import click

from aim_cli import context, output, parsing
from aim_daemon import loopback


@click.command("mcp")
@click.option("--http", "port", type=click.IntRange(0, 65535), metavar="PORT", help="Serve HTTP on loopback; 0: any.")
@click.option("--workspace", type=click.Path(exists=True, file_okay=False, path_type=Path), help="Act in this folder.")
@parsing.common_options
def command(port: int | None, workspace: Path | None) -> None:
    """Serve mail and reservations as MCP tools, over stdio or HTTP. `setup` registers this with a host.

    Everything is done as this server's identity. With --http it prints its URL and where its bearer token is.
    """
    from aim_daemon.mcp.server import Server
    from aim_daemon.mcp.workers import Workers

    folder = workspace or "."
    if port is None:
        with closing(Workers(lambda: context.session(folder), context.prepared)) as workers:
            Server(workers).run()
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
