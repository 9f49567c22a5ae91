"""This user's private keys, as OpenSSH files that `ssh-keygen` and `age` can use.

    <config folder>/keys/<holder>/<name>.pub    every key; written last, so a half-made key is never seen
    <config folder>/keys/<holder>/<name>        a key made here
    <config folder>/keys/<holder>/<name>.path   or the path of one of the user's own SSH keys

A holder is a team or a delegate. Keys are never deleted, because sealed mail needs them.
"""

import os
import re
import subprocess
import time
from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Environment, Refused, decode, do, one_line
from chalkboard.base.files import write_atomically
from chalkboard.format import sshsig

KEY_VARIABLE = "AIM_KEY_FILE"
TEXT_VARIABLE = "AIM_KEY"
IN_VARIABLE = Path(f"${TEXT_VARIABLE}")  # the `path` of a key that is in no file
NO_STORE = "no_key_store"
_OPENSSH = b"openssh-key-v1\0"
_LARGEST_KEY_FILE = 64 * 1024
_BEGIN, _END = (f"-----{word} OPENSSH PRIVATE KEY-----" for word in ("BEGIN", "END"))


class Key(NamedTuple):
    public: str
    path: Path
    environment: Environment  # for ssh-keygen, which may need the user's agent

    @property
    def fingerprint(self) -> str:
        return sshsig.fingerprint(self.public)

    def private(self) -> str:
        return _tidy(self.environment.get(TEXT_VARIABLE)) if self.path == IN_VARIABLE else read_key_file(self.path)

    def sign(self, data: bytes, namespace: str = sshsig.NAMESPACE) -> str:
        seed = _open(self.private())[1]
        return sshsig.sign(seed, data, namespace) if seed else _sign_with_ssh_keygen(self, data, namespace)


def _tidy(text: str) -> str:
    """An OpenSSH private key as a file has it, whatever a store of secrets has done to its lines and quotes."""
    body = re.sub(r"""\\+[rn]|[\s"'\\\ufeff]""", "", text.rpartition(_BEGIN)[2].partition(_END)[0])
    return "\n".join([_BEGIN, *(body[start : start + 70] for start in range(0, len(body), 70)), _END, ""])


def read_key_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            text = decode(file.read(_LARGEST_KEY_FILE))
        return _tidy(text) if _BEGIN in text else text.replace("\r\n", "\n").strip() + "\n"
    except (OSError, UnicodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not text"
        raise Refused(f"The key {path} cannot be read: {reason}.", "Restore it, or name another key.") from None


def _open(text: str) -> tuple[str | None, bytes | None]:
    """The public key in an OpenSSH private key file, and its seed if it is an Ed25519 key without a passphrase.

    `cryptography` can do this, but importing its reader would double the cost of signing a message.
    """
    try:
        cipher, _, _, rest = sshsig.unpack(b64decode(sshsig.unarmor(text)).removeprefix(_OPENSSH), 3)
        wire, private, _ = sshsig.unpack(rest[4:], 2)
        public = sshsig.key_text(wire)
        if cipher != b"none" or not public.startswith(sshsig.ED25519):
            return public, None
        return public, sshsig.unpack(private[8:], 3)[2][:32]
    except ValueError:
        return None, None


def public_half(text: str) -> str | None:
    """The public key in either of a pair's files, a hardware key's too."""
    return sshsig.public_key(_open(text)[0] or text, or_hardware=True)


def is_private_half(text: str, public: str) -> bool:
    """As far as can be told without a passphrase or another program."""
    found, seed = _open(text)
    if not seed:
        return found == public if _BEGIN in text else "PRIVATE KEY-----" in text and sshsig.public_key(public) == public
    with suppress(ValueError):
        return found == public == sshsig.signer(sshsig.sign(seed, b"", sshsig.NAMESPACE), sshsig.digest(b""))
    return False


def _sign_with_ssh_keygen(key: Key, data: bytes, namespace: str) -> str:
    path = key.path

    # An empty passphrase makes a locked key fail instead of prompting. A key held by ssh-agent needs none.
    options = ["-q", "-Y", "sign", "-P", "", "-n", namespace, "-f", str(path)]
    try:
        command = [key.environment.executable("ssh-keygen"), *options]
        done = subprocess.run(command, input=data, env=key.environment.variables, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Refused(f"ssh-keygen could not sign with {path}: {error}.", "Install OpenSSH 8.2 or later.") from None
    if done.returncode:
        reason = one_line(done.stderr.decode(errors="replace").strip(), 200)
        raise Refused(f"ssh-keygen could not sign with {path}: {reason}.", "If it has a passphrase, ssh-add it first.")
    return sshsig.unarmor(done.stdout.decode())


def load(environment: Environment, path: Path) -> Key:
    """The SSH key at `path`, which may name either half."""
    path = environment.path(path)
    if path.suffix == ".pub" and path.with_suffix("").is_file():
        path = path.with_suffix("")
    text = read_key_file(path)
    beside = path.with_name(f"{path.name}.pub")
    public = _open(text)[0] or (read_key_file(beside) if beside.is_file() else text)
    return Key(sshsig.require_public_key(public, str(path)), path, environment)


def folder(environment: Environment) -> Path:
    return environment.config / "keys"


def _new_path(environment: Environment, holder: str) -> Path:
    root = folder(environment)
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (root / holder).mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise Refused(
            f"A key cannot be stored in {root}: {error.strerror}.",
            f"Set AIM_CONFIG_DIR to a folder that you can write and that lasts, or {KEY_VARIABLE} to an SSH key.",
            code=NO_STORE,
        ) from None
    return root / holder / f"{time.time_ns()}-{os.urandom(2).hex()}"


def _register(path: Path, key: Key) -> Key:
    write_atomically(path.with_suffix(".pub"), f"{key.public}\n".encode(), durable=True)
    return key


def new_pair() -> tuple[str, str]:
    """A private key that is stored nowhere, and its public half."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    private = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    return private.decode(), str(_open(private.decode())[0])


def store(environment: Environment, holder: str, private: str, public: str) -> Key:
    path = _new_path(environment, holder)
    write_atomically(path, private.encode(), durable=True, mode=0o600)
    return _register(path, Key(public, path, environment))


def generate(environment: Environment, holder: str) -> Key:
    return store(environment, holder, *new_pair())


def adopt(environment: Environment, holder: str, existing: Path) -> Key:
    """Use one of the user's SSH keys where it lies, after proving that it can sign without a prompt."""
    key = load(environment, existing)
    if sshsig.signer(key.sign(b""), sshsig.digest(b"")) != key.public:
        raise Refused(f"{key.path} does not match its .pub file.", "Make the .pub file again with ssh-keygen -y.")
    if key in held(environment, holder):
        return key
    path = _new_path(environment, holder)
    write_atomically(path.with_suffix(".path"), os.fsencode(key.path), durable=True)
    return _register(path, key)


def named_by(environment: Environment) -> Key | None:
    if named := environment.get(KEY_VARIABLE):
        if "PRIVATE KEY" in named:  # the error for a missing file would print it
            raise Refused(f"{KEY_VARIABLE} holds a key, not a file's name.", f"Put it in {TEXT_VARIABLE} instead.")
        return load(environment, Path(named))
    if not environment.get(TEXT_VARIABLE).strip():
        return None
    public, seed = _open(text := _tidy(environment.get(TEXT_VARIABLE)))
    if not (public and seed and is_private_half(text, public)):
        raise Refused(
            f"{TEXT_VARIABLE} does not hold a whole Ed25519 private key without a passphrase.",
            "Set it to all that " + do("key issue") + f" printed. A key's file goes in {KEY_VARIABLE}.",
            code="bad_key",
        )
    return Key(public, IN_VARIABLE, environment)


def variable_of(key: Key) -> str:
    return TEXT_VARIABLE if key.path == IN_VARIABLE else KEY_VARIABLE


def held(environment: Environment, holder: str) -> list[Key]:
    """The holder's keys on this machine, newest first, after the one that the environment names."""
    return ([named] if (named := named_by(environment)) else []) + stored(environment, holder)


def stored(environment: Environment, holder: str) -> list[Key]:
    keys, home = [], folder(environment) / holder
    for name in sorted(os.listdir(home) if home.is_dir() else [], reverse=True):
        if name.endswith(".pub") and (public := sshsig.public_key(read_key_file(home / name))):
            pointer = (home / name).with_suffix(".path")
            path = Path(os.fsdecode(pointer.read_bytes())) if pointer.exists() else pointer.with_suffix("")
            keys.append(Key(public, path, environment))
    return keys
