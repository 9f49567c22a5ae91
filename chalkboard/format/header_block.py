"""A header without front matter. One rule says what it is:

The header is the `Label: value` lines above the first prose, be they plain, bold, in a list or in a table. Headings may
stand above it. It ends at a rule, and before any paragraph that gives a field again or announces a quotation.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from chalkboard.format import field_names, typed_lines
from chalkboard.format.documents import Fields
from chalkboard.format.typed_lines import Labelled, Shape, TypedLine

_MOST_LINES = 60  # so that the rest of a file costs nothing
_QUOTATION = re.compile(
    r"(?i)\b(?:fwd?|forward(?:ed|ing)|original|previous|earlier|quot\w+|example|template|wrote|said|sent|received|below"
    r"|(?:message|e?mail) from)\b|['’]s (?:message|e?mail|note|reply)"
)
_QUOTED_TITLE = re.compile(r"(?i)\W*(?:forwarded|original|quoted)(?: (?:message|e?-?mail)\b|\W*$)")


class HeaderBlock(NamedTuple):
    fields: Fields
    body: str


def _paragraphs(lines: list[str]) -> Iterator[list[TypedLine]]:
    """Up to the first prose. A heading or a rule is a paragraph of its own."""
    paragraph: list[TypedLine] = []
    for line in typed_lines.read(lines):
        if line.kind in (Shape.LABELS, Shape.CAPTION):
            paragraph.append(line)
            continue
        if paragraph:
            yield paragraph
        paragraph = []
        if line.kind == Shape.PROSE:
            return
        if line.kind != Shape.BLANK:
            yield [line]
    if paragraph:
        yield paragraph


def _given(lines: list[TypedLine]) -> list[Labelled]:
    return [entry for line in lines for entry in line.entries if entry.field]


def _is_body(paragraph: list[TypedLine], above: list[TypedLine]) -> bool:
    first, given, had = paragraph[0], _given(paragraph), {entry.key for entry in _given(above)}
    if first.kind == Shape.HEADING and not any(line.kind == Shape.HEADING for line in above):
        return bool(_QUOTED_TITLE.match(first.title) or had & {"from", "subject"})
    if had & {entry.key for entry in given}:
        return True
    if len(given) > 1 and any(entry.value.lower().startswith(("fwd:", "fw:")) for entry in _given(above)):
        return True
    if {entry.key for entry in given} == {"to"} and any(entry.key == "from" for entry in first.entries):
        return True  # from one path, time or version to another
    if not _given([first]):
        is_sentence = not given and first.entries and re.search(r"[.!?:]$", first.text)
        if _QUOTATION.search(first.text[:200]) and not (given and first.entries and first.entries[-1].value):
            return True
        if is_sentence and not first.text.startswith(("*", "_", "-")):
            return True
    # Once it is said who writes or what about, only more of the same belongs to the header.
    is_plain = not all(_given([line]) or (line.entries and "**" in line.text) for line in paragraph)
    return is_plain and bool(had & {"from", "subject"})


def _is_convincing(above: list[TypedLine], keys: set[str]) -> bool:
    """The less it looks like the top of a file, the more it must look like mail."""
    if any(line.kind == Shape.CAPTION and re.match(r"\w.*[a-z]", line.text) for line in above):
        return "from" in keys and bool(keys - {"from", "to"})  # unlike "Rename it", From: users, To: accounts
    is_in_a_section = sum(line.kind == Shape.HEADING for line in above) > 1
    return not is_in_a_section or "from" in map(field_names.field_of, keys) or len(keys) > 1


def _find(lines: list[str]) -> list[TypedLine]:
    """The lines from the top of the file to the end of its header; or its title alone."""
    head: list[TypedLine] = []
    for paragraph in _paragraphs(lines):
        if paragraph[0].kind == Shape.RULE:
            head += paragraph
            if _given(head):
                break
        elif _is_body(paragraph, head):
            break
        else:
            head += paragraph
    given = [number for number, line in enumerate(head) if _given([line])]
    if given and _is_convincing(head[: given[0]], {entry.key for entry in _given(head)}):
        is_ruled = head[-1].kind == Shape.RULE and all(line.entries for line in head[given[-1] : -1])
        return head if is_ruled else head[: given[-1] + 1]
    kinds = [line.kind for line in head[:2]]
    return head[: 1 + (kinds[1:] == [Shape.RULE])] if kinds[:1] == [Shape.HEADING] else []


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
    title = next((line for line in head if line.kind == Shape.HEADING), None)
    if fields.get("subject") or "title" in used:
        title = None
    elif title:
        fields["subject"], used = title.title, used - {"subj", "topic"}
    elif fields.get("re"):
        fields["subject"], used = f"Re: {fields['re']}", (used | {"re"}) - {"subj", "topic"}
    kept = []
    for line in head:
        spare = [entry.text for entry in line.entries if not (entry.field and entry.key in used)]
        if line.kind != Shape.RULE and line is not title:
            kept += [line.text] if len(spare) == len(line.entries) else spare
    rest = re.sub(r"\A(?:[ \t]*\n)+", "", "\n".join(lines[head[-1].end :]))
    return HeaderBlock(
        {key: value for key, value in fields.items() if key in used}, "\n".join([*kept, "", rest]) if kept else rest
    )
