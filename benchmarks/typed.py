"""Whether typed mail is read in linear time, whatever its lines look like."""

from contextlib import suppress

from benchmarks.harness import Bench, bests
from chalkboard.base import limits
from chalkboard.format import documents, message

_LINES = (
    *("From: ann\n", "**Round:** 4\n\n", "- To: me\n", "| From | ann |\n", "## Date: 2026-02-09\n", "> From: ann\n"),
    *("**To:** me | ", "---\n", '"from": "ann",\n', 'from = "ann"\n', "\n---\n> **MANDATE: READ RECEIPT REQUIRED**\n"),
)
_OPENINGS = ("", "# Title\n", "---\n", "---\nticket: 7\n---\n", "{", "+++\n")


def _read(files: list[bytes]) -> None:
    for content in files:
        with suppress(documents.Unreadable):
            message.parse("note.md", content, "2026-01-01T00:00:00Z")


def run(bench: Bench) -> None:
    def files(size: int) -> list[bytes]:
        return [(opening + line * (size // len(line))).encode() for opening in _OPENINGS for line in _LINES]

    large, small = files(limits.BODY_BYTES), files(limits.BODY_BYTES // 8)
    times = bests(lambda: _read(large), lambda: _read(small), rounds=1 if bench.quick else 3)
    work = "Reading 1 MiB of header-like lines, against an eighth of it (linear is 8, quadratic 64)"
    bench.ratio(work, times[0] / len(large), times[1] / len(small), at_most=12)
