"""The options that the commands which send mail share."""

from pathlib import Path
from typing import Any

import click

from aim_cli import opening, parsing, posting
from chalkboard.format.message import IMPORTANCE
from chalkboard.mail import draft

_OPTIONS = (
    click.option("--body-file", metavar="FILE", help="Read the body from FILE, or from stdin if FILE is -."),
    click.option("-e", "--escapes", is_flag=True, help=r"Turn \n, \t and \\ in the body into what they stand for."),
    click.option("--idempotency-key", metavar="KEY", help="Make retries safe: a repeat returns the first message."),
    click.option("--cc", multiple=True, metavar="TO", help="Also send to these."),
    click.option(
        "--bcc", multiple=True, metavar="TO", help="Like --cc, unnamed. Hides nothing from the hub's readers."
    ),
    click.option("--importance", type=click.Choice(IMPORTANCE, case_sensitive=False), default="normal"),
    click.option("--ack/--no-ack", default=None, help="Ask for a receipt. The default is yes, except on replies."),
    click.option("--quiet", is_flag=True, help="Store it, but wake nobody."),
    click.option("--expires", metavar="WHEN", help="A duration such as 2h, or a date, after which it is stale."),
    click.option("--attach", "attachments", multiple=True, type=Path, metavar="FILE", help="Attach a file."),
    click.option("--seal", is_flag=True, help="Encrypt the body and attachments to the recipients."),
    click.option("--allow-secret", is_flag=True, help="Send even what looks like a key or token."),
)


def message_options(function: parsing.Function) -> parsing.Function:
    """Adds options that `draft_fields` turns into keywords of a Draft."""
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def typed_body(body: str | None, body_file: str | None) -> str:
    """A pipe can be read only once, and a sandboxed command needs the body twice."""
    if body is not None and body_file is not None:
        raise click.UsageError("Give either BODY or --body-file, not both.")
    if body_file is not None:
        kept = click.get_current_context().meta
        if "body" not in kept:
            kept["body"] = posting.read_body(body_file)
        return str(kept["body"])
    if body == "-" and not opening.served():
        raise click.UsageError("To read the body from stdin, write --body-file -")
    return body or ""


def draft_fields(body: str | None, body_file: str | None, escapes: bool, **options: Any) -> dict[str, Any]:
    body = typed_body(body, body_file)
    if escapes:
        body = draft.interpret_escapes(body)
    elif not opening.served():
        posting.hint_at_slips(body)
    return {"body": body, **options}
