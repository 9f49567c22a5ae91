from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.actions.mail.check import marking
from chalkboard.mail import present, reading, render, unread_report
from chalkboard.mail.present import Mail
from chalkboard.session import Session, View


class ReadMail(Action[tuple[View, list[Mail]]], command="mail read", sandboxed=Sandboxed.ASKS):
    """Show one message whole, and mark it read. The start of an id is enough."""

    about = ("message_id", "mail")

    message_id: Annotated[str, argument("ID")]
    peek: Annotated[bool, Input("Do not mark it read.")] = False

    def run(self, session: Session) -> Answer[tuple[View, list[Mail]]]:
        view, copies = reading.find(session, self.message_id)
        # There are several only if someone has copied its id by hand.
        mine = [copy for copy in copies if copy.recipient == view.team] or copies[:1]
        if not (chosen := [copy for copy in mine if not copy.problem]):
            raise unread_report.unreadable(mine[0])
        messages = present.with_bodies(session, chosen)
        token = reading.token_for(session, chosen, messages)
        others = {"others": [mail.as_json() for mail in messages[1:]]} if messages[1:] else {}
        fields = view.as_json() | messages[0].as_json() | others
        text = f"{view.describe()}\n{render.messages(messages, session.say, view.team)}"
        return Answer((view, messages), fields, text, mark=None if self.peek else marking(token), has_mail=True)
