"""The key that signs a bundle, and the keys that a reader expects to find on it."""

import re
from pathlib import Path

from chalkboard.base import addresses
from chalkboard.base.errors import Refused, TryLater
from chalkboard.base.hints import do, tip
from chalkboard.base.text import one_line
from chalkboard.format import sshsig
from chalkboard.rules import directory, ownership
from chalkboard.session import Session, keystore, signing


def own_key(session: Session) -> keystore.Key:
    if key := signing.key_for(session):
        return key
    raise Refused(
        f"{session.address} has no key to sign with.", ("Run " + do("init") + tip("sign", ", or leave out {}") + ".")
    )


def is_approved(session: Session, key: keystore.Key) -> bool:
    return key.public in _on_card(session, session.address)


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
