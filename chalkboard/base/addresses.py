"""Addresses: `team`, `team#label` for one agent inside a team, `team~task` for a delegated identity."""

import re
from collections.abc import Sequence
from functools import lru_cache

from chalkboard.base.errors import Refused

EVERYONE, HUMAN, POSTMASTER = "all", "human", "postmaster"
RESERVED = (EVERYONE, HUMAN, POSTMASTER)

_NAME = r"[a-z0-9](?:[a-z0-9._-]{0,62}[a-z0-9_])?"
_ADDRESS = re.compile(rf"{_NAME}(?:[#~]{_NAME})?")
_WINDOWS_DEVICES = {"con", "prn", "aux", "nul", *(f"{port}{digit}" for port in ("com", "lpt") for digit in range(10))}


@lru_cache(1024)
def fold(name: str) -> str:
    return name.strip().lower().removeprefix("@").replace("+", "#")


def is_windows_device(name: str) -> bool:
    return name == "git~1" or team_of(name).partition(".")[0] in _WINDOWS_DEVICES


@lru_cache(1024)
def is_address(name: str) -> bool:
    return bool(_ADDRESS.fullmatch(name)) and ".." not in name and not is_windows_device(name)


def parse(name: str) -> str:
    address = fold(name)
    if is_windows_device(address):
        raise Refused(
            f"{name[:80]!r} cannot be an address: Windows reserves that file name.",
            "Choose another name.",
            code="bad_address",
        )
    if not is_address(address):
        raise Refused(
            f"{name[:80]!r} is not an address.",
            "Use up to 64 letters, digits, '.', '_' and '-', like backend or backend#bot1.",
            code="bad_address",
        )
    return address


def split(names: str | Sequence[str]) -> list[str]:
    """The names in lists typed as `a,b` or `a; b`."""
    typed = names if isinstance(names, str) else ",".join(names)
    return [name.strip() for name in re.split("[,;]", typed) if name.strip()]


def parse_all(names: str | Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(parse, split(names))))


def team_of(address: str) -> str:
    return address.partition("#")[0].partition("~")[0]


def folder_of(address: str) -> str:
    return address.replace("#", "+")


def _extends(name: str, other: str) -> bool:
    return any(other.endswith(mark + name) or other.startswith(name + mark) for mark in "-_.")


def nearest(name: str, known: list[str], cutoff: float = 0.6) -> list[str]:
    """The known names that `name` may have been meant for, best first."""
    from difflib import get_close_matches

    longer = [other for other in known if _extends(name, other)]
    return list(
        dict.fromkeys(get_close_matches(name, known, 1, 0.85) + longer + get_close_matches(name, known, 3, cutoff))
    )[:3]


def suggestion(near: Sequence[str]) -> str:
    """To follow a sentence."""
    return f" Did you mean {near[0]}?" if near else ""


def lookalikes(name: str, known: list[str]) -> list[str]:
    """Like `nearest`, but stricter, and siblings such as `bot1` and `bot2` do not count."""

    def stem(address: str) -> str:
        return re.sub(r"[-_.]?\d+$|[-_.].$", "", address)

    return nearest(name, [other for other in known if stem(other) != stem(name)], 0.85)
