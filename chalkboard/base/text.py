"""Other people's text: decoding it, and showing it so that it stays data."""

import json
import re
from collections.abc import Sequence
from typing import Any

# Terminal controls, line separators that are not "\n", direction overrides, and invisible tag characters.
_ACTIVE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"


class _Unparsed(json.JSONDecoder):
    def decode(self, s: str, *_: object) -> str:
        s.encode()  # json lets half a surrogate pair through
        return s


def decode(data: bytes) -> str:
    """Text saved as UTF-8, UTF-16 or UTF-32, less its byte-order mark. Raises UnicodeError.

    `json.loads` is the standard library's one documented way to tell those apart.
    """
    text: str = json.loads(data, cls=_Unparsed)
    return text


def inert(text: str) -> str:
    """`text` with each control character but newline and tab spelled out."""
    if text.isprintable():  # the usual case, which spares compiling a wide pattern
        return text
    return re.sub(_ACTIVE, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 500) -> str:
    line = inert(text).replace("\n", " ").replace("\t", " ")
    return line if len(line) <= limit else line[: limit - 1] + "…"


def quote(text: str) -> str:
    """`text` as a block quote. Every line is marked, so there is no closing text to imitate."""
    return "\n".join(f"> {line}" if line else ">" for line in inert(text).rstrip("\n").split("\n"))


def mention(text: str, limit: int = 100) -> str:
    """Someone else's text inside a sentence of ours. Anything but one plain word or path is put in quotes."""
    line = one_line(text, limit)
    return line if re.fullmatch(r"[\w./#~+-]+", line) else '"' + line.replace('"', "'") + '"'


def inert_json(value: object, **style: Any) -> str:
    """JSON escapes only the C0 controls; a terminal obeys others too."""
    spelled = json.dumps(value, ensure_ascii=False, **style)
    return spelled if inert(spelled) == spelled else json.dumps(value, **style)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def first_few(items: Sequence[str], most: int, separator: str = ", ") -> str:
    """Like `a, b and 3 more`."""
    return separator.join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def first_lines(lines: Sequence[str], most: int, margin: str = "") -> list[str]:
    """The same, as lines."""
    return [*lines[:most], *([f"{margin}and {len(lines) - most:,} more"] if len(lines) > most else [])]
