"""A sentence as a draft for this hub."""

from chalkboard.base.errors import Refused, TryLater
from chalkboard.base.hints import do, tip
from chalkboard.format import secrets
from chalkboard.mail.draft import Draft, checked
from chalkboard.rules import directory
from chalkboard.sentence import interpret
from chalkboard.sentence.model import Model
from chalkboard.session import Session


def draft(session: Session, sentence: str, model: Model | None, importance: str = "normal") -> tuple[Draft, list[str]]:
    """The draft, and what its sender should be told."""
    # Before a model sees it, as that may be someone else's service.
    secrets.refuse(sentence, "the sentence", overridable=False)
    # Always fetched: a team that has just joined can make a short name ambiguous.
    offline = session.look().offline
    try:
        found = interpret(sentence, directory.names(session.index), model)
    except Refused as refusal:
        if offline and refusal.code == "unclear_recipient":
            cause = f"{refusal.cause} The roster may be out of date. {offline.cause}"
            raise TryLater(cause, refusal.advice, code=refusal.code, details=refusal.details) from None
        raise
    warnings = []
    if found.tag_removed:
        warnings.append(session.say("A tag was taken off the subject. To set one, use " + do("mail send") + "."))
    if found.sounds_urgent and importance == "normal":
        warnings.append(
            session.say("Wording never makes mail urgent" + tip("importance", "; only {} urgent does") + ".")
        )
    return checked(Draft(found.to, found.subject, found.body, importance=importance)), warnings
