"""A person's keys on this machine. Agents can read the files, so each needs what no file holds.

<config folder>/people/<name>-<id>.json an Ed25519 key under a passphrase, or the path of a hardware key's handle
"""

import json
import os
import subprocess
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any

from chalkboard.base import Environment, Refused, addresses, clock, files, ids, one_line, theirs
from chalkboard.format import layout, sshsig
from chalkboard.operations.write import WritePayload
from chalkboard.rules import key_requests
from chalkboard.rules.people import People
from chalkboard.session import Session, keystore, signing
from chalkboard.session.keystore import Key

SHORTEST_PASSPHRASE = 10
_COST = 18  # scrypt's N as a power of two: each guess takes 256 MiB, and most of a second
_HIGHEST_COST = 20
_NONCE = bytes(12)  # each salt gives a key that encrypts once


class PersonKey(Key):
    """Ready to sign. It is kept only in memory."""

    name: str
    seed: bytes | None  # None for a hardware key
    is_introduced = False

    def sign(self, data: bytes, namespace: str = sshsig.NAMESPACE) -> str:
        if self.seed:
            return sshsig.sign(self.seed, data, namespace)
        # It asks for the touch, and for any PIN, on the terminal itself.
        try:
            command = [self.environment.executable("ssh-keygen"), "-Y", "sign", "-n", namespace, "-f", str(self.path)]
            done = subprocess.run(command, input=data, env=self.environment.variables, stdout=subprocess.PIPE)
        except OSError as error:
            raise Refused(f"ssh-keygen could not run: {error.strerror}.", "Install OpenSSH 8.2 or later.") from None
        signature = sshsig.unarmor(done.stdout.decode(errors="replace"))
        if sshsig.signer(signature, sshsig.digest(data), namespace) != self.public:
            hint = "Plug it in and touch it. A key that was made with no-touch-required cannot be a person's."
            raise Refused(f"The hardware key {self.path} did not sign with a touch.", hint, code="not_a_person")
        return signature


def _ready(environment: Environment, name: str, public: str, path: Path, seed: bytes | None) -> PersonKey:
    key = PersonKey(public, path, environment)
    key.name, key.seed = name, seed
    return key


def _cipher(passphrase: str, salt: bytes, cost: int) -> Any:
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
    from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

    # A terminal and a browser may spell one accented letter differently.
    typed = unicodedata.normalize("NFKC", passphrase).encode(errors="replace")
    return ChaCha20Poly1305(Scrypt(salt, 32, 1 << min(cost, _HIGHEST_COST), 8, 1).derive(typed))


def _store(environment: Environment, name: str, fields: dict[str, object]) -> Path:
    path = environment.config / "people" / f"{name}-{ids.new_id()}.json"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    files.write_atomically(path, json.dumps(fields, indent=1).encode(), durable=True, mode=0o600)
    return path


def require_strong(passphrase: str) -> None:
    if len(passphrase) < SHORTEST_PASSPHRASE or len(set(passphrase)) < 5 or passphrase.isdecimal():
        raise Refused(
            "That passphrase is too easy to guess for an agent that can read the key's file.",
            f"Use at least {SHORTEST_PASSPHRASE} varied characters, such as four unrelated words.",
            code="weak_passphrase",
        )


def create(environment: Environment, name: str, passphrase: str) -> PersonKey:
    require_strong(passphrase)
    seed, salt = os.urandom(32), os.urandom(16)
    public = str(sshsig.signer(sshsig.sign(seed, b""), sshsig.digest(b"")))
    locked = _cipher(passphrase, salt, _COST).encrypt(_NONCE, seed, public.encode())
    path = _store(environment, name, {"public": public, "cost": _COST, "salt": salt.hex(), "locked": locked.hex()})
    return _ready(environment, name, public, path, seed)


def adopt_hardware(environment: Environment, name: str, handle: Path) -> PersonKey:
    path = environment.path(handle)
    path = path.with_suffix("") if path.suffix == ".pub" and path.with_suffix("").is_file() else path
    public = keystore.public_half(keystore.read_key_file(path))
    if not public or not sshsig.is_hardware(public):
        raise Refused(
            f"{one_line(str(path))} is not a hardware key, and an agent can use any other from its file or ssh-agent.",
            "Make one with `ssh-keygen -t ed25519-sk`, or name no key and choose a passphrase.",
            code="bad_key",
        )
    if _stored(environment).get(public, {}).get("handle") != str(path):
        _store(environment, name, {"public": public, "handle": str(path)})
    return _ready(environment, name, public, path, None)


def _stored(environment: Environment) -> dict[str, dict[str, Any]]:
    paths = sorted((environment.config / "people").glob("*.json"), key=os.path.getmtime)
    return {str(fields.get("public")): fields | {"file": path} for path in paths if (fields := files.read_notes(path))}


def here(session: Session) -> dict[str, str]:
    """The enrolled keys that this machine has, each with its person's name."""
    stored = _stored(session.environment)
    return {key: name for key, name in People(session.index).at().keys.items() if key in stored}


def _require_here(session: Session) -> dict[str, str]:
    People(session.index).require()
    if not (found := here(session)):
        hint = "Use a machine that has one, or add this one with " + theirs("person add", "NAME") + "."
        raise Refused("No person of this hub has a key on this machine.", hint, code="not_a_person")
    return found


def needs_passphrase(session: Session) -> bool:
    return not all(map(sshsig.is_hardware, _require_here(session)))


def unlock(session: Session, passphrase: str) -> Session:
    """A session as the person whose passphrase that is. An empty one chooses a hardware key. Raises Refused."""
    from cryptography.exceptions import InvalidTag

    environment, stored = session.environment, _stored(session.environment)
    for public, name in _require_here(session).items():
        fields = stored[public]
        with suppress(InvalidTag, KeyError, TypeError, ValueError):
            if sshsig.is_hardware(public) and not passphrase:
                return session.as_person(_ready(environment, name, public, Path(fields["handle"]), None))
            if passphrase:
                cipher = _cipher(passphrase, bytes.fromhex(fields["salt"]), fields["cost"])
                seed = cipher.decrypt(_NONCE, bytes.fromhex(fields["locked"]), public.encode())
                return session.as_person(_ready(environment, name, public, fields["file"], seed))
    hint = "Try again. If it is forgotten, another person can enrol you anew."
    raise Refused("That passphrase opens no person's key on this machine.", hint, code="wrong_passphrase")


def ask_person(session: Session, what: str) -> Session:
    """A session as a person, who is first shown `what` they are about to sign. One that is a person's asks nothing."""
    if session.person:
        return session
    names = " or ".join(dict.fromkeys(_require_here(session).values()))
    session.door.show_person(f"{what}\nTo be signed by {names}. Ctrl-C signs nothing.")
    return unlock(session, session.door.passphrase() if needs_passphrase(session) else "")


def _introduce(session: Session, key: PersonKey) -> None:
    """A release that knows no people calls mail forged unless its key has asked to be the postmaster's."""
    if not (key.is_introduced or key_requests.exists(session.index, addresses.POSTMASTER, key.public)):
        text = signing.signed(key_requests.text(addresses.POSTMASTER, key.public), key)
        written = {layout.event_path(clock.stamp(), ids.new_id()): text}
        session.hub.accept([session.operation(WritePayload(subject=f"People: {key.name} signs", files=written))])
    key.is_introduced = True


def in_use(session: Session) -> PersonKey | None:
    """The key with which `human` signs, if a person is behind it."""
    if session.may_ask_person and not session.person and here(session):
        session.person = ask_person(session, "This command speaks as human.").person
    if session.person and session.person.public not in People(session.index).require().keys:
        hint = "Another person can enrol you anew."
        raise Refused(f"This key of {session.person.name} is no longer enrolled.", hint, code="not_a_person")
    if session.person:
        _introduce(session, session.person)
    return session.person
