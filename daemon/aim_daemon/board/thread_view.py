"""Messages made ready for a thread's page, and their attachments."""

from typing import NamedTuple
from urllib.parse import quote

from markupsafe import Markup
from starlette.responses import Response

from aim_daemon.board.site import Site, Visit
from chalkboard.base import Refused, one_line
from chalkboard.format import State, markup, subjects
from chalkboard.index import Copy, Index
from chalkboard.mail import caveats, present, tracking, unsent
from chalkboard.mail.caveats import Caveat
from chalkboard.mail.present import Mail
from chalkboard.mail.tracking import Standing
from chalkboard.mail.unsent import Unsent
from chalkboard.rules import mail_state


class File(NamedTuple):
    name: str
    url: str
    size: int | None
    pictured: bool  # it is a picture that the body does not show itself


class ShownMail(NamedTuple):
    mail: Mail
    html: Markup
    files: list[File]
    standings: list[Standing]
    caveats: list[Caveat]
    own_subject: bool  # its subject is not the thread's
    aside: bool  # it answers something other than the message above it
    mine: bool  # the board's identity may acknowledge it

    @property
    def is_taken_back(self) -> bool:
        return caveats.is_taken_back(self.caveats)

    @property
    def unread_by(self) -> list[str]:
        """Those from whom its sender can still withdraw it."""
        return [one.recipient for one in self.standings if one.state in (State.UNREAD, State.HELD)]


class ShownUnsent(NamedTuple):
    unsent: Unsent
    html: Markup


def letters(site: Site, copies: list[Copy], subject: str) -> list[ShownMail]:
    found: list[ShownMail] = []
    for copy, mail in zip(copies, present.with_bodies(site.session, copies), strict=True):
        every = [one for one in site.session.index.copies.with_id(copy.id) if one.name == copy.name]
        mine = any(one.recipient == site.identity and _is_open(site.session.index, one) for one in every)
        aside = bool(found and mail.in_reply_to and mail.in_reply_to != found[-1].mail.id)
        standings = tracking.status_of(site.session, every).recipients
        marks = caveats.of_copies(site.session.index, every)
        html, files = _content(site, copy, mail)
        own_subject = subjects.topic(mail.subject) != subjects.topic(subject)
        found.append(ShownMail(mail, html, files, standings, marks, own_subject, aside, mine))
    return found


def unsent_letters(site: Site) -> list[ShownUnsent]:
    found = unsent.everything(site.session)
    return [ShownUnsent(one, Markup(markup.to_html(one.draft.body if one.draft else ""))) for one in found]


def unsent_in(site: Site, key: str, copies: list[Copy]) -> list[ShownUnsent]:
    """What the board's identity has written in this thread, and the hub lacks."""
    ids = {copy.id for copy in copies}
    return [
        shown
        for shown in unsent_letters(site)
        if (draft := shown.unsent.draft) and (draft.thread == key.lower() or draft.in_reply_to in ids)
    ]


def _is_open(index: Index, copy: Copy) -> bool:
    return copy.state == State.UNREAD or mail_state.is_owed(index, copy)


def _content(site: Site, copy: Copy, mail: Mail) -> tuple[Markup, list[File]]:
    urls = [site.url("file", copy=copy.key, position=position) for position in range(len(mail.attachments))]
    placed = set()

    def local_url(target: str) -> str | None:
        if (position := present.attachment_at(mail, target)) is None:
            return None
        placed.add(urls[position])
        return urls[position]

    html = Markup(markup.to_html(mail.body or "", local_url))
    files = []
    for attachment, url in zip(mail.attachments, urls, strict=True):
        name, size = attachment["name"], attachment["size"]
        pictured = bool(markup.image_type(name)) and url not in placed and not mail.locked
        files.append(File(one_line(name, 120), url, int(size[:15]) if size.isdecimal() else None, pictured))
    return html, files


def attachment(visit: Visit) -> Response:
    """Only a raster picture is shown. Anything else is a download, which the browser may not interpret."""
    key, position = visit.text("copy"), visit.number("position")
    for copy in visit.session.index.copies.with_key(key):
        if position < len((mail := present.summary(visit.session, copy)).attachments):
            listed = mail.attachments[position]
            kind = markup.image_type(listed["name"])
            name = quote(one_line(listed["name"], 200), safe="")
            headers = {
                "Content-Disposition": f"{'inline' if kind else 'attachment'}; filename*=UTF-8''{name}",
                "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
            }
            content = present.attachment_bytes(visit.session, mail, listed)
            return Response(content, headers=headers, media_type=kind or "application/octet-stream")
    raise Refused("There is no such attachment.", code="not_found")
