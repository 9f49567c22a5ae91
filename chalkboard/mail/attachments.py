"""Saving a message's attachments. Their names are the sender's text, so none may choose a folder or replace a file."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import files
from chalkboard.base.errors import Refused
from chalkboard.base.text import one_line
from chalkboard.mail import present, reading, threads
from chalkboard.session import Session

_WINDOWS_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d)(?:$|\.)")


class Saved(NamedTuple):
    id: str
    trust: str
    files: list[tuple[str, Path]]  # each attachment's name, and where it is now

    def as_json(self) -> dict[str, object]:
        listed = [{"name": name, "path": str(path)} for name, path in self.files]
        return {"id": self.id, "trust": self.trust, "files": listed}


def _harmless(name: str) -> str:
    last = re.split(r"[/\\]", name)[-1]
    plain = re.sub(r"^[.-]", "_", re.sub(r"[^\w. +-]", "_", last).strip().rstrip(". ")) or "attachment"
    plain = plain.encode()[-200:].decode(errors="ignore")
    return f"_{plain}" if _WINDOWS_DEVICE.match(plain) or plain[0] in ".-" else plain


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


def save(
    session: Session, prefix: str, names: Sequence[str] = (), folder: Path | None = None, max_age: float | None = 0
) -> Saved:
    """Save the attachments in `names`, or all of them; by default under continuity/, which is kept out of commits."""
    view, copies = reading.find(session, prefix, max_age)
    mail = present.summary(session, threads.one_each(copies, view.team)[0])
    present_names = [attachment["name"] for attachment in mail.attachments]
    if not present_names:
        raise Refused(f"{mail.id} has no attachments.", "Check the id.", code="not_found")
    if missing := [name for name in names if name not in present_names]:
        listed = one_line(", ".join(map(repr, present_names)), 300)
        raise Refused(f"{mail.id} has no attachment {missing[0][:100]!r}.", f"It has: {listed}", code="not_found")
    chosen = [attachment for attachment in mail.attachments if not names or attachment["name"] in names]
    if not folder:
        folder = session.workspace.continuity / "attachments" / _harmless(mail.id)
        if session.workspace.checkout:
            session.workspace.checkout.exclude(["**/continuity/attachments/"])
    saved = []
    for attachment in chosen:
        content = present.attachment_bytes(session, mail, attachment)
        session.environment.path(folder).mkdir(parents=True, exist_ok=True)
        saved.append(
            (attachment["name"], _store(session.environment.path(folder) / _harmless(attachment["name"]), content))
        )
    return Saved(mail.id, mail.trust, saved)
