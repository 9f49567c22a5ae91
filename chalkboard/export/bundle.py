"""Writing a bundle. It is built beside its folder and renamed into place, so it is whole or absent."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import clock, files, ids
from chalkboard.base.errors import Refused
from chalkboard.base.hints import do
from chalkboard.export import manifest, mbox, signers
from chalkboard.export.gathering import Gathering
from chalkboard.index.oversight import Selection
from chalkboard.session import Session
from chalkboard.session.keystore import Key

FORMATS = {"site": "index.html", "mbox": mbox.NAME}  # with the file to open


class Exported(NamedTuple):
    folder: str
    open: str
    messages: int
    threads: int
    fingerprint: str | None
    warnings: list[str]


def export(session: Session, folder: Path, chosen: Selection, *, form: str = "site", sign: bool = False) -> Exported:
    folder = session.environment.path(folder).resolve()
    if folder.exists() and (not folder.is_dir() or os.listdir(folder)):
        raise Refused(f"{folder} already exists, and an export overwrites nothing.", "Name a new or empty folder.")
    if folder == session.environment.folder:
        raise Refused("An export cannot replace the current folder.", "Name a new folder.")
    offline = session.hub.try_sync()
    if offline and not session.index.tip:
        raise offline
    key = signers.own_key(session) if sign else None
    with session.index.snapshot():  # a bundle must show the hub at the one commit that it names
        mail = _write(session, folder, chosen, form, key)
    warnings = mail.warnings() + ([f"This is the mail as of the last sync. {offline.cause}"] if offline else [])
    if key and not signers.is_approved(session, key):
        warnings.append("Your key is not on a team's card, so give the reader its fingerprint for --signer.")
    start = folder / FORMATS[form]
    return Exported(
        str(folder), str(start), mail.messages, len(mail.threads), key.fingerprint if key else None, warnings
    )


def _write(session: Session, folder: Path, chosen: Selection, form: str, key: Key | None) -> Gathering:
    created, commit = clock.stamp(), session.index.tip
    mail = Gathering(session, chosen)
    if not mail.threads:
        cause = " ".join(["No mail matches, so nothing was written.", *mail.warnings()])
        raise Refused(cause, ("Widen the filters; " + do("log") + " shows what there is."), code="not_found")
    with _building(folder) as draft:
        if form == "mbox":
            mbox.write(draft, mail)
        else:
            from chalkboard.export import static_site

            static_site.write(draft, mail, f"Exported from Chalkboard on {created[:10]}, at commit {str(commit)[:12]}.")
        manifest.write(draft, {"created": created, "commit": commit, "selection": chosen._asdict()}, key)
    return mail


@contextmanager
def _building(folder: Path) -> Iterator[Path]:
    draft = folder.with_name(f".export-{ids.new_id()}")
    draft.mkdir(parents=True)
    try:
        yield draft
        if folder.exists():
            folder.rmdir()
        files.rename(draft, folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
