"""What the pages of one run of the board share."""

import secrets
from typing import NamedTuple
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse

from aim_daemon.board import spelling
from aim_daemon.board.indexing import Indexing
from aim_daemon.board.pulse import Pulse
from chalkboard.base import ChalkboardError, addresses, ids
from chalkboard.base.hints import Shell, Step, Tip
from chalkboard.mail import queue
from chalkboard.session import Door, Session


class Banner(NamedTuple):
    """How an action ended. `tone` is done, warning or refused."""

    tone: str
    headline: str
    detail: str = ""

    @classmethod
    def of(cls, error: ChalkboardError) -> "Banner":
        return cls("refused", error.cause, error.hint)


class BoardDoor(Door):
    def word(self, part: Step | Tip, shell: Shell) -> str:
        return shell.word_without_flags(part)


class Site:
    def __init__(self, session: Session) -> None:
        self.session = session.through(BoardDoor())
        self.pulse = Pulse(session.hub)
        self.indexing = Indexing(session.hub)
        self.token = secrets.token_urlsafe(24)
        self.form_token = secrets.token_urlsafe(24)
        self.root = f"/{self.token}"
        self.notices: dict[str, Banner] = {}
        self.templates = spelling.environment()
        self.templates.globals.update(site=self, url=self.url, new_id=ids.new_id)

    @property
    def identity(self) -> str | None:
        return self.session.address if self.session.workspace.address else None

    @property
    def onlooker(self) -> Session:
        """For the library's listings, which want an identity to name. Never for acting."""
        return self.session if self.identity else self.session.acting_as(addresses.HUMAN)

    def url(self, page: str = "", **query: object) -> str:
        given = {name: value for name, value in query.items() if value}
        return f"{self.root}/{page}" + (f"?{urlencode(given, errors='replace')}" if given else "")


class Visit:
    """One request. Make it before reading the index, so that a change made meanwhile leaves the page out of date."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.site: Site = request.app.state.site
        self.session = self.site.session
        self.version = self.site.pulse.beat()

    def text(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    def number(self, name: str) -> int:
        typed = self.text(name)
        return int(typed) if typed.isdecimal() and len(typed) < 16 else 0

    def render(self, template: str, status: int = 200, refusal: Banner | None = None, **values: object) -> HTMLResponse:
        """`here` is where the page refreshes itself from."""
        query = self.request.url.remove_query_params("notice").query
        shared = {
            "version": self.version,
            "here": self.request.url.path + (f"?{query}" if query else ""),
            "notice": refusal or self.site.notices.pop(self.text("notice"), None),
            "queued": len(self.session.hub.outbox.names()),
            "returned": queue.returned(self.session) if self.site.identity else [],
        }
        page = self.site.templates.get_template(f"{template}.html").render(shared | values)
        return HTMLResponse(page, 422 if refusal else status)

    def redirect(self, notice: Banner, page: str = "", **query: object) -> RedirectResponse:
        """After an action, so that reloading does not repeat it. The notice stays here, where no link can forge it."""
        key = ids.new_id()
        self.site.notices[key] = notice
        return RedirectResponse(self.site.url(page, **query, notice=key), 303)
