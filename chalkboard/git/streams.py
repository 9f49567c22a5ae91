"""What is said to `git cat-file` and `git fast-import`, which work while we do."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import count
from subprocess import Popen

from chalkboard.base import TryLater
from chalkboard.format.changes import Commit

_REQUESTS_AT_ONCE = 48  # fits the smallest pipe buffer, so that neither side can block the other


class BlobReader:
    """Git starts on a request at once, and works while the caller has yet to ask for the answer."""

    def __init__(self, start: "Callable[[], Popen[bytes]]", failure: Callable[[str], TryLater]) -> None:
        self._process, self._failure = cache(start), failure
        self._unanswered: tuple[int, int, list[bytes | None]] = (0, 0, [])  # how many, their limit, and where they go

    def read(self, blobs: Sequence[str], limit: int) -> Iterator[bytes | None]:
        def answers(first: list[bytes | None]) -> Iterator[bytes | None]:
            for start in range(0, len(blobs), _REQUESTS_AT_ONCE):
                contents = self._ask(blobs[start : start + _REQUESTS_AT_ONCE], limit) if start else first
                if contents is self._unanswered[2]:
                    self._collect()
                yield from contents

        return answers(self._ask(blobs[:_REQUESTS_AT_ONCE], limit)) if blobs else iter(())

    def _ask(self, blobs: Sequence[str], limit: int) -> list[bytes | None]:
        self._collect()
        requests = self._process().stdin
        assert requests
        try:
            os.write(requests.fileno(), "".join(f"{blob}\n" for blob in blobs).encode())
        except OSError as error:
            raise self._failure("its objects cannot be read") from error
        self._unanswered = (len(blobs), limit, [])
        return self._unanswered[2]

    def _collect(self) -> None:
        (number, limit, contents), self._unanswered = self._unanswered, (0, 0, [])
        contents += (self._next(limit) for _ in range(number))

    def _next(self, limit: int) -> bytes | None:
        output = self._process().stdout
        assert output
        if len(header := output.readline().split()) != 3:
            raise self._failure("an object is missing")
        size = int(header[2])
        content = output.read(size) if size <= limit else None
        for skipped in range(0, size if content is None else 0, 1 << 20):
            output.read(min(1 << 20, size - skipped))
        if output.read(1) != b"\n":
            raise self._failure("an object is cut short")
        return content


def for_fast_import(commits: Iterable[Commit], parent: str | None) -> Iterator[bytes]:
    """A piece for each commit, and a last one that asks for their ids."""
    numbers, blobs, asked = count(1), dict[bytes, int](), list[bytes]()
    for commit in commits:
        parts, edits = list[bytes](), [f"from {parent}\n"] if parent and not asked else []
        for path, content in commit.change.files.items():
            if isinstance(content, bytes) and content not in blobs:
                blobs[content] = next(numbers)
                parts += (b"blob\nmark :%d\ndata %d\n" % (blobs[content], len(content)), content)
            source = f":{blobs[content]}" if isinstance(content, bytes) else content
            edits.append(f"M 100644 {source} {_quoted(path)}\n" if source else f"D {_quoted(path)}\n")
        name, message, when = commit.author, commit.message.encode(), commit.time or int(time.time())
        header = (
            f"commit refs/staging\nmark :{(mark := next(numbers))}\n"
            f"committer {name} <{name}@chalkboard.invalid> {when} +0000\ndata {len(message)}\n"
        )
        asked.append(b"get-mark :%d\n" % mark)
        yield b"".join((*parts, header.encode(), message, f"{''.join(edits)}\n".encode()))
    yield b"".join((*asked, b"reset refs/staging\n\ndone\n"))


def _quoted(path: str) -> str:
    octal = re.sub(r'\\x(..)|["\n]', lambda found: f"\\{int(found[1], 16) if found[1] else ord(found[0]):03o}", path)
    return f'"{octal}"'
