"""Who may talk to the board, and what a browser may do with its pages.

The token is the first segment of every path. A cookie would not do: browsers send it to every other port of the
machine too, such as a development server that an agent has just started.
"""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chalkboard.base import limits

# A body may triple when it is percent-encoded, and a line break is sent as two characters.
LARGEST_FORM = 6 * limits.BODY_BYTES + limits.HEADER_BYTES
LARGEST_UPLOAD = LARGEST_FORM + limits.ATTACHMENTS * limits.ATTACHMENT_BYTES

_LOOPBACK = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Not no-referrer, under which a browser sends our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


def same_secret(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


class Protection:
    """`ticket` stands for the token once. It is what goes on a browser's command line, which other users can read."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app = app
        self.token = token
        self.ticket = secrets.token_urlsafe(24)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._intercept(scope) or self.app)(scope, receive, send_with_headers)

    def _intercept(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # Any port will do, so that the board works through an SSH tunnel.
        name, _, port = host.partition(":")
        if name not in _LOOPBACK or (port and not port.isdigit()):
            return PlainTextResponse("The board answers only to 127.0.0.1 and localhost.", 403)
        given = scope["path"].removeprefix("/").partition("/")[0]
        if same_secret(given, self.ticket):
            self.ticket = secrets.token_urlsafe(24)
            return RedirectResponse(f"/{self.token}/", 303)
        if not same_secret(given, self.token):
            return PlainTextResponse("Open the address that `aim board` printed. It changes with every run.", 403)
        if scope["method"] in ("GET", "HEAD"):
            return None
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("That form was not sent from the board.", 403)
        length = headers.get("content-length", "")
        if not length.isdecimal() or "transfer-encoding" in headers:
            return PlainTextResponse("A form must state its length.", 411)
        if headers.get("content-type", "").startswith("multipart/"):
            too_much = "That is over the limit of 20 attachments of 10 MiB. Go back and choose fewer."
            return PlainTextResponse(too_much, 413) if int(length) > LARGEST_UPLOAD else None
        if int(length) > LARGEST_FORM:
            return PlainTextResponse("That is over the limit of 1 MiB for a body. Go back and shorten it.", 413)
        return None
