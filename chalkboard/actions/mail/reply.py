from collections.abc import Sequence
from typing import Annotated

from chalkboard.actions import Answer, Input, Sandboxed, argument
from chalkboard.actions.mail.send import Asking
from chalkboard.mail import threads
from chalkboard.mail.sending import Sent
from chalkboard.session import Session


class ReplyToMail(Asking, command="mail reply", sandboxed=Sandboxed.QUEUES):
    """Answer a message. That marks it read and settles its receipt.

    \b
      aim mail reply k3f --body-file - <<'EOF'
      Merged as `4e1c9aa`. Rebase when you can.
      EOF
    """

    about = ("message_id", "mail")

    message_id: Annotated[str, argument("ID")]
    everyone: Annotated[bool, Input("Also send to everyone else that it named.", flag="--all")] = False
    to: Annotated[Sequence[str], Input("Send to these instead of its sender.", "TO")] = ()
    subject: Annotated[str, Input("Use this instead of Re: and its subject.")] = ""

    def run(self, session: Session) -> Answer[Sent]:
        return self.ask(
            session,
            self.draft()._replace(in_reply_to=self.message_id),  # the same words to another message are no retry
            lambda draft, extra: threads.reply(session, self.message_id, draft, everyone=self.everyone, extra=extra),
        )
