from collections.abc import Sequence
from typing import Annotated, Self

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base import BadUsage, Refused, TryLater, do, quote, tip
from chalkboard.format import secrets
from chalkboard.mail import sending
from chalkboard.mail.draft import Draft, Importance, checked
from chalkboard.rules import directory
from chalkboard.sentence import interpret, model
from chalkboard.sentence.model import Model
from chalkboard.session import Session


class SendSentence(Action[None], command="chalkboard", sandboxed=Sandboxed.ASKS):
    """Send the mail that a sentence in plain language asks for.

    \b
      aim chalkboard "Ask the backend team to review the schema."
      aim chalkboard --dry-run "Tell backend and docs that main is frozen."

    A language model writes the message if one is named here, in AIM_MODEL_URL or AIM_MODEL_COMMAND, or in your
    settings.json. Otherwise built-in rules do. An unclear recipient is refused, never guessed.
    """

    words: Annotated[Sequence[str], argument("SENTENCE")]
    dry_run: Annotated[bool, Input("Show the draft and send nothing.")] = False
    importance: Annotated[Importance, Input("Only this sets it.")] = "normal"
    url: Annotated[str, Input("An OpenAI-compatible endpoint.", "URL", flag="--model-url", local=True)] = ""
    name: Annotated[str, Input("The model's name at that endpoint.", "NAME", flag="--model", local=True)] = ""
    program: Annotated[str, Input("Answers a prompt on its stdin.", "COMMAND", flag="--model-command", local=True)] = ""
    no_model: Annotated[bool, Input("Use the built-in rules even if a model is configured.")] = False

    def check(self) -> None:
        if self.no_model and (self.url or self.name or self.program):
            raise BadUsage("Give either --no-model or a model, not both.")

    def for_sandbox(self, *, late: bool) -> Self:
        return self.replace(no_model=True)  # a model may be a program, which must not be prompted from a sandbox

    def run(self, session: Session) -> Answer[None]:
        chosen = {"url": self.url, "name": self.name, "command": self.program}
        writer = None if self.no_model else model.choose(session.environment, **chosen)
        draft, warnings = _drafted(session, " ".join(self.words), writer, self.importance)
        session.remark(f"Written by {writer.label}." if writer else "Read by the built-in rules; no model was used.")
        result: dict[str, object] = {"status": "draft", "to": draft.to}
        text = f"To: {', '.join(draft.to)}\nSubject: {draft.subject}" + (
            f"\n\n{quote(draft.body)}" if draft.body else ""
        )
        if not self.dry_run:
            sent = sending.send(session, draft)
            warnings += sent.warnings
            result, text = sent.as_json(), f"{sent.describe(session.say)}\n{text}"
        session.warn(*warnings)
        result |= {"subject": draft.subject, "body": draft.body, "importance": draft.importance}
        return Answer(None, result | {"reader": "model" if writer else "rules", "warnings": warnings}, text)


def _drafted(
    session: Session, sentence: str, model: Model | None, importance: str = "normal"
) -> tuple[Draft, list[str]]:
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
