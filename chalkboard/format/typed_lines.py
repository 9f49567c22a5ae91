"""What each line at the top of a typed file looks like: labels, a heading, a rule or prose."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from chalkboard.format import field_names

_LONGEST_LINE, _MOST_LABELS = 2000, 12  # what is looked at of one line
_SHORT = ("from", "to", "cc", "date", "importance")

HEADING = re.compile(r"#{1,6} +(\S.*)")
_RULE = re.compile(r"[^\w`~]{3,}|_{3,}")
_MARKER = re.compile(r"(?:[0-9]{1,2}[.)] |[-*+] )?[^\w*]*")  # of a list, with any emoji
_LABEL = re.compile(
    r"(?P<gap>^|\s?[|·•,;—–→]\s+|\s-\s|\s\s|\t|<br ?/?>\s?|\s(?=\*\*|__|(?:To|Cc|Date|Subject):))"
    r"(?P<bold>\*{1,2}|__?|)[^\w\s*]{0,3} ?"
    r"(?P<label>[^\W\d_][^\W_]{0,20}(?:[ _/-][^\W_]{1,20}){0,3}(?: \(\w{1,10}\))?)"
    r"[*_`\"]{0,2} ?[:：](?!//)(?P=bold)?"
)
_ANSWER = re.compile(r"(?i)(?:#+ )?(?:re|fwd?):")
_SPEECH = re.compile(
    r"(?i)[.,:;!?]$|^\W*(?:hi|hello|hey|dear|thanks|fyi|fwd?)\b|^[{`~]"
    r"|\b(?:i|we|you|it|this|please|see|here|following|says|got)\b"
)


class Shape(Enum):
    LABELS = auto()
    HEADING = auto()
    CAPTION = auto()  # a few words that are no sentence, such as MEMO
    RULE = auto()
    BLANK = auto()
    PROSE = auto()


class Labelled(NamedTuple):
    key: str
    value: str
    text: str  # what the body keeps if it is no field

    @property
    def field(self) -> str | None:
        return field_names.field_of(self.key) if field_names.fits(self.key, self.value) else None


class TypedLine(NamedTuple):
    kind: Shape
    text: str
    end: int  # the number of lines that have been read with it
    entries: tuple[Labelled, ...] = ()
    title: str = ""


def _labelled(line: str) -> tuple[Labelled, ...]:
    line = _MARKER.sub("", line[:_LONGEST_LINE].replace("\xa0", " "), 1).removesuffix("-->").removesuffix("\\")
    line = re.sub(r"<br ?/?>$", "", line).rstrip()
    labels: list[tuple[str, re.Match[str]]] = []
    for found in islice(_LABEL.finditer(line), _MOST_LABELS) if _LABEL.match(line) else ():
        key, last = field_names.key_of(found["label"]), labels[-1][0] if labels else ""
        # A subject or a remark may hold anything, so there a second label must be both known and set off.
        signs = [found["bold"] or "|" in found["gap"], field_names.field_of(key), field_names.field_of(last) in _SHORT]
        if not labels or sum(map(bool, signs)) > 1:
            labels.append((key, found))
    entries = []
    for number, (key, found) in enumerate(labels, 1):
        end = labels[number][1].start() if number < len(labels) else len(line)
        value = line[found.end() : end].strip()
        if found["bold"] and found[0].count(found["bold"]) < 2:  # the value is bold too
            value = value.removesuffix(found["bold"])
        value = value.rstrip(" |·•,;—–-") if number < len(labels) else value
        entries.append(Labelled(key, value, line[found.end("gap") : end].strip()))
    return tuple(entries)


def _table(lines: list[str]) -> tuple[Labelled, ...]:
    """Labels run down the left, or across the top of one row. Any other table is data."""
    rows = [
        [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line[:_LONGEST_LINE].strip().strip("|"))]
        for line in lines
        if not _RULE.fullmatch(line.strip())
    ]

    def entry(label: str, value: str) -> Labelled:
        return Labelled(field_names.key_of(label := label.strip("*_`: ")), value, f"{label}: {value}")

    down = [entry(*row) for row in rows if len(row) == 2]
    has_heading = len(rows) < len(lines) and len(rows) > 1
    if len(down) == len(rows) and any(each.field for each in down[has_heading:]):
        is_blank = has_heading and down[0].value.strip("*").lower() in ("", "value", "details", "detail")
        return tuple(down[is_blank:])
    across = tuple(map(entry, *rows)) if len(rows) == 2 and len(rows[0]) == len(rows[1]) else ()
    return across if sum(bool(each.field) for each in across) > 1 else ()


def read(lines: list[str]) -> Iterator[TypedLine]:
    """What each line is. A table, a quotation and a value that runs on are taken as one."""
    start = 0

    def run(pattern: str) -> int:
        return next((at for at in range(start + 1, len(lines)) if not re.match(pattern, lines[at])), len(lines))

    while start < len(lines):
        line, end, title = lines[start].strip(), start + 1, ""
        below = lines[end].strip() if end < len(lines) else ""
        kind, entries = Shape.PROSE, tuple[Labelled, ...]()
        if not line:
            kind = Shape.BLANK
        elif line.startswith("|") or ("|" in line and "|" in below and _RULE.fullmatch(below)):
            entries = _table(lines[start : (end := run(r".*\|"))])
        elif line.startswith(">"):
            # Right under a title, a quotation of nothing but labels only sets the header off.
            end = run(r"\s*>")
            quoted = [_labelled(each.strip()) for each in lines[start:end] if each.strip("> ")]
            above = [each for each in lines[:start] if each.strip()]
            is_under_title = len(above) == 1 and HEADING.match(above[0]) and not _ANSWER.match(above[0])
            entries = sum(quoted, ()) if is_under_title and all(quoted) else ()
        elif _RULE.fullmatch(line):
            kind = Shape.RULE
        elif heading := HEADING.fullmatch(line):
            kind, title, labelled = Shape.HEADING, heading[1], _labelled(heading[1])
            if labelled and labelled[0].key in ("from", "to", "date", "subject") and labelled[0].field:
                entries = labelled
            elif (key := field_names.key_of(title.strip("*:"))) in ("from", "to", "cc", "date", "subject"):
                end = min(run(r"\s*$") + 1, len(lines))
                value = lines[end - 1].strip()
                entries = (
                    () if value.startswith("#") or len(value) > 200 else (Labelled(key, value, f"{title}: {value}"),)
                )
        elif entries := _labelled(line):
            margin, last = len(lines[start]) - len(lines[start].lstrip()), entries[-1]
            more = lines[end : run(rf"\s{{{margin + 1},}}[^\s:][^:]*$" + r"|[-*] [^:]*$" * (not last.value))]
            if last.value and last.field in ("from", "date"):
                more = []  # these never run on, so it is the body that is indented
            elif more and last.field:
                joint = " " if last.value else ", "
                value = joint.join(filter(None, [last.value, *(each.strip().lstrip("-* ") for each in more)]))
                entries = (*entries[:-1], last._replace(value=value))
            end += len(more)
        elif len(line) <= 80 and re.fullmatch(r"={3,}|-{3,}", below) and not _SPEECH.search(line):
            kind, title, end = Shape.HEADING, line, end + 1
        elif re.fullmatch(r"<!--.*-->|\[?!\[.*\)", line) or (
            len(line) <= 80 and len(line.split()) < 9 and not _SPEECH.search(line)
        ):
            kind = Shape.CAPTION
        yield TypedLine(Shape.LABELS if entries else kind, "\n".join(lines[start:end]), end, entries, title)
        start = end
