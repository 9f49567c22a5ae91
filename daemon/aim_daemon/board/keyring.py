"""Which browsers have given a person's passphrase. Agents can read the board's address and files, so neither counts.

A browser proves itself with two secrets, as either alone can leak: a cookie also goes to other ports of the machine,
and the `proof`, which the page's script keeps for this port only, is written to the browser's profile.
"""

import secrets
from enum import StrEnum
from threading import Lock
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from aim_daemon.board.submission import Form
from chalkboard.base import Refused, addresses
from chalkboard.rules.people import People
from chalkboard.session import Session, person_keys

_COOKIE = "person"
_MOST_WAITING = 4  # each may hold its attachments


class Voice(StrEnum):
    """Whose a form's act would be."""

    AGENT = "agent"  # that of --as
    PERSON = "person"
    LOCKED = "locked"  # a person's, once the passphrase is given
    NO_PERSON = "no_person"  # human's, unsigned
    NO_KEY = "no_key"  # the same, although the hub has people


class Unlocked(NamedTuple):
    session: Session
    proof: str


class Keyring:
    """All of it is in memory, and ends with the run."""

    def __init__(self, session: Session, root: str) -> None:
        self._session, self._root = session, root
        self._browsers: dict[str, Unlocked] = {}  # by cookie
        self._waiting: dict[str, Form] = {}
        self._one_at_a_time = Lock()  # a try takes 256 MiB

    def of(self, request: Request) -> Unlocked | None:
        found = self._browsers.get(request.cookies.get(_COOKIE, ""))
        key = found and found.session.person
        return found if key and key.public in People(self._session.index).at().keys else None

    def voice(self, unlocked: Unlocked | None) -> Voice:
        if self._session.address != addresses.HUMAN:
            return Voice.AGENT
        if unlocked:
            return Voice.PERSON
        if person_keys.here(self._session):
            return Voice.LOCKED
        return Voice.NO_KEY if People(self._session.index).exist() else Voice.NO_PERSON

    def unlock(self, passphrase: str) -> Session:
        with self._one_at_a_time:
            return person_keys.unlock(self._session, passphrase)

    def remember(self, unlocked: Unlocked, answer: Response) -> None:
        """A browser without the script has no proof, and is asked at each act."""
        if unlocked.proof:
            self._browsers[cookie := secrets.token_urlsafe(24)] = unlocked
            answer.set_cookie(_COOKIE, cookie, path=f"{self._root}/", httponly=True, samesite="strict")

    def lock(self) -> None:
        self._browsers.clear()

    def put_aside(self, form: Form) -> str:
        """Keep a form whole while the passphrase is asked for. Gives the name that brings it back."""
        name = secrets.token_urlsafe(24)
        self._waiting = dict([*self._waiting.items(), (name, form)][-_MOST_WAITING:])
        return name

    def waiting(self, name: str) -> Form:
        if name not in self._waiting:
            raise Refused("That took too long, and nothing was done.", "Go back and do it again.")
        return self._waiting[name]
