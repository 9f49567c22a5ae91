from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Self

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base import Refused, TryLater, clock, do
from chalkboard.format.documents import Fields
from chalkboard.mail import sending
from chalkboard.mail.draft import Draft, Importance, checked, interpret_escapes
from chalkboard.mail.sending import Sent
from chalkboard.session import Session


class Composing(Action[Sent]):
    """What a new message and a reply have in common."""

    body: Annotated[str, argument()] = ""
    escapes: Annotated[
        bool, Input(r"Turn \n, \t and \\ in the body into what they stand for.", flag="-e --escapes")
    ] = False
    idempotency_key: Annotated[str | None, Input("Make retries safe: a repeat returns the first message.", "KEY")] = (
        None
    )
    cc: Annotated[Sequence[str], Input("Also send to these.", "TO")] = ()
    bcc: Annotated[Sequence[str], Input("Like --cc, unnamed. Hides nothing from the hub's readers.", "TO")] = ()
    importance: Annotated[Importance, Input()] = "normal"
    ack: Annotated[bool | None, Input("Ask for a receipt. The default is yes, except on replies.")] = None
    quiet: Annotated[bool, Input("Store it, but wake nobody.")] = False
    expires: Annotated[str | None, Input("A duration such as 2h, or a date, after which it is stale.", "WHEN")] = None
    attachments: Annotated[Sequence[Path], Input("Attach a file.", "FILE", flag="--attach", local=True)] = ()
    seal: Annotated[bool, Input("Encrypt the body and attachments to the recipients.")] = False
    allow_secret: Annotated[bool, Input("Send even what looks like a key or token.")] = False
    require_hub: Annotated[bool, Input("Exit 75 if it is only queued. Also AIM_REQUIRE_HUB=1.")] = False

    def draft(self) -> Draft:
        given = {name: getattr(self, name) for name in Draft._fields if name in self.fields}
        return Draft(**given)._replace(body=interpret_escapes(self.body) if self.escapes else self.body)

    def requires_hub(self, session: Session) -> bool:
        return self.require_hub or session.environment.is_on("AIM_REQUIRE_HUB")

    def post(self, session: Session, draft: Draft, send: Callable[[Draft], Sent]) -> Answer[Sent]:
        if not self.requires_hub(session):
            return report(session, send(draft))
        from chalkboard.mail import insisting

        done = report(session, sent := insisting.send(session, draft, send))
        if sent.status != "queued":
            return done
        # A sandbox's request has a key of its own, which a second request would not share.
        repeat = "" if (draft.idempotency_key or "").startswith("drop:") else ", or repeat this: it is not sent twice"
        failure = TryLater(
            f"{sent.id} is NOT on the hub. It is still queued on this machine, and is lost if the machine is.",
            "To try again, run " + do("mail flush") + f"{repeat}.",
            code="queued",
        ).worded(session.say)
        return done._replace(text=f"{failure}\n{sent.reason}", failure=failure)


def report(session: Session, sent: Sent) -> Answer[Sent]:
    session.warn(*sent.warnings)
    return Answer(sent, sent.as_json(), sent.describe(session.say))


class Asking(Composing):
    """Mail whose sender may wait for the answer."""

    wait: Annotated[
        str | None,
        Input("Print the reply, waiting for it up to TIME or 10m. Exits 75 if none comes.", "[TIME]", bare="10m"),
    ] = None

    def check(self) -> None:
        if self.wait is not None:
            clock.duration(self.wait)

    def for_sandbox(self, *, late: bool) -> Self:
        return self.replace(wait=None) if late else self

    def ask(self, session: Session, draft: Draft, send: Callable[[Draft, Fields | None], Sent]) -> Answer[Sent]:
        """`send` is also given header fields, which let others see the wait."""
        if self.wait is None:
            return self.post(session, draft, lambda draft: send(draft, None))
        from chalkboard.actions import wait
        from chalkboard.tasks import waiting

        seconds = clock.duration(self.wait)
        sent = self.post(session, draft, lambda draft: send(draft, {"waits": waiting.until(seconds)}))
        session.remark(sent.text)
        return wait.for_reply(session, sent.value, seconds)


class SendMail(Asking, command="mail send", sandboxed=Sandboxed.QUEUES):
    """Send a message to TO, which is one name or several with commas.

    Give the body on stdin with a quoted here-document. Inside double quotes, a shell would run its `backticks` and
    expand its $VARIABLES.

    \b
      aim mail send backend "Schema review" --body-file - <<'EOF'
      Please review `db/schema.sql` today.
      EOF

    \b
    In PowerShell:
      @'
      Please review `db/schema.sql` today.
      '@ | aim mail send backend "Schema review" --body-file -

    A subject alone is a message. If the answer is "queued", the mail is safe: do not send it again.
    """

    to: Annotated[str | Sequence[str], argument()]
    subject: Annotated[str, argument()]
    thread: Annotated[str | None, Input("File it under a task id such as bd-123.", "KEY")] = None
    supersedes: Annotated[str | None, Input("Replace an earlier message of yours.", "ID")] = None
    create: Annotated[bool, Input("Open an inbox for a recipient that has none.")] = False
    in_reply_to: str | None = None
    auto: bool = False

    def check(self) -> None:
        checked(self.draft())
        super().check()

    def run(self, session: Session) -> Answer[Sent]:
        return self.ask(session, self.draft(), lambda draft, extra: sending.send(session, draft, extra=extra))

    def run_on_several(self, session: Session) -> Answer[Sent]:
        try:
            return self.run(session)
        except Refused as refusal:
            from chalkboard.actions import several_hubs

            raise several_hubs.with_hub_named(session, refusal, self.to) from None


class SendBatch(Action[list[Sent]], command="mail send batch", listed=False):
    drafts: Sequence[Draft]

    def run(self, session: Session) -> Answer[list[Sent]]:
        return Answer(sending.send_many(session, self.drafts), {}, "")
