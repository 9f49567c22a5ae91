"""Front matter that someone else wrote: YAML, JSON or TOML.

python-frontmatter splits it off. It does not load it, since it would refuse `subject: Re: x`, cut `fix #12` short,
expand aliases and strip the body.
"""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

import frontmatter
from frontmatter.default_handlers import BaseHandler, JSONHandler, YAMLHandler

from chalkboard.base import limits
from chalkboard.format import documents, field_names
from chalkboard.format.documents import NotYaml, Unreadable
from chalkboard.format.field_names import KNOWN, AmbiguousHeader, Pair

_ENTRY = re.compile(r"""[ \t]*["']?([A-Za-z][\w -]{0,40}?)["']?[ \t]*:(.*)""")
_OF_MAIL = KNOWN | {"id", "requires", "ack"}
_BODY_KEYS = ("body", "message", "content", "text")
_MOST_FIELDS = 200  # each costs a run of PyYAML
_TOML_CHARACTERS = 4 << 10  # tomllib takes quadratic time over a dotted key


class FrontMatter(NamedTuple):
    pairs: list[Pair]
    strays: list[str]  # lines between the fences that belong to no field
    text: str = ""  # all of it, with its fences
    body: str = ""


def _yaml(header: str) -> FrontMatter | None:
    """Each field is read on its own, so that one slip spoils no other."""
    lines = [line for line in header.split("\n") if line.strip() and not line.startswith("#")]
    margin = len(lines[0]) - len(lines[0].lstrip()) if lines else 0
    entries: list[tuple[str, list[str]]] = []
    strays = []
    for line in lines:
        indented = len(line) - len(line.lstrip()) > margin
        if (found := _ENTRY.fullmatch(line)) and not indented:
            entries.append((field_names.key_of(found[1]), [found[2].strip()]))
        elif entries and (indented or line.lstrip()[0] in "-]}"):
            entries[-1][1].append(line)
        elif entries:
            strays.append(line)
        else:
            return _json(header) if line.lstrip().startswith("{") else None
    try:
        if len(entries) > _MOST_FIELDS:
            raise Unreadable(f"has more than {_MOST_FIELDS} fields in its front matter")
        pairs = [(key, _value(key, value)) for key, value in entries]
    except Unreadable:
        if any(key in _OF_MAIL for key, _ in entries):
            raise
        return None
    return FrontMatter(pairs, strays)


def _value(key: str, lines: list[str]) -> object:
    typed = " ".join(line.strip() for line in lines).strip()
    # YAML would read `[URGENT]` as a list and cut `fix #12` short.
    if not typed or (key in ("subject", "title") and not re.fullmatch(r"""["'].*["']|[|>][+-]?""", lines[0])):
        return typed
    try:
        value = documents.load_yaml("value: " + "\n".join(lines))["value"]
    except NotYaml:
        return typed
    except Unreadable:
        if len(lines) == 1 and typed[0] == "*" and key in KNOWN:
            return typed  # emphasis, not an alias
        raise
    return (_name_in(value) or typed) if key in KNOWN and isinstance(value, dict) else value


def _name_in(value: object) -> object:
    """As in `from: {name: ann, role: lead}`."""
    return value.get("name") or value.get("agent") or value.get("id") if isinstance(value, dict) else None


def _from_values(loaded: object) -> FrontMatter:
    """Within the limits on YAML, and with every scalar a string. Raises ValueError."""
    if not isinstance(loaded, dict):
        raise ValueError
    try:
        pairs = documents.load_yaml(json.dumps([pair for pair in loaded.items() if pair[1] is not None], default=str))
    except Unreadable:
        raise ValueError from None
    pairs = [(field_names.key_of(key), value) for key, value in pairs]
    return _without_id(FrontMatter([(key, (key in KNOWN and _name_in(value)) or value) for key, value in pairs], []))


def _without_id(found: FrontMatter) -> FrontMatter:
    """Every release must give a file the same id, and the first read one only from YAML under a bare `---`."""
    return found._replace(pairs=[pair for pair in found.pairs if pair[0] != "id"])


def _distinct(pairs: list[Pair]) -> dict[str, object]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError
    return found


def _json(header: str) -> FrontMatter:
    whole = header if header.lstrip().startswith("{") else f"{{{header}}}"
    return _from_values(json.loads(whole, object_pairs_hook=_distinct))


def _toml(header: str) -> FrontMatter:
    import tomllib

    return _from_values(tomllib.loads(header) if len(header) <= _TOML_CHARACTERS else None)


def _fences(opening: str, closing: str) -> re.Pattern[str]:
    """The library's own would take blank lines from the body."""
    return re.compile(rf"\A(?:{opening})[ \t]*\n|(?<=\n)(?:{closing})[ \t]*(?:\n|\Z)")


_YAML = YAMLHandler(_fences("---", r"---|\.\.\."))
_FORMS: dict[BaseHandler, Callable[[str], FrontMatter | None]] = {
    _YAML: _yaml,
    YAMLHandler(_fences("--- ?ya?ml", "---")): lambda header: (found := _yaml(header)) and _without_id(found),
    BaseHandler(_fences("--- ?json|;;;", "---|;;;")): _json,
    JSONHandler(re.compile(r"\A\{(?=.*\}[ \t]*(?:\n|\Z))|\}[ \t]*(?:\n|\Z)")): _json,  # on one line
    JSONHandler(_fences(r"\{", r"\}")): _json,
    BaseHandler(_fences(r"--- ?toml|\+\+\+", r"---|\+\+\+")): _toml,
}


def _with_mixed_line_ends(content: str) -> FrontMatter | None:
    try:
        return (found := read(content.replace("\r\n", "\n").replace("\r", "\n"))) and _without_id(found)
    except Unreadable:
        return None


def read(content: str) -> FrontMatter | None:
    """None if there is none, or it is prose between two rules. Raises Unreadable or AmbiguousHeader."""
    content = content.lstrip()
    if not (handler := frontmatter.detect_format(content, _FORMS)):
        return None
    try:
        header, body = handler.split(content)
    except ValueError:
        return _with_mixed_line_ends(content) if "\r\n" in content else None  # or else it is never closed
    is_fenced = not isinstance(handler, JSONHandler)
    try:
        if len(header.encode()) > limits.HEADER_BYTES:
            raise Unreadable("has front matter over the limit of 64 KiB")
        if not (found := _FORMS[handler](header)):
            return None
    except (ValueError, RecursionError) as error:
        if handler is _YAML and isinstance(error, Unreadable):
            raise
        if is_fenced:
            raise AmbiguousHeader("has front matter that is not valid, or is too long") from None
        return None
    body, fields = body.removeprefix("\n"), dict(found.pairs)
    found = found._replace(text=content.removesuffix(body), body=body)
    # Braces alone may hold any data, which must not vanish from the body.
    if not is_fenced and len({field_names.field_of(key) for key in fields} & {"from", "to", "subject"}) < 2:
        return None
    if not body.strip() and (key := next((key for key in _BODY_KEYS if documents.string(fields.get(key))), None)):
        return found._replace(pairs=[pair for pair in found.pairs if pair[0] != key], body=str(fields[key]))
    return found if is_fenced or body.strip() else found._replace(body=content)
