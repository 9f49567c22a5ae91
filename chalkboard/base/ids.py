"""Ids: 12 base-32 characters, so that a short prefix can be typed."""

import hashlib
import os
import re
from base64 import b32encode

_FOREIGN_ID = re.compile(r"[a-z0-9][a-z0-9_.:-]{0,95}")


def _spell(entropy: bytes) -> str:
    return b32encode(entropy[:10]).decode()[:12].lower()


def new_id() -> str:
    return _spell(os.urandom(10))


def derived_id(*parts: str) -> str:
    """The same id on every machine for the same `parts`."""
    return _spell(hashlib.sha256("\0".join(parts).encode()).digest())


def as_id(value: object) -> str | None:
    """An id that someone else wrote, or None if it could not safely be printed inside a command."""
    folded = value.strip().lower() if isinstance(value, str) else ""
    return folded if folded and _FOREIGN_ID.fullmatch(folded) else None
