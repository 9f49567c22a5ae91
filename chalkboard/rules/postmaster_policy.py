"""The `moderator` and `bridge` sections of the hub's policy. A slip leaves that setting's default in force."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from chalkboard.base import Refused, addresses, clock, mention, one_line
from chalkboard.format import documents, layout
from chalkboard.index import Index
from chalkboard.rules import hub_policy

SECTIONS = ("moderator", "bridge")
_ON, _OFF = ("true", "yes", "on"), ("false", "no", "off", "0")


class Moderator(NamedTuple):
    """The count at which each rule fires, 0 being off, and lengths of time in seconds."""

    repeat: int = 5
    thanks: int = 6
    same_body: int = 5
    cycle: int = 5
    chain: int = 50
    rate: int = 30
    window: float = 3600
    burst_window: float = 600
    urgent_unread: float = 3600
    repeat_action: str = "quarantine"


class Bridge(NamedTuple):
    enabled: bool = False
    repository: str | None = None
    assignees: tuple[str, ...] = ()
    comments: str = "collaborators"
    allow_public: bool = False


class _Form(NamedTuple):
    expected: str
    read: Callable[[Any], object]
    """Gives None for a value that does not fit."""


def _word(value: object) -> str:
    return value.strip().lower() if isinstance(value, str) else "?"


def _budget(value: object) -> int | None:
    if _word(value) in _OFF:
        return 0
    return int(_word(value)) if re.fullmatch(r"[2-9]|[1-9]\d{1,3}", _word(value)) else None


def _length(value: object) -> float | None:
    try:
        # A bare number could be seconds, minutes or hours.
        return (clock.duration(_word(value)) or None) if _word(value)[-1:].isalpha() else None
    except Refused:
        return None


def _repository(value: object) -> str | None:
    return str(value).strip() if re.fullmatch(r"\w[\w.-]*/(?!\.+$)[\w.-]+", _word(value), re.ASCII) else None


def _logins(value: object) -> tuple[str, ...] | None:
    names = [name.lstrip("@") for item in documents.strings(value) for name in re.split(r"[\s,;]+", item) if name]
    fits = not isinstance(value, dict) and all(re.fullmatch(r"[\w.-]+", name, re.ASCII) for name in names)
    return tuple(dict.fromkeys(names)) if fits else None


def _choice(*words: str) -> _Form:
    return _Form(" or ".join(words), lambda value: _word(value) if _word(value) in words else None)


_SWITCH = _Form("true or false", lambda value: _word(value) in _ON if _word(value) in _ON + _OFF else None)
_LENGTH = _Form("a length of time with its unit, such as 30m", _length)
_FORMS = {
    "moderator": {
        **dict.fromkeys(Moderator._fields[:6], _Form("a count from 2 to 9999, or off", _budget)),
        "window": _LENGTH,
        "burst_window": _LENGTH,
        "urgent_unread": _Form(
            f"{_LENGTH.expected}, or off", lambda value: 0 if _word(value) in _OFF else _length(value)
        ),
        "repeat_action": _choice("quarantine", "delete"),
    },
    "bridge": {
        "enabled": _SWITCH,
        "repository": _Form("owner/name", _repository),
        "assignees": _Form("a list of user names", _logins),
        "comments": _choice("collaborators", "anyone", "nobody"),
        "allow_public": _SWITCH,
    },
}


def _read(policy: Mapping[str, Any], name: str) -> tuple[dict[str, Any], list[str]]:
    section, forms = policy.get(name) or {}, _FORMS[name]
    if not isinstance(section, dict):
        return {}, [f"{name} in {layout.POLICY} must hold settings, such as {next(iter(forms))}; it is ignored."]
    values, slips = {}, []
    for key, typed in section.items():
        where = f"{name}.{mention(key, 60)} in {layout.POLICY}"
        if key not in forms:
            near = addresses.suggestion(addresses.nearest(key.lower(), list(forms)))
            slips.append(f"{where} is not a setting that this version knows.{near}")
        elif (value := forms[key].read(typed)) is None:
            slips.append(f"{where} must be {forms[key].expected}; {one_line(str(typed), 40)!r} is ignored.")
        else:
            values[key] = value
    return values, slips


def _bridge(policy: Mapping[str, Any]) -> Bridge:
    values, _ = _read(policy, "bridge")
    # Tickets must not go to the hub's own repository because the intended one was misspelled.
    misdirected = bool(values) and "repository" in policy["bridge"] and "repository" not in values
    return Bridge(**values)._replace(enabled=values.get("enabled", bool(values)) and not misdirected)


def moderator(index: Index) -> Moderator:
    return Moderator(**_read(hub_policy.current(index), "moderator")[0])


def bridge(index: Index) -> Bridge:
    return _bridge(hub_policy.current(index))


def bridge_start(index: Index) -> int:
    """The commit that last switched the bridge on. Mail from before it is history."""
    start = None
    for version in reversed(index.versions(layout.EARLY_POLICY) + index.versions(layout.POLICY)):
        if _bridge(version.fields).enabled:
            start = version.seq
        elif start and not version.problem:
            break
    return start or index.last_seq


def slips_in(policy: Mapping[str, Any]) -> list[str]:
    return [slip for name in _FORMS for slip in _read(policy, name)[1]]


def slips(index: Index) -> list[str]:
    return slips_in(hub_policy.current(index))
