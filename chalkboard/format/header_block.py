"""A header without front matter. One rule says what it is:

The header is the `Label: value` lines above the first prose, be they plain, bold, in a list or in a table. Headings may
stand above it. It ends at a rule, and before any paragraph that gives a field again or announces a quotation.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from chalkboard.format import field_names
from chalkboard.format.documents import Fields

_MOST_LINES, _LONGEST_LINE, _MOST_LABELS = 60, 2000, 12  # what is looked at, so that the rest costs nothing
_SHORT = ("from", "to", "cc", "date", "importance")

HEADING = re.compile(r"#{1,6} +(\S.*)")
_RULE = re.compile(r"[^\w`~]{3,}|_{3,}")
_MARKER = re.compile(r"(?:[0-9]{1,2}[.)] |[-*+] )?[^\w*]*")  # of a list, with any emoji
_LABEL = re.compile(
    r"(?P<gap>^|\s?[|·•,;—–→]\s+|\s-\s|\s\s|\t|<br ?/?>\s?|\s(?=\*\*|__))(?P<bold>\*{1,2}|__?|)[^\w\s*]{0,3} ?"
    r"(?P<label>[^\W\d_][^\W_]{0,20}(?:[ _/-][^\W_]{1,20}){0,3}(?: \(\w{1,10}\))?)"
    r"[*_`\"]{0,2} ?[:：](?!//)(?P=bold)?"
)
_QUOTATION = re.compile(
    r"(?i)\b(?:forward(?:ed|ing)|original|previous|earlier|quot\w+|example|template|wrote|said|sent|received|below"
    r"|(?:message|e?mail) from)\b|['’]s (?:message|e?mail|note|reply)"
)
_QUOTED_TITLE = re.compile(r"(?i)\W*(?:forwarded|original|quoted)(?: (?:message|e?-?mail)\b|\W*$)")
_SPEECH = re.compile(
    r"(?i)[.,:;!?]$|^\W*(?:hi|hello|hey|dear|fyi|fwd?)\b|\b(?:i|we|you|it|this|please|see|here)\b|```|~~~|^\{"
)


class _Shape(Enum):
    LABELS = auto()
    HEADING = auto()
    CAPTION = auto()  # a few words that are no sentence, such as MEMO
    RULE = auto()
    BLANK = auto()
    PROSE = auto()


class _Labelled(NamedTuple):
    key: str
    value: str
    text: str  # what the body keeps if it is no field

    @property
    def field(self) -> str | None:
        return field_names.field_of(self.key) if field_names.fits(self.key, self.value) else None


class _Line(NamedTuple):
    kind: _Shape
    text: str
    end: int  # the number of lines that have been read with it
    entries: tuple[_Labelled, ...] = ()
    title: str = ""


class HeaderBlock(NamedTuple):
    fields: Fields
    body: str


def _labelled(line: str) -> tuple[_Labelled, ...]:
    line = _MARKER.sub("", line[:_LONGEST_LINE], 1).removesuffix("-->").removesuffix("\\")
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
        entries.append(_Labelled(key, value, line[found.end("gap") : end].strip()))
    return tuple(entries)


def _table(lines: list[str]) -> tuple[_Labelled, ...]:
    """Labels run down the left, or across the top of one row. Any other table is data."""
    rows = [
        [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line[:_LONGEST_LINE].strip().strip("|"))]
        for line in lines
        if not _RULE.fullmatch(line.strip())
    ]

    def entry(label: str, value: str) -> _Labelled:
        return _Labelled(field_names.key_of(label := label.strip("*_`: ")), value, f"{label}: {value}")

    down = [entry(*row) for row in rows if len(row) == 2]
    has_heading = len(rows) < len(lines) and len(rows) > 1
    if len(down) == len(rows) and any(each.field for each in down[has_heading:]):
        is_blank = has_heading and down[0].value.strip("*").lower() in ("", "value", "details", "detail")
        return tuple(down[is_blank:])
    across = tuple(map(entry, *rows)) if len(rows) == 2 and len(rows[0]) == len(rows[1]) else ()
    return across if sum(bool(each.field) for each in across) > 1 else ()


def _lines(lines: list[str]) -> Iterator[_Line]:
    """What each line is. A table, a quotation and a value that runs on are taken as one."""
    start = 0

    def run(pattern: str) -> int:
        return next((at for at in range(start + 1, len(lines)) if not re.match(pattern, lines[at])), len(lines))

    while start < len(lines):
        line, end, title = lines[start].strip(), start + 1, ""
        below = lines[end].strip() if end < len(lines) else ""
        kind, entries = _Shape.PROSE, tuple[_Labelled, ...]()
        if not line:
            kind = _Shape.BLANK
        elif line.startswith("|") or ("|" in line and "|" in below and _RULE.fullmatch(below)):
            entries = _table(lines[start : (end := run(r".*\|"))])
        elif line.startswith(">"):
            # Right under a title, a quotation of nothing but labels only sets the header off.
            end = run(r"\s*>")
            quoted = [_labelled(each.strip()) for each in lines[start:end] if each.strip("> ")]
            is_under_title = [bool(HEADING.match(each)) for each in lines[:start] if each.strip()] == [True]
            entries = sum(quoted, ()) if is_under_title and all(quoted) else ()
        elif _RULE.fullmatch(line):
            kind = _Shape.RULE
        elif heading := HEADING.fullmatch(line):
            kind, title, labelled = _Shape.HEADING, heading[1], _labelled(heading[1])
            if labelled and labelled[0].key in ("from", "to", "date", "subject") and labelled[0].field:
                entries = labelled
            elif (key := field_names.key_of(title.strip("*:"))) in ("from", "to", "cc", "date", "subject"):
                end = min(run(r"\s*$") + 1, len(lines))
                value = lines[end - 1].strip()
                entries = () if value.startswith("#") else (_Labelled(key, value, f"{title}: {value}"),)
        elif entries := _labelled(line):
            margin, last = len(lines[start]) - len(lines[start].lstrip()), entries[-1]
            more = lines[end : run(rf"\s{{{margin + 1},}}[^\s:][^:]*$" + r"|[-*] [^:]*$" * (not last.value))]
            if more and last.field:
                joint = " " if last.value else ", "
                value = joint.join(filter(None, [last.value, *(each.strip().lstrip("-* ") for each in more)]))
                entries = (*entries[:-1], last._replace(value=value))
            end += len(more)
        elif len(line) <= 80 and re.fullmatch(r"={3,}|-{3,}", below) and not _SPEECH.search(line):
            kind, title, end = _Shape.HEADING, line, end + 1
        elif re.fullmatch(r"<!--.*-->", line) or (
            len(line) <= 80 and len(line.split()) < 9 and not _SPEECH.search(line)
        ):
            kind = _Shape.CAPTION
        yield _Line(_Shape.LABELS if entries else kind, "\n".join(lines[start:end]), end, entries, title)
        start = end


def _paragraphs(lines: list[str]) -> Iterator[list[_Line]]:
    """Up to the first prose. A heading or a rule is a paragraph of its own."""
    paragraph: list[_Line] = []
    for line in _lines(lines):
        if line.kind in (_Shape.LABELS, _Shape.CAPTION):
            paragraph.append(line)
            continue
        if paragraph:
            yield paragraph
        paragraph = []
        if line.kind == _Shape.PROSE:
            return
        if line.kind != _Shape.BLANK:
            yield [line]
    if paragraph:
        yield paragraph


def _given(lines: list[_Line]) -> list[_Labelled]:
    return [entry for line in lines for entry in line.entries if entry.field]


def _is_body(paragraph: list[_Line], above: list[_Line]) -> bool:
    first, given, had = paragraph[0], _given(paragraph), {entry.key for entry in _given(above)}
    if first.kind == _Shape.HEADING and not any(line.kind == _Shape.HEADING for line in above):
        return bool(_QUOTED_TITLE.match(first.title) or had & {"from", "subject"})
    if had & {entry.key for entry in given}:
        return True
    if {entry.key for entry in given} == {"to"} and any(entry.key == "from" for entry in first.entries):
        return True  # from one path, time or version to another
    if not _given([first]):
        is_sentence = not given and first.entries and re.search(r"[.!?:]$", first.text)
        if _QUOTATION.search(first.text[:_LONGEST_LINE]) and not (given and first.entries and first.entries[-1].value):
            return True
        if is_sentence and not first.text.startswith(("*", "_", "-")):
            return True
    # Once it is said who writes or what about, only more of the same belongs to the header.
    is_plain = not all(_given([line]) or (line.entries and "**" in line.text) for line in paragraph)
    return is_plain and bool(had & {"from", "subject"})


def _find(lines: list[str]) -> list[_Line]:
    """The lines from the top of the file to the end of its header; or its title alone."""
    head: list[_Line] = []
    for paragraph in _paragraphs(lines):
        if paragraph[0].kind == _Shape.RULE:
            head += paragraph
            if _given(head):
                break
        elif _is_body(paragraph, head):
            break
        else:
            head += paragraph
    given = [number for number, line in enumerate(head) if _given([line])]
    # "Rename the table", then `From: users` and `To: accounts`.
    captions = [line for line in head[: given[0]] if line.kind == _Shape.CAPTION] if given else []
    is_spoken = any(re.match(r"[^*<=#-].*[a-z]", line.text) for line in captions)
    if given and not (is_spoken and {entry.field for entry in _given(head)} <= {"from", "to"}):
        is_ruled = head[-1].kind == _Shape.RULE and all(line.entries for line in head[given[-1] : -1])
        return head if is_ruled else head[: given[-1] + 1]
    kinds = [line.kind for line in head[:2]]
    return head[: 1 + (kinds[1:] == [_Shape.RULE])] if kinds[:1] == [_Shape.HEADING] else []


def read(content: str, any_sender: bool) -> HeaderBlock:
    """The fields as they were named, and the body with all else. Raises AmbiguousHeader."""
    lines = content.split("\n", _MOST_LINES)
    if not (head := _find(lines[:_MOST_LINES])):
        return HeaderBlock({}, content)
    fields = field_names.gathered((entry.key, entry.value) for entry in _given(head))
    if content.startswith("---"):  # front matter that was never closed
        fields = {
            key: re.sub(r"""^(["'])(.*)\1$""", r"\2", value) if isinstance(value, str) else value
            for key, value in fields.items()
        }
    used = {*(field_names.KNOWN - {"re", "title"}), *field_names.stand_ins(fields, for_sender=any_sender).values()}
    title = next((line for line in head if line.kind == _Shape.HEADING), None)
    if fields.get("subject") or "title" in used:
        title = None
    elif title:
        fields["subject"], used = title.title, used - {"subj", "topic"}
    elif fields.get("re"):
        fields["subject"], used = f"Re: {fields['re']}", (used | {"re"}) - {"subj", "topic"}
    kept = []
    for line in head:
        spare = [entry.text for entry in line.entries if not (entry.field and entry.key in used)]
        if line.kind != _Shape.RULE and line is not title:
            kept += [line.text] if len(spare) == len(line.entries) else spare
    rest = re.sub(r"\A(?:[ \t]*\n)+", "", "\n".join(lines[head[-1].end :]))
    return HeaderBlock(
        {key: value for key, value in fields.items() if key in used}, "\n".join([*kept, "", rest]) if kept else rest
    )
