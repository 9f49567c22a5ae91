"""What a command that sends mail reads and prints, with or without click."""

import sys

from aim_cli import output
from chalkboard.base import hints
from chalkboard.base.errors import Refused
from chalkboard.base.text import first_few
from chalkboard.mail import draft
from chalkboard.mail.sending import Sent


def read_body(body_file: str) -> str:
    if body_file == "-":
        return draft.read_body(sys.stdin.buffer, "Standard input")
    try:
        with open(body_file, "rb") as file:
            return draft.read_body(file, body_file)
    except OSError as error:
        raise Refused(f"The body file {body_file} cannot be read: {error.strerror}.", "Check its path.") from None


def _text_waits_on_stdin() -> bool:
    """Asked without reading it, which could hang. Windows cannot say."""
    if sys.platform == "win32":
        return False
    import fcntl
    import termios

    try:
        return not sys.stdin.isatty() and any(fcntl.ioctl(sys.stdin.fileno(), termios.FIONREAD, bytes(4)))
    except (OSError, ValueError, AttributeError):  # closed, or not a file
        return False


def hint_at_slips(body: str) -> None:
    if not body and _text_waits_on_stdin():
        output.remark("warning: the text on stdin is NOT in this message. Only --body-file - reads it.")
    if draft.has_unread_escapes(body):
        output.remark(r"hint: the body holds a literal \n\n and goes as typed. Next time add -e, or use --body-file -")


def describe(sent: Sent) -> str:
    names = first_few(sent.to, 8)
    if sent.status == "queued":
        return (
            f"queued {sent.id} for {names}. Do not send it again: any later command delivers it, "
            f"as does `{hints.command('mail flush')}`.\n{sent.reason}"
        )
    return f"sent {sent.id} to {names}" + (" earlier, under this idempotency key" if sent.repeat else "")


def report(sent: Sent) -> None:
    for warning in sent.warnings:
        output.remark(f"warning: {warning}")
    output.emit(sent.as_json(), describe(sent))
