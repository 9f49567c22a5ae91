from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.actions.mail.check import marking
from chalkboard.mail import reading, render
from chalkboard.mail.present import Mail
from chalkboard.session import Session
from chalkboard.session.view import View


class ReadMail(Action[tuple[View, list[Mail]]], command="mail read", sandboxed=Sandboxed.ASKS):
    """Show one message whole, and mark it read. The start of an id is enough."""

    message_id: Annotated[str, argument("ID")]
    peek: Annotated[bool, Input("Do not mark it read.")] = False

    def run(self, session: Session) -> Answer[tuple[View, list[Mail]]]:
        view, messages, token = reading.read(session, self.message_id)
        shown = [render.message(mail, session.say, as_recipient=mail.recipient == view.team) for mail in messages]
        others = {"others": [mail.as_json() for mail in messages[1:]]} if messages[1:] else {}
        fields = view.as_json() | messages[0].as_json() | others
        text = "\n\n".join([view.describe(), render.QUOTED_NOTE, *shown])
        return Answer((view, messages), fields, text, mark=None if self.peek else marking(token), has_mail=True)
