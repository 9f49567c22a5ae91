"""What the pages of one run of the board share."""

import secrets
from threading import Lock
from typing import NamedTuple
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from aim_daemon.board import spelling
from aim_daemon.board.board_door import BoardDoor
from aim_daemon.board.drafts import Drafts
from aim_daemon.board.indexing import Indexing
from aim_daemon.board.pulse import Pulse
from aim_daemon.prompt_hub import PromptHub
from chalkboard.base import ChalkboardError, addresses, ids
from chalkboard.mail import caveats, unsent
from chalkboard.session import Session


class Banner(NamedTuple):
    """How an action ended. `tone` is done, warning or refused."""

    tone: str
    headline: str
    detail: str = ""

    @classmethod
    def of(cls, error: ChalkboardError) -> "Banner":
        return cls("refused", error.cause, error.hint)


class Site:
    """`session` is who the board acts as. Pages, forms and drafts all ask here, at each request."""

    def __init__(self, session: Session) -> None:
        self.session = Session(session.workspace, BoardDoor(), PromptHub(session.hub))
        self.pulse = Pulse(self.session.hub)
        self.indexing = Indexing(self.session.hub)
        self.drafts = Drafts()
        self.acting = Lock()  # so that the second half of a double click finds the first one done
        self.done: dict[str, Response] = {}  # the answers to forms, by `Form.once`
        self.token = secrets.token_urlsafe(24)
        self.form_token = secrets.token_urlsafe(24)
        self.root = f"/{self.token}"
        self.notices: dict[str, Banner] = {}
        self.templates = spelling.environment()
        self.templates.globals.update(site=self, url=self.url, new_id=ids.new_id)
        self.templates.filters["caveats"] = lambda mail: caveats.of_mail(self.session.index, mail)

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

    def draft(self, name: str) -> dict[str, str]:
        return self.site.drafts.get(self.session, name) if self.site.identity else {}

    def render(self, template: str, status: int = 200, refusal: Banner | None = None, **values: object) -> HTMLResponse:
        """`here` is where the page refreshes itself from."""
        query = self.request.url.remove_query_params("notice").query
        outbox = unsent.items(self.session) if self.site.identity else []
        shared = {
            "version": self.version,
            "refusal": refusal,
            "here": self.request.url.path + (f"?{query}" if query else ""),
            "notice": refusal or self.site.notices.get(self.text("notice")),
            "queued": [item for item in outbox if item.status == "queued"],
            "returned": [item for item in outbox if item.status == "returned"],
        }
        page = self.site.templates.get_template(f"{template}.html").render(shared | values)
        return HTMLResponse(page, 422 if refusal else status)

    def redirect(self, notice: Banner, page: str = "", **query: object) -> RedirectResponse:
        """After an action, so that reloading does not repeat it. The notice stays here, where no link can forge it."""
        key = ids.new_id()
        self.site.notices[key] = notice
        return RedirectResponse(self.site.url(page, **query, notice=key), 303)
