"""Reading JSON without the `json` package, whose regular expressions are a third of a quiet hook's time."""

from _json import make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Defaults:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(data: bytes | bytearray) -> "Any":
    """Raises ValueError. All but plain UTF-8 goes to `json`, which also says what is wrong."""
    try:
        text = data.decode().strip(" \t\r\n")
        value, end = make_scanner(_Defaults)(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except (ValueError, StopIteration, SystemError):  # the last, where the scanner cannot find its error's class
        pass
    import json

    return json.loads(data.decode(json.detect_encoding(data), "replace"))
