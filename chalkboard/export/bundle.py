"""Writing a bundle, and naming who is expected to have signed one.

It is built beside its folder and renamed into place, so it is whole or absent.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Refused, TryLater, addresses, clock, do, files, ids, one_line, tip
from chalkboard.export import manifest
from chalkboard.export.gathering import Gathering
from chalkboard.format import sshsig
from chalkboard.index.oversight import Selection
from chalkboard.rules import directory, ownership
from chalkboard.session import Session, keystore, signing
from chalkboard.session.keystore import Key

FORMATS = {"site": "index.html", "mbox": "mail.mbox"}  # with the file to open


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
    offline = session.hub.sync_if_possible()
    if lack := session.fetch_history(offline=offline):
        raise lack
    key = signing.key_for(session) if sign else None
    if sign and not key:
        hint = "Run " + do("init") + tip("sign", ", or leave out {}") + "."
        raise Refused(f"{session.address} has no key to sign with.", hint)
    with session.index.snapshot():  # a bundle must show the hub at the one commit that it names
        mail = _write(session, folder, chosen, form, key)
    warnings = mail.warnings() + ([f"This is the mail as of the last sync. {offline.cause}"] if offline else [])
    if key and key.public not in _on_card(session, session.address):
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
        raise Refused(cause, "Widen the filters; " + do("log") + " shows what there is.", code="not_found")
    with _building(folder) as draft:
        if form == "mbox":
            from chalkboard.export import mbox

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


def fingerprints(signer: str, session: Session) -> list[str]:
    """`signer` is a fingerprint, a public key, a team, or the path of a key file. Only a team needs the hub."""
    signer = signer.strip()
    if re.fullmatch(r"SHA256:[A-Za-z0-9+/]{43}", signer):
        return [signer]
    if key := sshsig.public_key(signer):
        return [sshsig.fingerprint(key)]
    # Told apart by spelling, so that a file which came with the bundle cannot stand in for a team.
    if signer.endswith(".pub") or re.match(r"(?!SHA256:).*[/\\]", signer):
        return [keystore.load(session.environment, Path(signer)).fingerprint]
    if not addresses.is_address(addresses.fold(signer)):
        raise Refused(
            f"{one_line(signer, 80)!r} names no signer.",
            "Give a team, a .pub file, or a whole fingerprint as `ssh-keygen -l` prints it.",
        )
    # An old roster could still hold a key that has been revoked.
    if offline := session.hub.try_sync():
        raise TryLater(
            f"The keys of {signer} cannot be looked up. {offline.cause}", "Give a fingerprint or a .pub file."
        )
    if keys := _on_card(session, directory.canonical(session.index, addresses.fold(signer))):
        return list(map(sshsig.fingerprint, keys))
    raise Refused(f"{signer} has no key on this hub.", "Check the name, or give a fingerprint or a .pub file.")


def _on_card(session: Session, address: str) -> list[str]:
    return ownership.keys(directory.card_of(session.index, signing.holder(address))) if "~" not in address else []
