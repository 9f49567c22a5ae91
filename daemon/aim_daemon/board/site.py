"""What the pages of one run of the board share."""

import secrets
from functools import cached_property
from threading import Lock
from typing import NamedTuple
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse

from aim_daemon.board import spelling
from aim_daemon.board.board_door import BoardDoor
from aim_daemon.board.drafts import Drafts
from aim_daemon.board.indexing import Indexing
from aim_daemon.board.keyring import Keyring, Unlocked, Voice
from aim_daemon.board.last_visit import LastVisit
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

    @classmethod
    def queued(cls, reason: object, *more: str) -> "Banner":
        cause = "".join(str(reason or "").partition(". ")[:2])  # the overview and the outbox give the cure
        return cls("warning", "Queued.", " ".join(["It goes out by itself, so do not do it again.", cause, *more]))


class Site:
    """`session` is who the board acts as, and never holds a person's key: the keyring lends that to one request."""

    def __init__(self, session: Session) -> None:
        workspace = session.workspace._replace(address=session.workspace.address or addresses.HUMAN)
        self.session = Session(workspace, BoardDoor(), PromptHub(session.hub))
        self.pulse = Pulse(self.session.hub)
        self.indexing = Indexing(self.session.hub)
        self.drafts = Drafts()
        self.acting = Lock()  # so that the second half of a double click finds the first one done
        self.done: dict[str, str] = {}  # where each form led, by `Form.once`
        self.token = secrets.token_urlsafe(24)
        self.form_token = secrets.token_urlsafe(24)
        self.root = f"/{self.token}"
        self.keyring = Keyring(self.session, self.root)
        self.last_visit = LastVisit(self.session.hub)
        self.notices: dict[str, Banner] = {}
        self.templates = spelling.environment()
        self.templates.globals.update(site=self, url=self.url, new_id=ids.new_id)
        self.templates.filters["caveats"] = lambda mail: caveats.of_mail(self.session.index, mail)

    @property
    def identity(self) -> str:
        return self.session.address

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

    @cached_property
    def unlocked(self) -> Unlocked | None:
        """What this browser's cookie claims. That is enough to show, and not to act."""
        return self.site.keyring.of(self.request)

    @property
    def voice(self) -> Voice:
        return self.site.keyring.voice(self.unlocked)

    @property
    def person(self) -> str | None:
        return self.unlocked.session.person.name if self.unlocked and self.unlocked.session.person else None

    @property
    def sender(self) -> str:
        """Whom mail would be from, as a form names it."""
        marks = {Voice.AGENT: "", Voice.PERSON: f" (signed by {self.person})", Voice.LOCKED: " (signed, once unlocked)"}
        return self.site.identity + marks.get(self.voice, " (unsigned)")

    def text(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    def number(self, name: str) -> int:
        typed = self.text(name)
        return int(typed) if typed.isdecimal() and len(typed) < 16 else 0

    def draft(self, name: str) -> dict[str, str]:
        return self.site.drafts.get(self.session, name)

    def render(self, template: str, status: int = 200, refusal: Banner | None = None, **values: object) -> HTMLResponse:
        """`here` is where the page refreshes itself from."""
        query = self.request.url.remove_query_params("notice").query
        outbox = unsent.items(self.session)
        shared = {
            "version": self.version,
            "voice": self.voice,
            "person": self.person,
            "sender": self.sender,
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
