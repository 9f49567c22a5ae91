"""The body of a message, as a shell gives it."""

import io
import sys

from aim_cli import caller, output
from chalkboard.base import BadUsage, Refused
from chalkboard.mail import draft


def _read_body(body_file: str) -> str:
    try:
        start = caller.current.read_body(body_file, draft.BODY_FILE_BYTES + 1)
    except OSError as error:
        raise Refused(f"The body file {body_file} cannot be read: {error.strerror}.", "Check its path.") from None
    return draft.read_body(io.BytesIO(start), "Standard input" if body_file == "-" else body_file)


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


def typed_body(body: str | None, body_file: str | None, *, escapes: bool = False) -> str:
    if body is not None and body_file is not None:
        raise BadUsage("Give either BODY or --body-file, not both.")
    if body == "-":
        raise BadUsage("To read the body from stdin, write --body-file -")
    body = body or "" if body_file is None else _read_body(body_file)
    if not body and _text_waits_on_stdin():
        output.remark("warning: the text on stdin is NOT in this message. Only --body-file - reads it.")
    if not escapes and draft.has_unread_escapes(body):
        output.remark(r"hint: the body holds a literal \n\n and goes as typed. Next time add -e, or use --body-file -")
    return body
