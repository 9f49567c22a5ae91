from typing import Any

import click

from aim_cli import composing, opening, parsing, posting
from chalkboard.mail import threads


@click.command("reply")
@click.argument("message_id", metavar="ID")
@click.argument("body", required=False)
@click.option("--all", "everyone", is_flag=True, help="Also send to everyone else that it named.")
@click.option("--to", multiple=True, metavar="TO", help="Send to these instead of its sender.")
@click.option("--subject", help="Use this instead of Re: and its subject.")
@composing.message_options
@parsing.common_options
def command(message_id: str, everyone: bool, to: tuple[str, ...], subject: str | None, **options: Any) -> None:
    """Answer a message. That marks it read and settles its receipt.

    \b
      aim mail reply k3f --body-file - <<'EOF'
      Merged as `4e1c9aa`. Rebase when you can.
      EOF
    """
    fields = composing.draft_fields(**options)
    session = opening.open_session()
    posting.report(threads.reply(session, message_id, everyone=everyone, to=to, subject=subject, **fields))
