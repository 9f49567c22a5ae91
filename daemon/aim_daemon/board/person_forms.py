"""Enrolling, unlocking and locking, and the gate that every act goes through."""

from collections.abc import Callable

from starlette.responses import Response

from aim_daemon.board import pages, protection
from aim_daemon.board.keyring import Unlocked, Voice
from aim_daemon.board.site import Banner, Visit
from aim_daemon.board.submission import Form
from chalkboard.base import ChalkboardError, Refused
from chalkboard.roster import enrolment

Act = Callable[[Visit, Form], Response]


def signed(act: Act) -> Act:
    """Where a person has a key, nothing is done unsigned: the form waits for the passphrase, and is then done."""

    def gate(visit: Visit, form: Form) -> Response:
        keyring, given = visit.site.keyring, form.credentials
        wanted = keyring.waiting(form["waiting"]) if form["waiting"] else form
        if visit.unlocked and protection.same_secret(given.proof, visit.unlocked.proof):
            visit.session = visit.unlocked.session
        if visit.session.person or visit.voice not in (Voice.PERSON, Voice.LOCKED):
            return act(visit, wanted)
        if given.passphrase is None:
            return pages.person_page(visit, waiting=keyring.put_aside(wanted))
        try:
            visit.session = keyring.unlock(given.passphrase)
        except Refused as error:
            return pages.person_page(visit, Banner.of(error), waiting=keyring.put_aside(wanted))
        visit.unlocked = Unlocked(visit.session, given.proof)
        try:
            answer = act(visit, wanted)
        except ChalkboardError as error:
            answer = pages.failure(visit.request, error)
        keyring.remember(visit.unlocked, answer)
        return answer

    return gate


def unlock(visit: Visit, form: Form) -> Response:
    if not (person := visit.session.person):
        return pages.person_page(visit, Banner("refused", "There is no person's key to unlock here."))
    return visit.redirect(Banner("done", "Unlocked.", f"What you do in this browser is signed by {person.name}."))


def lock(visit: Visit, form: Form) -> Response:
    visit.site.keyring.lock()
    return visit.redirect(Banner("done", "Locked.", "The next act asks for the passphrase."))


def enrol(visit: Visit, form: Form) -> Response:
    given = form.credentials
    try:
        if visit.voice == Voice.AGENT:
            raise Refused(f"This board acts as {visit.site.identity}.", "Start it again without naming an identity.")
        if given.passphrase != given.again:
            raise Refused("The two passphrases differ.", "Type them again.")
        with visit.site.acting:
            person = enrolment.first(visit.session, form["name"], given.passphrase or "")
    except ChalkboardError as error:
        return pages.person_page(visit, Banner.of(error), name=form["name"])
    answer = visit.redirect(Banner("done", "Enrolled.", "What you do in this browser is signed from now on."))
    visit.site.keyring.remember(Unlocked(person, given.proof), answer)
    return answer
