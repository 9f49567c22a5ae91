"""Serving the board on loopback."""

from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from aim_daemon import loopback
from aim_daemon.board import forms, pages
from aim_daemon.board.protection import Protection
from aim_daemon.board.site import Site
from chalkboard.base import ChalkboardError
from chalkboard.session import Session


class Board:
    """Listens from the moment it is made, so `url` can be opened at once. Port 0 takes any free one."""

    def __init__(self, session: Session, port: int = 0) -> None:
        self._socket = loopback.listen(port, "--port")
        self.site = Site(session)
        static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
        app = Starlette(
            routes=[Mount(self.site.root, routes=[*pages.ROUTES, *forms.ROUTES, static])],
            exception_handlers=dict.fromkeys((ChalkboardError, HTTPException), pages.failure),
        )
        app.state.site = self.site
        guard = Protection(app, self.site.token)
        origin = f"http://{loopback.HOST}:{self._socket.getsockname()[1]}"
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
        with self._socket, self.site.pulse:
            self._server.run([self._socket])
