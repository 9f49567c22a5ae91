"""The mail that a step in a task's life sends. It is automatic, filed in the task's thread, and owed no receipt."""

from collections.abc import Iterable, Sequence

from chalkboard.base import Refused, addresses, ids, limits, one_line
from chalkboard.format import secrets
from chalkboard.mail import compose
from chalkboard.mail.draft import Draft, checked
from chalkboard.operations.send import SendPayload
from chalkboard.rules import directory, task_state
from chalkboard.session import Session


def checked_note(text: str, what: str) -> str:
    text = text.encode(errors="replace").decode().replace("\0", "").strip()
    if len(text) > limits.NOTE_CHARACTERS:
        cause = f"A {what} has at most {limits.NOTE_CHARACTERS:,} characters."
        raise Refused(cause, "Shorten it, and send the rest as mail.", code="too_large")
    secrets.refuse(text, f"the {what}", overridable=False)
    return text


def _is_reachable(session: Session, address: str) -> bool:
    try:
        directory.admit(session.index, session.address, directory.resolve(session.index, address))
    except Refused:
        return False
    return True


def notice(
    session: Session,
    to: Iterable[str | None],
    subject: str,
    body: str = "",
    *,
    thread: str | None = None,
    quiet: bool = False,
    also_to_me: bool = False,
) -> list[SendPayload]:
    """One message, or none if there is nobody else to tell."""
    named = dict.fromkeys(name for name in to if name and (also_to_me or name != session.address))
    if not (recipients := [name for name in named if name != addresses.POSTMASTER and _is_reachable(session, name)]):
        return []
    draft = Draft(recipients[: limits.RECIPIENTS], one_line(subject, 300), body, thread=thread, quiet=quiet, auto=True)
    try:
        return [compose.payload(session, checked(draft._replace(allow_secret=True)), ids.new_id())]
    except Refused as refusal:
        if refusal.code == "no_key" and "sealed" in refusal.cause:  # its reader wants sealed mail, and can get none
            return []
        raise


def offer(session: Session, recipient: str, tasks: Sequence[tuple[str, str]]) -> list[SendPayload]:
    """Tell those whom `tasks`, each a key and a title, are for that they are ready."""
    to, (key, title) = task_state.members(session.index, recipient), tasks[0]
    if len(tasks) == 1:
        return notice(session, to, f"{key} is ready: {title}", thread=key.lower())
    return notice(session, to, f"{key} and more are ready", "".join(f"- {key}: {title}\n" for key, title in tasks[:50]))
