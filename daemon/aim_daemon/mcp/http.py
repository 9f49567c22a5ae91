"""Streamable HTTP on loopback, for one address, behind a bearer token."""

import hmac
import re
import secrets
import socket
from contextlib import suppress
from pathlib import Path

import uvicorn
from mcp.server import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from aim_daemon import loopback
from chalkboard.base import Refused, addresses, decode, files, limits
from chalkboard.session import Session


def token_file(session: Session) -> Path:
    """The file with this address's token, made on first use. Deleting it revokes the token at the next start."""
    folder = session.environment.config / "mcp" / session.hub.location.key
    path = folder / f"{addresses.folder_of(session.address)}.token"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.locked(path.with_name("lock")):
        if not path.exists():
            files.write_atomically(path, secrets.token_urlsafe(32).encode(), mode=0o600)
    return path


def read_token(path: Path) -> str:
    with suppress(UnicodeError):
        if re.fullmatch(r"[!-~]{20,500}", token := decode(path.read_bytes()).strip()):
            return token
    raise Refused(f"{path} does not hold a token of 20 to 500 characters.", "Delete it to get a new one.")


def _requiring(token: str, app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), token.encode()):
                problem = {"error": "Send `Authorization: Bearer TOKEN`, from the file named when the server started."}
                return await JSONResponse(problem, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
        return await app(scope, receive, send)

    return guarded


def serve(server: MCPServer, listener: socket.socket, token: str) -> None:
    hosts = [f"{name}:{listener.getsockname()[1]}" for name in (loopback.HOST, "localhost")]
    app = server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        json_cancel_on_disconnect=True,
        max_request_body_size=7 * limits.BODY_BYTES,  # JSON spells a byte in up to six
        transport_security=TransportSecuritySettings(
            allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts]
        ),
    )
    settings = uvicorn.Config(_requiring(token, app), log_level="warning", ws="none", timeout_graceful_shutdown=2)
    uvicorn.Server(settings).run([listener])
