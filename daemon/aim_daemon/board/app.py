"""Serving the board on loopback."""

import os
import socket
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from aim_daemon.board import forms, pages
from aim_daemon.board.protection import Protection
from aim_daemon.board.site import Site
from chalkboard.base.errors import ChalkboardError, Refused
from chalkboard.session import Session

_HOST = "127.0.0.1"


class Board:
    """Listens from the moment it is made, so `url` can be opened at once. Port 0 takes any free one."""

    def __init__(self, session: Session, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((_HOST, port))
        except OSError as error:
            raise Refused(
                f"The board cannot listen on port {port}: {os.strerror(error.errno or 0)}.",
                "Choose another --port, or leave it out to take a free one.",
                code="port",
            ) from None
        # Accepted connections inherit this; without it a small page waits 40 ms behind its own headers.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.site = Site(session)
        static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
        app = Starlette(
            routes=[Mount(self.site.root, routes=[*pages.ROUTES, *forms.ROUTES, static])],
            exception_handlers=dict.fromkeys((ChalkboardError, HTTPException), pages.failure),
        )
        app.state.site = self.site
        guard = Protection(app, self.site.token)
        origin = f"http://{_HOST}:{self._socket.getsockname()[1]}"
        self.url = f"{origin}{self.site.root}/"
        self.single_use_url = f"{origin}/{guard.ticket}"
        self._server = uvicorn.Server(
            uvicorn.Config(
                guard,
                log_config=None,
                log_level="error",
                access_log=False,  # each line would hold the token
                lifespan="off",
                ws="none",
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=5,
            )
        )

    def run(self) -> None:
        """Serve until the process is interrupted."""
        self.site.pulse.start()
        try:
            self._server.run([self._socket])
        finally:
            self.site.pulse.stop()
            self._socket.close()
