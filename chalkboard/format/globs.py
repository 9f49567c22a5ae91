"""Git's `:(glob)` pathspec as an automaton over bytes, so that no pattern can make matching backtrack."""

import re
import string
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple


def byte_set(members: Iterable[int]) -> int:
    return sum(1 << byte for byte in set(members))


SLASH = byte_set(b"/")
ANY = byte_set(range(1, 256))
NAME = ANY & ~SLASH

_UPPER = byte_set(string.ascii_uppercase.encode())
_VISIBLE = string.ascii_letters + string.digits + string.punctuation
_CLASSES = {
    "alnum": string.ascii_letters + string.digits,
    "alpha": string.ascii_letters,
    "blank": " \t",
    "cntrl": "".join(map(chr, [*range(32), 127])),
    "digit": string.digits,
    "graph": _VISIBLE,
    "lower": string.ascii_lowercase,
    "print": _VISIBLE + " ",
    "punct": string.punctuation,
    "space": " \t\n\r",
    "upper": string.ascii_uppercase,
    "xdigit": string.hexdigits,
}
_PLAIN_START = re.compile(rb"[^*?\[]*")
_STARS = re.compile(rb"\*+")
_CLASS = re.compile(rb"\[:([^\]]*):\]")


class Position(NamedTuple):
    """One position in a pattern. A pattern has matched when it has moved past its last state."""

    advance: int = 0  # bytes that lead to the next state
    stay: int = 0  # bytes that lead back here
    skip: int = 0  # how many of the following states can be reached without reading a byte


def encode(text: str, fold: bool = False) -> bytes:
    # macOS hands out decomposed names, which Git there records as composed.
    spelled = unicodedata.normalize("NFC", text).encode("utf-8", "surrogateescape")
    return spelled.lower() if fold else spelled


def plain_start(pattern: bytes) -> bytes:
    """What precedes the first wildcard, and so begins every path that matches."""
    return pattern[: found.end()] if (found := _PLAIN_START.match(pattern)) else b""


def literal_states(text: bytes) -> list[Position]:
    return [Position(1 << byte) for byte in text]


def _bracket(pattern: bytes, at: int) -> tuple[int, int] | None:
    """The bytes of the class whose `[` precedes `at`, and where it ends. None if it is malformed."""
    negated = pattern[at : at + 1] in (b"!", b"^")
    first = at = at + negated
    members, low = 0, None
    while at < len(pattern):
        byte = pattern[at]
        if byte == ord("]") and at > first:
            return (~members if negated else members) & NAME, at + 1
        if byte == ord("-") and low is not None and pattern[at + 1 : at + 2] not in (b"", b"]"):
            members |= byte_set(range(low, pattern[at + 1] + 1))
            at, low = at + 2, None
        elif named := _CLASS.match(pattern, at):
            if (listed := _CLASSES.get(named[1].decode("latin-1"))) is None:
                return None
            members |= byte_set(listed.encode())
            at, low = named.end(), None
        else:
            members |= 1 << byte
            at, low = at + 1, byte
    return None


def wildcard_states(text: str, fold: bool = False) -> list[Position] | None:
    """The pattern read as a glob; None if it has no wildcard or is malformed. With `fold`, it reads lower case."""
    pattern = encode(text)
    start = at = len(plain_start(pattern))
    if start == len(pattern):
        return None
    states = literal_states(pattern[:start])
    folders = [Position(skip=2), Position(SLASH, ANY)]
    while at < len(pattern):
        if stars := _STARS.match(pattern, at):
            # Git strips the plain start before it looks, so `a**` crosses folders while `?a**` does not.
            crosses = len(stars[0]) > 1 and (at == start or pattern[at - 1] == ord("/"))
            at = stars.end()
            if crosses and pattern[at : at + 1] == b"/":
                at += 1
                if states[-2:] != folders:
                    states += folders
            else:
                states.append(Position(stay=ANY if crosses and at == len(pattern) else NAME, skip=1))
        elif pattern[at] == ord("["):
            if not (bracket := _bracket(pattern, at + 1)):
                return None
            members, at = bracket
            states.append(Position(members))
        else:
            states.append(Position(NAME if pattern[at] == ord("?") else 1 << pattern[at]))
            at += 1
    if fold:
        return [Position(advance & ~_UPPER | (advance & _UPPER) << 32, stay, skip) for advance, stay, skip in states]
    return states


class _Machine:
    """Many globs run at once: each state of each glob is one bit of an integer."""

    def __init__(self, globs: dict[int, list[Position]]) -> None:
        self._advance: dict[int, int] = {}
        self._stay: dict[int, int] = {}
        self._owner: dict[int, int] = {}
        self._skip_one = self._skip_two = self._ends = start = position = 0
        for number, states in globs.items():
            start |= 1 << position
            for advance, stay, skip in states:
                bit = 1 << position
                self._advance[advance] = self._advance.get(advance, 0) | bit
                if stay:
                    self._stay[stay] = self._stay.get(stay, 0) | bit
                if skip:
                    self._skip_one |= bit
                if skip == 2:
                    self._skip_two |= bit
                position += 1
            self._ends |= 1 << position
            self._owner[position] = number
            position += 1
        self._start = self._spread(start)
        self._masks = cache(self._masks_for)
        self._step = lru_cache(4096)(self._read)
        self._after_folder = lru_cache(256)(lambda folder: self._run(self._start, folder))

    def _masks_for(self, byte: int) -> tuple[int, int]:
        return (
            sum(bits for members, bits in self._advance.items() if members >> byte & 1),
            sum(bits for members, bits in self._stay.items() if members >> byte & 1),
        )

    def _spread(self, active: int) -> int:
        active |= (active & self._skip_two) << 2
        return active | (active & self._skip_one) << 1

    def _read(self, active: int, byte: int) -> int:
        advance, stay = self._masks(byte)
        return self._spread((active & advance) << 1 | active & stay)

    def _run(self, active: int, text: bytes) -> int:
        for byte in text:
            if not active:
                break
            active = self._step(active, byte)
        return active

    def matching(self, path: bytes) -> Iterator[int]:
        cut = path.rfind(b"/") + 1
        ended = self._run(self._after_folder(path[:cut]), path[cut:]) & self._ends
        while ended:
            position = ended.bit_length() - 1
            ended ^= 1 << position
            yield self._owner[position]


def match_all(patterns: Sequence[str], paths: Iterable[str], fold: bool = False) -> dict[str, list[int]]:
    """For each path that some pattern covers, the numbers of those patterns.

    As in Git, a pattern covers the file or folder spelled exactly like it, and the files that it matches as a glob.
    """
    spelled = {path: encode(path, fold) for path in sorted(paths)}  # neighbours share the work on their folder
    ordered = sorted(spelled.values())
    literals: dict[bytes, list[int]] = {}
    globs = {}
    for number, pattern in enumerate(patterns):
        literal = b"" if pattern == "." else encode(pattern, fold)
        start = plain_start(literal)
        nearest = bisect_left(ordered, start)
        if nearest < len(ordered) and ordered[nearest].startswith(start):
            literals.setdefault(literal, []).append(number)
            if states := wildcard_states(pattern, fold):
                globs[number] = states

    @cache
    def covering(folder: bytes) -> list[int]:
        found, end = list(literals.get(b"", ())), 0
        while end := folder.find(b"/", end) + 1:
            found += literals.get(folder[:end], []) + literals.get(folder[: end - 1], [])
        return found

    machine = _Machine(globs)
    covered = {}
    for path, name in spelled.items():
        if numbers := {*literals.get(name, ()), *covering(name[: name.rfind(b"/") + 1]), *machine.matching(name)}:
            covered[path] = sorted(numbers)
    return covered
