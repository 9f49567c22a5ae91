"""Mail that a person or a first-generation script typed: read it as a person would."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from chalkboard.format import field_names, header_block, typed_lines
from chalkboard.format.documents import Fields
from chalkboard.format.field_names import AmbiguousHeader

if TYPE_CHECKING:
    from chalkboard.format.front_matter import FrontMatter

# Front matter with one of the first is the whole header. With one of the second, it is at least no part of the body.
_ADDRESSING = {"from", "to", "subject", "in_reply_to"}
_OF_MAIL = field_names.KNOWN | {
    "id", "requires", "ack", "attach", "attachment", "attachments", "seal", "quiet", "expires", "bcc", "supersedes",
}  # fmt: skip
_FOOTER_CHARACTERS = 1500
_FOOTER = re.compile(
    r"\n(?:[-*_]{3,}[ \t]*\n+|(?=> \*\*MANDATE)|(?<=\n\n)(?=[^\w\s]))"
    r"(?=.*(?:[A-Z]{6}|(?i:receipt|acknowledg)))((?:(?![-*_]{3,}[ \t]*\n).*\n){0,11}.*)\s*\Z"
)
_SHELL_FOOTER = re.compile(r"> \*\*MANDATE: READ RECEIPT REQUIRED\*\*.*(?:\n>.*){0,3}\s*\Z")
_RECEIPT_COMMAND = re.compile(r"""mail send \S+ \\?["']Receipt:""")
_ORDER = re.compile(r"(?i)\b(?:must|immediately|at once|required|mandat\w+)\b")


def split(content: str, *, any_sender: bool = True) -> tuple[Fields, str]:
    """The header's fields and the body. Raises Unreadable or AmbiguousHeader.

    With `any_sender`, a name such as `author` will do for `from`.
    """
    if front := _front_matter(content):
        fields, body = _under_front_matter(front, any_sender)
    else:
        fields, body = header_block.read(content, any_sender)
    for field, key in field_names.stand_ins(fields, for_sender=any_sender).items():
        fields[field] = fields.pop(key)
    return fields, _without_footer(body)


def whole(content: str) -> tuple[Fields, str]:
    """For a file whose header is ambiguous. It keeps its id."""
    with suppress(AmbiguousHeader):
        if front := _front_matter(content):
            return {key: value for key, value in front.pairs if key in ("id", "requires")}, content
    return {}, content


def _front_matter(content: str) -> "FrontMatter | None":
    if not content.lstrip().startswith(("---", "+++", ";;;", "{")):
        return None  # which spares importing PyYAML
    from chalkboard.format import front_matter

    return front_matter.read(content)


def _under_front_matter(front: "FrontMatter", any_sender: bool) -> tuple[Fields, str]:
    fields, body = field_names.gathered(front.pairs), front.body
    is_of_mail = _OF_MAIL & fields.keys() or "from" in field_names.stand_ins(fields, for_sender=any_sender)
    below = None if _ADDRESSING & fields.keys() else header_block.read(body, any_sender)
    if not is_of_mail:
        fields = {key: value for key, value in fields.items() if field_names.field_of(key)}
    if below and (below.fields.keys() - {"subject"} or not body.lstrip().startswith("#")):
        fields, body = fields | below.fields, below.body
    if is_of_mail:
        return fields, "\n".join([*front.strays, "", body]) if front.strays else body
    return {"subject": opening_words(body)} | fields, front.text + body if re.search(r"\w", front.text) else body


def _without_footer(body: str) -> str:
    """The first-generation clients end each message by demanding a receipt, even if it is one."""
    marked = f"\n\n{body}"
    start = max(0, len(marked) - _FOOTER_CHARACTERS)
    while found := _FOOTER.search(marked, start):
        demands = _SHELL_FOOTER.match(found[1]) or (_RECEIPT_COMMAND.search(found[1]) and _ORDER.search(found[1]))
        is_remarked_on = re.match(r"(?s)>.*\n[^>\s]", found[1])
        if demands and not is_remarked_on:
            return kept + "\n" if (kept := marked[2 : found.start()].rstrip("\n")) else ""
        start = found.start() + 1
    return body


def opening_words(body: str) -> str:
    """A subject for a message that has none."""
    first = re.sub(r"\A(?:\s*---+\n)?\s*", "", body).partition("\n")[0].strip()
    heading = typed_lines.HEADING.fullmatch(first)
    return heading[1] if heading else first if len(first) <= 80 else first[:79] + "…"
