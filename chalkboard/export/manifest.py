"""A bundle's list of files and its signature: writing them, and checking a bundle against them."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from chalkboard.base import Refused, decode, do
from chalkboard.format import sshsig
from chalkboard.session.keystore import Key

MANIFEST = "manifest.json"
SIGNATURE = "manifest.sig.json"
FORMAT = 1
# Not the namespace of mail, so neither kind of signature can stand in for the other.
NAMESPACE = "chalkboard-export"
_LARGEST = 256 * 1024 * 1024


class Verification(NamedTuple):
    """`signature` is none, invalid, some_key (nobody was expected), expected or unexpected."""

    files: int
    changed: list[str]
    missing: list[str]
    added: list[str]
    signature: str
    fingerprint: str | None
    ok: bool


def write(folder: Path, facts: dict[str, Any], key: Key | None) -> None:
    listed = {name: _digest(entry) for name, entry in sorted(_walk(folder))}
    manifest = _spelled({"format": FORMAT, **facts, "files": listed})
    (folder / MANIFEST).write_bytes(manifest)
    if key:
        signature = sshsig.armor(key.sign(manifest, NAMESPACE))
        (folder / SIGNATURE).write_bytes(_spelled({"format": FORMAT, "key": key.public, "signature": signature}))


def verify(bundle: Path, expected: Collection[str] | None = None) -> Verification:
    """Compare `bundle` with its manifest, and its signer with the `expected` fingerprints."""
    folder = bundle.parent if bundle.name == MANIFEST else bundle
    if not folder.is_dir():
        raise Refused(
            f"{bundle} is not a folder.", "Name the folder that holds manifest.json; unpack an archive first."
        )
    # Only what the walk finds is opened, so a manifest cannot point outside its folder.
    present = dict(_walk(folder))
    manifest = _read(present.pop(MANIFEST, None))
    listed = _listed(manifest, folder)
    signature, fingerprint = _signed(manifest, present.pop(SIGNATURE, None), expected)
    changed = sorted(name for name, digest in listed.items() if name in present and _digest(present[name]) != digest)
    missing, added = sorted(listed.keys() - present), sorted(present.keys() - listed)
    trusted = signature != "invalid" if expected is None else signature == "expected"
    return Verification(
        len(listed), changed, missing, added, signature, fingerprint, trusted and not (changed or missing or added)
    )


def _listed(manifest: bytes, folder: Path) -> dict[str, str]:
    document = _parsed(manifest)
    version, listed = document.get("format"), document.get("files")
    if isinstance(version, int) and version > FORMAT:
        raise Refused(f"This bundle has format {version}, and this version reads {FORMAT}.", "Upgrade Chalkboard.")
    if not manifest:
        problem = "is missing or empty"
    elif not document:
        problem = "is damaged: it is not a JSON object"
    elif version != FORMAT or not isinstance(listed, dict):
        problem = 'is damaged: it needs "format": 1 and a "files" object'
    elif bad := [name for name, digest in listed.items() if not re.fullmatch("[0-9a-f]{64}", str(digest))]:
        problem = f"is damaged: its entry for {bad[0][:100]!r} is not a SHA-256"
    else:
        return listed
    hint = "Name a folder that " + do("export") + " wrote, or ask for a new copy."
    raise Refused(f"{folder / MANIFEST} {problem}.", hint, code="bad_manifest")


def _signed(manifest: bytes, file: os.DirEntry[str] | None, expected: Collection[str] | None) -> tuple[str, str | None]:
    if file is None:
        return "none", None
    document = _parsed(_read(file))
    key = sshsig.signer(sshsig.unarmor(str(document.get("signature"))), sshsig.digest(manifest), NAMESPACE)
    if key is None or key != document.get("key"):
        return "invalid", None
    fingerprint = sshsig.fingerprint(key)
    if expected is None:
        return "some_key", fingerprint
    return "expected" if fingerprint in expected else "unexpected", fingerprint


def _walk(folder: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything but folders, by its path in the bundle. Links are listed and never followed."""
    waiting = [(str(folder), "")]
    while waiting:
        path, prefix = waiting.pop()
        with os.scandir(path) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    waiting.append((entry.path, f"{prefix}{entry.name}/"))
                else:
                    yield prefix + entry.name, entry


def _digest(entry: os.DirEntry[str]) -> str | None:
    if not entry.is_file(follow_symlinks=False):
        return None
    with open(entry, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read(entry: os.DirEntry[str] | None) -> bytes:
    if entry is None or not entry.is_file(follow_symlinks=False):
        return b""
    if entry.stat().st_size > _LARGEST:
        raise Refused(f"{entry.path} is over the limit of 256 MiB.", "Ask for a new copy.", code="too_large")
    return Path(entry).read_bytes()


def _parsed(data: bytes) -> dict[str, Any]:
    try:
        document = json.loads(decode(data))
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def _spelled(document: dict[str, Any]) -> bytes:
    return json.dumps(document, indent=2).encode() + b"\n"
