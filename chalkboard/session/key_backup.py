"""Every key of this machine in one JSON file, and back. Neither direction replaces or deletes anything."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Environment, Refused, addresses, do, files
from chalkboard.base.environment import read_json
from chalkboard.format import sshsig
from chalkboard.session import keystore
from chalkboard.session.keystore import Key

_LIST = "chalkboard_keys"


class SavedKey(NamedTuple):
    holder: str
    public: str
    private: str


def _record(environment: Environment) -> Path:
    return environment.config / "key-backups.json"


def place_of(key: Key) -> str | None:
    """The last backup that this machine knows to hold `key`."""
    return files.read_notes(_record(key.environment)).get(key.fingerprint)


def _note(environment: Environment, saved: list[SavedKey], path: Path) -> None:
    places = files.read_notes(_record(environment)) | {sshsig.fingerprint(key.public): str(path) for key in saved}
    with suppress(OSError):
        files.write_atomically(_record(environment), json.dumps(places).encode())


def _private(key: Key) -> str | None:
    with suppress(Refused):
        return text if keystore.is_private_half(text := key.private(), key.public) else None
    return None


def save(environment: Environment, path: Path) -> tuple[list[SavedKey], list[Key]]:
    """Gives what was saved, and the keys whose private half is not to be had, as when only an agent holds it."""
    root = keystore.folder(environment)
    holders = sorted(filter(addresses.is_address, os.listdir(root))) if root.is_dir() else []
    keys = [(holder, key) for holder in holders for key in reversed(keystore.stored(environment, holder))]
    saved = list(dict.fromkeys(SavedKey(holder, key.public, text) for holder, key in keys if (text := _private(key))))
    if not saved:
        raise Refused(f"There is no key in {root} to back up.", "Run " + do("init", team="NAME") + ".", code="no_key")
    content = json.dumps({_LIST: [key._asdict() for key in saved]}, indent=1).encode() + b"\n"
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            files.flush(file.fileno())
    except FileExistsError:
        raise Refused(f"{path} exists, and may hold keys that are nowhere else.", "Name a new file.") from None
    except OSError as error:
        raise Refused(f"{path} cannot be written: {error.strerror}.", "Name a new file somewhere else.") from None
    _note(environment, saved, path)
    return saved, [key for _, key in keys if all(key.public != other.public for other in saved)]


def _read(path: Path) -> list[SavedKey]:
    try:
        saved = [SavedKey(**entry) for entry in read_json(path)[_LIST]]
        if saved and all(
            addresses.is_address(holder) and keystore.is_private_half(private, public)
            for holder, public, private in saved
        ):
            return saved
    except (OSError, Refused, KeyError, TypeError, AttributeError):
        pass
    cause = "is damaged, or is not a backup of keys" if path.is_file() else "is not a file"
    hint = "Name a file that " + do("key backup", "FILE") + " wrote. For one SSH key: " + do("init", key="FILE")
    raise Refused(f"{path} {cause}. Nothing was restored.", hint, code="bad_backup")


def restore(environment: Environment, path: Path) -> list[tuple[SavedKey, bool]]:
    """Gives each key in the backup, and whether this machine lacked it."""
    saved, results = _read(path), []
    for key in saved:
        here = keystore.stored(environment, key.holder)
        if is_new := not any(other.public == key.public and _private(other) for other in here):
            keystore.store(environment, key.holder, key.private, key.public)
        results.append((key, is_new))
    _note(environment, saved, path)
    return results
