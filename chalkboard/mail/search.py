"""Full-text search over all mail that the hub has ever held, newest first."""

import re
from functools import partial
from typing import NamedTuple

from chalkboard.base import Refused, Wording, addresses, clock, ids, one_line, tip
from chalkboard.format import words
from chalkboard.index import Copy, full_text
from chalkboard.index.database import IndexDamaged
from chalkboard.index.tables import END
from chalkboard.mail import present, render, threads
from chalkboard.mail.present import Mail
from chalkboard.rules import directory, pauses
from chalkboard.session import Session, View

_QUERY_CHARACTERS = 1000
_SEALED_OPENED = 200
_ID_PREFIX = 6  # anything shorter is too often a word


class Query(NamedTuple):
    text: str
    sender: str | None = None
    to: str | None = None
    since: str | None = None
    until: str | None = None
    thread: str | None = None
    syntax: bool = False  # read quotes, brackets, AND, OR, NOT and a final * in `text`


class Hit(NamedTuple):
    mail: Mail  # without its body
    excerpt: words.Excerpt

    @property
    def marked(self) -> str:
        return "".join(f"«{piece}»" if matched else piece for piece, matched in self.excerpt)

    def describe(self) -> str:
        mail = self.mail
        to = render.name(mail.to[0]) + (f" +{len(mail.to) - 1}" if mail.to[1:] else "")
        route = f"{render.name(mail.sender)} to {to}"
        heading = f"{mail.id} {render.when(mail.date)} {route} ({', '.join(render.flags(mail))})"
        return f"{heading} > {one_line(mail.subject, 120)}" + (f"\n  > {self.marked}" if self.excerpt else "")


class Extent(NamedTuple):
    """Where a page stands among all the matches."""

    total: int  # no more than were to be counted
    previous: str | None  # the cursor of the page before, which is empty for the first page


class Results(NamedTuple):
    view: View
    hits: list[Hit]
    next: str | None  # the cursor of the following page
    doubts: tuple[str, ...] = ()  # about filters that may be why nothing matches
    extent: Extent | None = None

    def as_json(self) -> dict[str, object]:
        messages = [hit.mail.as_json() | {"excerpt": hit.marked} for hit in self.hits]
        return self.view.as_json() | {"messages": messages, "next": self.next}

    def describe(self, say: Wording) -> str:
        nothing = "Nothing that had arrived by then matches." if self.view.offline else "Nothing matches."
        more = [say(tip("cursor", f"For older matches, add {{}} {self.next}"))] if self.next else []
        return "\n".join([self.view.describe(), *([hit.describe() for hit in self.hits] or [nothing]), *more])


def _address_facets(session: Session, kind: str, typed: str) -> str:
    address = directory.canonical(session.index, addresses.fold(one_line(typed)))
    spellings = {typed.strip(), address, *directory.aliases(session.index, address)}
    return f"facets: ({' OR '.join(full_text.facet(kind, name) for name in spellings)})"


def _term(session: Session, term: str) -> str:
    """A word that is a thread's key or a message's id finds that mail too."""
    expression, copies, facets = words.Terms(term, syntax=False).expression, session.index.copies, []
    if copies.in_thread(one_line(term), 1):
        facets.append(full_text.facet("thread", term))
    if wanted := ids.as_id(term):
        begun = copies.ids_starting(wanted, 2) if len(wanted) >= _ID_PREFIX else []
        named = [wanted] if copies.first(wanted) else begun if len(begun) == 1 else []
        facets += [full_text.facet("id", message_id) for message_id in named]
    return expression and f"({' OR '.join([f'text: ({expression})', *(f'facets: {one}' for one in facets)])})"


def _expression(session: Session, query: Query, terms: words.Terms) -> str:
    if query.syntax:
        parts = [f"text: ({terms.expression})"] if terms.expression else []
    else:
        parts = [part for term in query.text.split() if (part := _term(session, term))]
    parts += [_address_facets(session, kind, name) for kind, name in (("from", query.sender), ("to", query.to)) if name]
    if query.thread:
        parts.append(f"facets: {full_text.facet('thread', threads.key_of(session, query.thread))}")
    if not (parts or query.since or query.until):
        raise Refused("There is nothing to search for.", "Give some text, or a filter such as the sender.")
    return " AND ".join(parts)


def _doubts(session: Session, query: Query) -> tuple[str, ...]:
    """A name without an inbox is no error, since old and hand-typed mail can bear any."""
    index, found = session.index, []
    for typed in filter(None, (query.sender, query.to)):
        address = directory.canonical(index, addresses.fold(one_line(typed, 80)))
        if address != addresses.POSTMASTER and not directory.exists(index, address):
            near = addresses.nearest(address, directory.known(index))
            found.append(f"No inbox is named {render.name(address)}.{addresses.suggestion(near)}")
    return tuple(found)


def _cursor(session: Session, n: int) -> str:
    return f"2-{session.index.epoch[:4]}-{n}"


def _extent(session: Session, matches: full_text.Matches, before: int, limit: int, most: int) -> Extent:
    total, newer = len({found[1:] for found in matches.before(END, most)}), matches.since(before, limit + 1)
    return Extent(total, _cursor(session, newer[limit][0]) if newer[limit:] else "" if newer else None)


def _position(session: Session, cursor: str | None) -> int:
    if not cursor:
        return END
    if found := re.fullmatch(rf"2-{session.index.epoch[:4]}-([0-9]{{1,12}})", cursor):
        return int(found[1])
    raise Refused("That cursor is not from this index.", "Search again without it.", code="bad_cursor")


def _copy(session: Session, message_id: str, name: str) -> Copy | None:
    copies = [copy for copy in session.index.copies.with_id(message_id) if not copy.problem]
    named = [copy for copy in copies if copy.name == name] or copies  # it may have been renamed by hand
    return next(iter(threads.one_each(pauses.shown_to(session.address, named), session.address)), None)


def _my_sealed_mail(session: Session) -> list[tuple[Copy, str]]:
    copies = threads.one_each(session.index.copies.sealed_for(session.address, _SEALED_OPENED), session.address)
    return [(copy, mail.body or "") for copy, mail in zip(copies, present.with_bodies(session, copies), strict=True)]


def search(
    session: Session,
    query: Query,
    limit: int = 20,
    cursor: str | None = None,
    max_age: float | None = 0,
    excerpts: bool = True,
    count_to: int = 0,
) -> Results:
    """Every term must be in the subject or the body, or be the id or the thread's key.

    Marks nothing read, and works with the hub out of reach. `count_to` asks for the extent.
    Without `excerpts` no body is read, which is most of a search's time.
    """
    if len(query.text) > _QUERY_CHARACTERS:
        raise Refused("A search has at most 1,000 characters.", "Use a few distinctive words.", code="too_large")
    terms = words.Terms(query.text, query.syntax)
    view, period = session.look(max_age), clock.period(query.since or None, query.until or None)
    view = view._replace(offline=session.fetch_history(period[0], view.offline) or view.offline)
    expression, before = _expression(session, query, terms), _position(session, cursor)

    def attempt() -> tuple[list[tuple[int, str, str]], Extent | None]:
        with full_text.opened(session.hub, partial(session.door.progress, "Indexing mail for search")) as database:
            opened = _my_sealed_mail(session) if query.text and full_text.has_sealed(database) else []
            matches = full_text.Matches(database, expression, period, opened)
            extent = _extent(session, matches, before, limit, count_to) if count_to else None
            return matches.before(before, limit + 1), extent

    try:
        found, extent = attempt()
    except IndexDamaged:
        full_text.discard(session.hub.derived)
        found, extent = attempt()
    copies = threads.one_each(filter(None, (_copy(session, message_id, name) for _, message_id, name in found[:limit])))
    if excerpts:
        opened = present.with_bodies(session, copies)
        hits = [Hit(mail._replace(body=None), terms.excerpt(mail.subject, mail.body or "")) for mail in opened]
    else:
        hits = [Hit(present.summary(session, copy), []) for copy in copies]
    following = _cursor(session, found[limit - 1][0]) if found[limit:] else None
    return Results(view, hits, following, () if hits else _doubts(session, query), extent)
