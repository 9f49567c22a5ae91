"""Encryption with age to SSH keys, so that `age --decrypt --identity KEY` opens whatever is sealed here."""

from collections.abc import Iterable
from contextlib import suppress
from types import ModuleType

from chalkboard.base import Refused, missing_extra
from chalkboard.format import sshsig

FORMAT = "age"  # the value of `sealed` in a header


def _age() -> ModuleType:
    try:
        import pyrage
    except ImportError:
        raise missing_extra("Sealed mail", "seal") from None
    module: ModuleType = pyrage
    return module


def can_seal_to(key: str) -> bool:
    """age has no recipient type for ECDSA keys."""
    return key.startswith((sshsig.ED25519, "ssh-rsa"))


def seal(plain: bytes, keys: Iterable[str], *, armored: bool = False) -> bytes:
    age = _age()
    recipients = []
    for key in sorted(set(keys)):
        try:
            recipients.append(age.ssh.Recipient.from_str(key))
        except age.RecipientError as error:
            raise Refused(
                f"age cannot seal to the key {sshsig.fingerprint(key)}: {error}.", "Its team must replace that key."
            ) from None
    sealed: bytes = age.encrypt(plain, recipients, armored=armored)
    return sealed


def unseal(sealed: bytes, private_keys: Iterable[str]) -> bytes | None:
    """The plain text, or None if it is damaged or no key opens it. A key with a passphrase opens nothing."""
    age = _age()
    identities = []
    for key in private_keys:
        with suppress(age.IdentityError):
            identities.append(age.ssh.Identity.from_buffer(key.encode()))
    try:
        plain: bytes = age.decrypt(sealed, identities)
    except (age.DecryptError, OSError):
        return None
    return plain
