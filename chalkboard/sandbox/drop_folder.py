"""Where the drop folder is, whose it is, and the file that explains it."""

from contextlib import AbstractContextManager, suppress
from pathlib import Path

from chalkboard.base import Refused, addresses, one_line
from chalkboard.mail import unread_file
from chalkboard.rules import directory
from chalkboard.sandbox import GUIDE, PARTS, confined
from chalkboard.sandbox.confined import Folder
from chalkboard.session import Session
from chalkboard.session.workspace import Workspace

NOTE = ".refused.txt"
_MARK = b"<!-- Chalkboard writes this file; edits are lost. -->\n"
_GUIDE = """# Send mail by saving a file

Save Markdown as `<recipient>/<any name>.md` in this folder; create the recipient's folder if it is missing.
The daemon or the next unsandboxed `{program}` command sends it once, as {owner}, and moves it to `<recipient>/sent/`.
A file that cannot be sent stays, beside a `.refused.txt` that says why. Edit the file to try again.

The first heading is the subject. To answer a message, make the first line `InReplyTo: ID`.
Front matter may set subject, in_reply_to, cc, importance, ack, thread, expires and attach (paths in this workspace).
If you are not {owner}, set `from` to your address.

## You can write to

{recipients}
"""


def opened(workspace: Workspace, *names: str, create: bool = False) -> AbstractContextManager[Folder]:
    return confined.below(workspace.root, *PARTS, *names, create=create)


def is_owner(session: Session) -> bool:
    """The folder belongs to whoever has the plain UNREAD_MAIL.md."""
    return unread_file.path_for(session.workspace, session.chosen_address).name == unread_file.NAME


def refuse_tracked(workspace: Workspace, file: Path) -> None:
    """Every clone would send such a file, each in the name of its own user."""
    if workspace.checkout and workspace.checkout.tracks(file):
        hint = "If it is yours, untrack it with `git rm --cached`."
        raise Refused("Git tracks this file, so it may have arrived with a clone.", hint, code="tracked")


def _recipients(session: Session) -> list[str]:
    found = []
    for address in dict.fromkeys([*directory.known(session.index), addresses.HUMAN]):
        with suppress(Refused):
            directory.admit(session.index, session.address, directory.resolve(session.index, address))
            found.append(addresses.folder_of(address))
    return [*found, addresses.EVERYONE]


def write_guide(session: Session, *, create: bool = True) -> None:
    """Bring the folder's README up to date. One that someone else wrote is left alone."""
    if not (is_owner(session) and session.workspace.on_own_hub):
        return
    listed = "\n".join(f"- {name}" for name in _recipients(session))
    content = (
        _MARK
        + _GUIDE.format(program=session.workspace.shell.program, owner=session.address, recipients=listed).encode()
    )
    with suppress(FileNotFoundError), opened(session.workspace, create=create) as folder:
        old = folder.read(GUIDE, len(content) + 1)
        if old != content and (old.startswith(_MARK) if old else create):
            unread_file.keep_out_of_commits(session.workspace)
            folder.write(GUIDE, content)


def refusals(workspace: Workspace) -> list[str]:
    """A line for each note about something that was not sent."""
    notes = []
    with suppress(OSError, Refused), opened(workspace) as top:
        for name in top.listing():
            if name.endswith(NOTE):
                notes.append(top.path / name)
            elif not name.startswith("."):
                with suppress(OSError, Refused), top.enter(name) as folder:
                    notes += [folder.path / inner for inner in folder.listing() if inner.endswith(NOTE)]
    return [f"NOT SENT from the drop folder: see {one_line(str(note))}" for note in notes]
