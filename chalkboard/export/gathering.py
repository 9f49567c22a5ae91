"""Choosing the mail for an export, and reading it a few threads at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from chalkboard.base import Refused, count, one_line
from chalkboard.format import State
from chalkboard.index import Copy, oversight
from chalkboard.index.oversight import Selection
from chalkboard.mail import caveats, present, threads, tracking
from chalkboard.mail.caveats import Caveat
from chalkboard.mail.present import Mail
from chalkboard.mail.tracking import Standing
from chalkboard.rules import directory
from chalkboard.session import Session

SEALED = "This message is sealed. Its text and attachments are left out of every export."
TAKEN_BACK = "This message was withdrawn or deleted. Its text and attachments are left out of every export."


class Enclosure(NamedTuple):
    name: str
    path: str
    read: Callable[[], bytes | None]


class Letter(NamedTuple):
    mail: Mail
    standings: list[Standing]
    enclosures: list[Enclosure]
    caveats: Sequence[Caveat] = ()
    is_placeholder: bool = False  # the body says why the text is left out


class ExportedThread(NamedTuple):
    key: str
    letters: list[Letter]


_COPIES_AT_ONCE = 200


class Gathering:
    """The chosen threads, to be iterated once. `messages` and `warnings()` are complete after that."""

    def __init__(self, session: Session, chosen: Selection) -> None:
        self.session = session
        self.messages = self._sealed = 0
        self._lacking: list[str] = []
        keys = [threads.key_of(session, typed) for typed in chosen.threads]
        chosen = chosen._replace(threads=keys, teams=[directory.seen(session.index, typed) for typed in chosen.teams])
        self.threads: dict[str, list[int]] = {}
        found = oversight.selected(session.index, chosen)
        # What was taken back keeps its place among other mail, and makes no thread of its own.
        standing = {thread for thread, _, unreadable, taken_back in found if not (unreadable or taken_back)}
        self._unreadable = self._taken_back = 0
        for thread, numbers, unreadable, taken_back in found:
            self._unreadable += unreadable
            self._taken_back += taken_back and not unreadable
            if thread in standing and not unreadable:
                self.threads.setdefault(thread, []).extend(numbers)

    def warnings(self) -> list[str]:
        left_out = {
            f"the text and attachments of {count(self._sealed, 'sealed message')}": self._sealed,
            f"the text and attachments of {count(self._taken_back, 'message')} withdrawn or deleted": self._taken_back,
            count(self._unreadable, "unreadable file"): self._unreadable,
            f"missing or altered attachments ({one_line(', '.join(self._lacking), 200)})": self._lacking,
        }
        return [f"Left out: {what}." for what, any_such in left_out.items() if any_such]

    def __iter__(self) -> Iterator[ExportedThread]:
        keys, numbers = list[str](), list[int]()
        for key, more in self.threads.items():
            keys.append(key)
            numbers += more
            if len(numbers) >= _COPIES_AT_ONCE:
                yield from self._read(keys, numbers)
                keys, numbers = [], []
        yield from self._read(keys, numbers)

    def _read(self, keys: list[str], numbers: list[int]) -> Iterator[ExportedThread]:
        copies = {copy.n: copy for copy in self.session.index.copies.numbered(numbers) if not copy.problem}
        opened = dict(zip(copies, present.with_bodies(self.session, list(copies.values()), unseal=False), strict=True))
        for key in keys:
            messages: dict[object, list[tuple[Copy, Mail]]] = {}
            for copy in threads.by_arrival(copies[n] for n in self.threads[key] if n in copies):
                mail = opened[copy.n]
                same = (mail.id, mail.sender, mail.subject, mail.date, mail.body, mail.trust)
                messages.setdefault(same, []).append((copy, mail))
            self.messages += len(messages)
            groups = {group[0][0]: group for group in messages.values()}
            yield ExportedThread(key, [self._letter(groups[first]) for first in threads.in_reply_order(list(groups))])

    def _letter(self, copies: list[tuple[Copy, Mail]]) -> Letter:
        mail = copies[0][1]
        taken_back = all(copy.state in (State.WITHDRAWN, State.DELETED) for copy, _ in copies)
        placeholder = TAKEN_BACK if taken_back else SEALED if mail.sealed else None
        self._sealed += placeholder == SEALED
        # Whoever gets a bundle may not be able to read the hub, so blind copies stay blind.
        named = [copy for copy, _ in copies if "bcc" not in copy.fields]
        standings = tracking.status_of(self.session, named).recipients if named else []
        enclosures = [
            Enclosure(listed["name"], listed["path"], partial(self._attachment, mail, listed))
            for listed in (() if placeholder else mail.attachments)
        ]
        marks = caveats.of_copies(self.session.index, named)
        return Letter(mail._replace(body=placeholder or mail.body), standings, enclosures, marks, bool(placeholder))

    def _attachment(self, mail: Mail, listed: dict[str, str]) -> bytes | None:
        try:
            return present.attachment_bytes(self.session, mail, listed, unseal=False)
        except Refused:
            self._lacking.append(listed["name"])
            return None
