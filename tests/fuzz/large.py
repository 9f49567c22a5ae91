"""Inputs of the largest size, which a fuzzer never grows to: one awkward piece, repeated in each part of a file."""

import time
from contextlib import suppress
from itertools import product

from chalkboard.base import limits
from chalkboard.format import documents, message

_PIECES = (
    *("a", " ", "\n", "\r", "\t\n", "-", "(", "<", "*", "[", '"', "#", "# ", "> ", " | ", " - ", "a,", '"a",'),
    *("the ", " team", "**a:** ", "**To:** ", "a: b\n", "to: a\n", "- a\n", "---\n"),
    *("| a | b |\n", "|", "## To\n", "To: a, ", "To: a, " * 280 + "\n", "  a\n", "}", "} ", "a.", "\n\n> RECEIPT"),
)
_BODIES = ("{}", "From: {}\n", "# {}\n", "From: a\n{}", "{{{}", "+++\n{}\n+++\n", "---\na: b\n---\n{}")
_HEADERS = ("from: a\n{}", "to: {}", "to: [{}a]", "to:\n{}", "date: {}", 'id: a\nsubject: b\nto: "{}"')


def slowest():
    """The most CPU seconds that any took, and how it was made. Quadratic work would take minutes."""
    frames = [(frame, limits.BODY_BYTES) for frame in _BODIES]
    frames += [(f"---\n{frame}\n---\n", limits.HEADER_BYTES - 100) for frame in _HEADERS]
    costs = []
    for (frame, size), piece in product(frames, _PIECES):
        content, began = frame.format(piece * (size // len(piece))).encode(), time.process_time()
        with suppress(documents.Unreadable):
            message.parse("note.md", content, "2026-01-01T00:00:00Z")
        costs.append((time.process_time() - began, f"{piece!r} repeated in {frame!r}"))
    return max(costs)
