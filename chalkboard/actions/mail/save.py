import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Annotated

from chalkboard import sandbox
from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base import Refused, addresses, files, one_line
from chalkboard.mail import present, reading, threads
from chalkboard.rules.verdicts import Trust
from chalkboard.session import Session


def _harmless(name: str) -> str:
    """A name is the sender's text, so it may not choose a folder."""
    last = re.split(r"[/\\]", name)[-1]
    plain = re.sub(r"^[.-]", "_", re.sub(r"[^\w. +-]", "_", last).strip().rstrip(". ")) or "attachment"
    plain = plain.encode()[-200:].decode(errors="ignore")
    return f"_{plain}" if addresses.is_windows_device(plain.lower()) or plain[0] in ".-" else plain


def _store(wanted: Path, content: bytes) -> Path:
    for number in count(1):
        path = wanted if number == 1 else wanted.with_stem(f"{wanted.stem}-{number}")
        if path.is_symlink():
            continue
        if not path.exists():
            files.write_atomically(path, content)
            break
        if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
            break
    return path


class SaveAttachments(Action[None], command="mail save", sandboxed=Sandboxed.RUNS):
    """Save a message's attachments, or those named, and print their paths. No file is overwritten."""

    about = ("message_id", "mail")

    message_id: Annotated[str, argument("ID")]
    names: Annotated[Sequence[str], argument("[NAME]...")] = ()
    folder: Annotated[Path | None, Input("The default is continuity/attachments/ID.", "FOLDER", flag="--into")] = None

    def run_on_several(self, session: Session) -> Answer[None]:
        from chalkboard.actions import several_hubs
        from chalkboard.session import covering

        covered = covering.sessions(session)
        if sandbox.state_is_read_only(session.hub):
            covering.sync_all(covered, None)
        each, message_id = several_hubs.hub_of(covered, self.message_id, "mail")
        return several_hubs.at(each, self.replace(message_id=message_id).run)

    def run(self, session: Session) -> Answer[None]:
        # The daemon writes no files for a sandbox, but what it has fetched can be read from there.
        max_age = None if sandbox.state_is_read_only(session.hub) else 0
        view, copies = reading.find(session, self.message_id, max_age)
        mail = present.summary(session, threads.one_each(copies, view.team)[0])
        present_names = [attachment["name"] for attachment in mail.attachments]
        if not present_names:
            raise Refused(f"{mail.id} has no attachments.", "Check the id.", code="not_found")
        if missing := [name for name in self.names if name not in present_names]:
            listed = one_line(", ".join(map(repr, present_names)), 300)
            raise Refused(f"{mail.id} has no attachment {missing[0][:100]!r}.", f"It has: {listed}", code="not_found")
        chosen = [attachment for attachment in mail.attachments if not self.names or attachment["name"] in self.names]
        if not (folder := self.folder):
            folder = session.workspace.continuity / "attachments" / _harmless(mail.id)
            if session.workspace.checkout:
                session.workspace.checkout.exclude(["**/continuity/attachments/"])
        folder, saved = session.environment.path(folder), []
        for attachment in chosen:
            content = present.attachment_bytes(session, mail, attachment)
            folder.mkdir(parents=True, exist_ok=True)
            path = _store(folder / _harmless(attachment["name"]), content)
            saved.append({"name": attachment["name"], "path": str(path)})
        if mail.trust == Trust.FORGED:
            session.warn(f"{mail.id} is FORGED, so anyone may have written these.")
        fields = {"id": mail.id, "trust": mail.trust, "files": saved}
        return Answer(None, fields, "\n".join(file["path"] for file in saved))
