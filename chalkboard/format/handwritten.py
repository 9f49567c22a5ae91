"""Headers that a person or a first-generation script typed: read them as a person would."""

import re

from chalkboard.format import documents
from chalkboard.format.documents import Fields, NotYaml, Unreadable

_SYNONYMS = {
    "sender": "from", "recipient": "to", "recipients": "to", "sent": "date", "title": "subject",
    "priority": "importance", "inreplyto": "in_reply_to",
}  # fmt: skip
_KNOWN = frozenset(("from", "to", "cc", "date", "subject", "re", "importance", "in_reply_to", "thread"))
_ENTRY = re.compile(r"""[ \t]*["']?([A-Za-z][\w -]{0,40}?)["']?[ \t]*:(.*)""")
_BOLD_LABEL = re.compile(r"(\*\*|__)([A-Za-z][\w -]{0,30}?) ?(?::\1|\1 ?:)")
_RULE = re.compile(r"(?:-{3,}|\*{3,}|_{3,})")
_TITLE = re.compile(r"#{1,3} +(\S.*)")
_OLD_FOOTER = re.compile(r"\n(?:---[ \t]*\n\n?)?> \*\*MANDATE: READ RECEIPT REQUIRED\*\*.*(?:\n>.*){0,3}\s*\Z")
_LONGEST_HEADER = 40  # lines
_MOST_FIELDS = 200  # each costs a run of PyYAML


def _key(label: str) -> str:
    key = re.sub(r"[ -]", "_", label.strip().lower())
    return _SYNONYMS.get(key, key)


def front_matter(header: str, body: str) -> tuple[Fields, str] | None:
    """The fields between two fences, each read on its own so that one slip spoils no other. None if it is prose.

    A line that belongs to no field goes to the top of the body.
    """
    lines = [line for line in header.split("\n") if line.strip() and not line.startswith("#")]
    margin = len(lines[0]) - len(lines[0].lstrip()) if lines else 0
    entries: list[tuple[str, list[str]]] = []
    strays = []
    for line in lines:
        indented = len(line) - len(line.lstrip()) > margin
        if (found := _ENTRY.fullmatch(line)) and not indented:
            entries.append((_key(found[1]), [found[2].strip()]))
        elif entries and (indented or line.lstrip()[0] in "-]}"):
            entries[-1][1].append(line)
        elif entries:
            strays.append(line)
        else:
            return None
    if entries and not (_KNOWN | {"id", "requires", "ack"}) & {key for key, _ in entries}:
        return None
    if len(entries) > _MOST_FIELDS:
        raise Unreadable(f"has more than {_MOST_FIELDS} fields in its front matter")
    fields = {key: _value(key, value) for key, value in entries}
    return fields, "\n".join([*strays, "", body]) if strays else body


def _value(key: str, lines: list[str]) -> object:
    typed = " ".join(line.strip() for line in lines).strip()
    # YAML would read `[URGENT]` as a list and cut `fix #12` short.
    if not typed or (key == "subject" and not re.fullmatch(r"""["'].*["']|[|>][+-]?""", lines[0])):
        return typed
    try:
        value = documents.load_yaml("value: " + "\n".join(lines))["value"]
    except NotYaml:
        return typed
    except Unreadable:
        if len(lines) == 1 and typed[0] == "*" and key in _KNOWN:
            return typed  # emphasis, not an alias
        raise
    return typed if key in _KNOWN and isinstance(value, dict) else value


def _labelled(line: str) -> list[tuple[str, str]]:
    """The `**Key:** value` pairs on a line, or its one `Key: value` if that key is a known one."""
    line = re.sub(r"^(?:[-*>] +)?", "", line[:2000])
    labels = list(_BOLD_LABEL.finditer(line))
    if labels and labels[0].start() == 0:
        # Bold text inside a subject is not another field.
        labels = labels[:1] + [label for label in labels[1:] if _key(label[2]) in _KNOWN]
        ends = [label.start() for label in labels[1:]]
        values = [line[label.end() : end].rstrip(" \t|·•,;—–-") for label, end in zip(labels, ends, strict=False)]
        values.append(line[labels[-1].end() :].rstrip().removesuffix("\\").removesuffix("<br>"))
        return [(_key(label[2]), value.strip()) for label, value in zip(labels, values, strict=True)]
    plain = [_ENTRY.fullmatch(part.removeprefix("**").removesuffix("**")) for part in line.split(" | ")]
    if not all(found and _key(found[1]) in _KNOWN for found in plain):
        plain = [_ENTRY.fullmatch(line)]
    return [(_key(found[1]), found[2].strip()) for found in plain if found and _key(found[1]) in _KNOWN]


def headers(content: str) -> tuple[Fields, str]:
    """The fields at the top of a file without front matter, and its body less the first-generation receipt footer."""
    if footer := _OLD_FOOTER.search(content, max(0, len(content) - 1000)):
        content = content[: footer.start()].rstrip("\n") + "\n"
    lines = content.split("\n", _LONGEST_HEADER)
    fields: Fields = {}
    consumed: dict[int, str] = {}  # line number, and the field that it gave
    title, end = None, 0
    for number, line in enumerate(line.strip() for line in lines[:_LONGEST_HEADER]):
        if _RULE.fullmatch(line):
            consumed[number] = ""
            if fields:
                end = number + 1
                break
        elif (heading := _TITLE.fullmatch(line)) and not (title or fields):
            if pairs := _labelled(heading[1]):
                fields, consumed[number] = {"subject": heading[1]} if pairs[0][0] == "re" else dict(pairs), ""
            else:
                title, consumed[number] = heading[1], "title"
            end = number + 1
        elif pairs := _labelled(line):
            if any(key in fields for key, _ in pairs):
                break
            fields |= {key: value for key, value in pairs if key in _KNOWN}
            if pairs[0][0] in _KNOWN:
                consumed[number], end = pairs[0][0] if len(pairs) == 1 else "", number + 1
        elif line:
            break
    if not end:
        return {}, content
    if content.startswith("---"):
        # Front matter that was never closed.
        fields = {key: re.sub(r"""^(["'])(.*)\1$""", r"\2", value) for key, value in fields.items()}
    regarding = fields.pop("re", None)
    used = "subject" if fields.get("subject") else "title" if title else "re"
    fields["subject"] = fields.get("subject") or title or (f"Re: {regarding}" if regarding else "")
    # What is neither a field nor the subject stays in the body.
    spare = {"title", "re"} - {used}
    kept = [
        line
        for number, line in enumerate(lines[:end])
        if line.strip() and (number not in consumed or consumed[number] in spare)
    ]
    rest = re.sub(r"\A(?:[ \t]*\n)+", "", "\n".join(lines[end:]))
    if title and not consumed.keys() - {min(consumed)}:
        rest = re.sub(r"\A---[ \t]*\n+", "", rest)
    return fields, "\n".join([*kept, "", rest]) if kept else rest


def opening_words(body: str) -> str:
    """A subject for a message that has none."""
    first = re.sub(r"\A(?:\s*---+\n)?\s*", "", body).partition("\n")[0].strip()
    heading = _TITLE.fullmatch(first)
    return heading[1] if heading else first if len(first) <= 80 else first[:79] + "…"
