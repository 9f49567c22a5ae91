"""YAML as the hub uses it, for front matter and for `.yaml` files: every scalar is a string, and aliases are refused.

What we write is one `key: value` line per field, each value a plain word or JSON. That subset is read without loading
PyYAML, whose import alone is a sixth of a send and whose parser would dominate joining a large hub.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

Fields = dict[str, Any]

_PLAIN = re.compile(r"[A-Za-z](?:[A-Za-z0-9 _./@+-]*[A-Za-z0-9_./+-])?")
_YAML_WORDS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_NEEDS_ESCAPE = "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
_LINE = re.compile(r"([a-z][a-z0-9_]*): (.+)")
_SIGNATURE = re.compile(r"^signature: \"?([A-Za-z0-9+/=]+)\"?\n\Z", re.MULTILINE)
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_DEEPEST = 20
_MOST_VALUES = 5000  # PyYAML is slow, and every machine that joins reads every file


class Unreadable(ValueError):
    """A hub file cannot be understood. The text completes the sentence "This file ..."."""


def _as_strings(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _as_strings(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_as_strings(item) for item in value]
    return str(value).lower() if isinstance(value, bool) else str(value)


def _spell(value: object) -> str:
    if isinstance(value, bool | int):
        return str(value).lower()
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _YAML_WORDS:
        return value
    spelled = json.dumps(_as_strings(value), ensure_ascii=False)
    return spelled if spelled.isprintable() else re.sub(_NEEDS_ESCAPE, lambda found: f"\\u{ord(found[0]):04x}", spelled)


def dump(fields: Mapping[str, object]) -> str:
    """One line for each field that is not None."""
    return "".join(f"{_spell(key)}: {_spell(value)}\n" for key, value in fields.items() if value is not None)


def _holds_only_strings(value: object, levels: int) -> bool:
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return levels > 0 and all(isinstance(item, str) or _holds_only_strings(item, levels - 1) for item in items)
    return isinstance(value, str)


def load_own(text: str) -> Fields | None:
    """The fields of text in the form that `dump` writes; None for anything else."""
    fields: Fields = {}
    for line in text.removesuffix("\n").split("\n"):
        if not (found := _LINE.fullmatch(line)):
            return None
        key, value = found.groups()
        if value[0] in '"[{':
            try:
                fields[key], end = _JSON.raw_decode(value)
            except (ValueError, RecursionError):
                return None
            if value[end:].strip(" \t\r"):
                return None
            if (
                (value[0] != '"' and not _holds_only_strings(fields[key], _DEEPEST - 1))
                or "\\ud" in value
                or "\\uD" in value
            ):
                return None
        elif _PLAIN.fullmatch(value) or value.isdigit() or key == "signature":
            fields[key] = value
        else:
            return None
    return fields


class NotYaml(Unreadable):
    """The text breaks YAML's syntax, though a person might still read it."""


def load_yaml(text: str, most: int = _MOST_VALUES, *, distinct_keys: bool = False) -> Any:
    import yaml

    try:
        depth = 0
        for number, event in enumerate(yaml.parse(text, yaml.BaseLoader)):
            if number > most:
                raise Unreadable(f"holds more than {most:,} YAML values")
            if isinstance(event, yaml.AliasEvent):
                raise Unreadable("uses YAML aliases, which are not allowed")
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST:
                raise Unreadable(f"nests YAML more than {_DEEPEST} levels deep")
        if distinct_keys:
            _require_distinct_keys(yaml.compose(text, yaml.BaseLoader))
        loaded = yaml.load(text, yaml.BaseLoader)
        # Joins the surrogate pairs that JSON escapes produce, and rejects lone halves, which no file can hold.
        return json.loads(json.dumps(loaded, ensure_ascii=False).encode("utf-16", "surrogatepass").decode("utf-16"))
    except Unreadable:
        raise
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        raise NotYaml("is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from error


def _require_distinct_keys(node: Any) -> None:
    """PyYAML would keep the last of two, without a word."""
    seen = set()
    for child in node.value if node and isinstance(node.value, list) else ():
        if isinstance(child, tuple):
            key, child = child
            if (name := str(key.value)) in seen:
                raise Unreadable(f"has the key {name[:80]!r} twice, again at line {key.start_mark.line + 1}")
            seen.add(name)
        _require_distinct_keys(child)


def load(text: str) -> Fields:
    fields = load_own(text) or load_yaml(text) or {}
    if not isinstance(fields, dict):
        raise Unreadable("is not a list of `key: value` lines")
    return fields


def flag(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower() in ("true", "yes", "y", "on", "1", "required")


def is_off(value: object) -> bool:
    return str(value).strip().lower() in ("false", "no", "n", "off", "0")


def string(value: object) -> str | None:
    """A field that should be one string, whatever someone typed there."""
    return value if isinstance(value, str) and value else None


def strings(value: object) -> list[str]:
    """A field that should be a list of strings, whatever someone typed there."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str) and item]


def signed_part(text: str) -> tuple[bytes, str | None]:
    """The bytes that a signature covers, and the signature: LF line ends, less the header's `signature:` line."""
    text = text.replace("\r\n", "\n")
    header_end = text.find("\n---\n") + 1 if text.startswith("---\n") else 0
    # Only as the last line: anywhere else it could change how the same signed bytes are read.
    if found := _SIGNATURE.search(text, 0, header_end or len(text)):
        return (text[: found.start()] + text[found.end() :]).encode(), found[1]
    return text.encode(), None


def fingerprint(text: str) -> tuple[bytes, str | None]:
    """The SHA-512 digest of the signed part, and the signature."""
    signed, signature = signed_part(text)
    return hashlib.sha512(signed).digest(), signature


def mapping(fields: Fields, key: str) -> Fields:
    """A field that should hold named entries, whatever someone typed there."""
    value = fields.get(key)
    return value if isinstance(value, dict) else {}
