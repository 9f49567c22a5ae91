"""Whether two patterns can name one file, whether or not it exists yet."""

import string
from collections import deque
from functools import lru_cache

from chalkboard.format import globs
from chalkboard.format.globs import ANY, NAME, SLASH, Position

_DOT = globs.byte_set(b".")
_READABLE = [globs.byte_set(text.encode()) for text in ("x", string.ascii_lowercase + string.digits)]

# A path has no empty, `.` or `..` part. For each stage of a part: which bytes lead to which stage.
_EMPTY, _ONE_DOT, _TWO_DOTS, _NAMED = range(4)
_PATH = (
    ((NAME & ~_DOT, _NAMED), (_DOT, _ONE_DOT)),
    ((NAME & ~_DOT, _NAMED), (_DOT, _TWO_DOTS)),
    ((NAME, _NAMED),),
    ((NAME, _NAMED), (SLASH, _EMPTY)),
)

_Place = tuple[int, int, int]


@lru_cache(2048)
def _readings(pattern: str, as_folder: bool, fold: bool) -> list[list[Position]]:
    """The pattern as a glob, as a file's name and as a folder's name."""
    below = Position(stay=ANY, skip=1)
    if pattern == ".":
        return [[below]]
    readings = [glob] if (glob := globs.wildcard_states(pattern, fold)) else []
    # Were a folder called `*.py` considered, `**/*.py` would meet `**/*.md`.
    if not (glob and ("*" in pattern or "?" in pattern)):
        literal = globs.literal_states(globs.encode(pattern, fold))
        if pattern.endswith("/"):
            readings.append([*literal, below])
        else:
            readings += [literal, [*literal, Position(SLASH), below]] if as_folder else [literal]
    return readings


def _moves(states: list[Position], at: int) -> list[tuple[int, int]]:
    if at == len(states):
        return []
    return [move for move in ((states[at].advance, at + 1), (states[at].stay, at)) if move[0]]


def _skips(states: list[Position], at: int) -> range:
    return range(at + 1, at + 1 + (states[at].skip if at < len(states) else 0))


def _spell(place: _Place, came_from: dict[_Place, tuple[_Place, int] | None]) -> str:
    path = bytearray()
    while step := came_from[place]:
        place, members = step
        if members:
            members = next((members & nice for nice in _READABLE if members & nice), members)
            path.append((members & -members).bit_length() - 1)
    return path[::-1].decode("utf-8", "surrogateescape")


def _ends_differ(one: list[Position], other: list[Position]) -> bool:
    """A shortcut for the common case of different names or extensions."""
    for mine, theirs in zip(reversed(one), reversed(other), strict=False):
        if mine.stay or theirs.stay:
            break
        if not mine.advance & theirs.advance:
            return True
    return False


@lru_cache(2048)
def _spelling(pattern: str, fold: bool) -> tuple[bytes, bytes]:
    whole = b"" if pattern == "." else globs.encode(pattern, fold)
    return whole, globs.plain_start(whole)


def _shared_path(one: list[Position], other: list[Position]) -> str | None:
    """Walk both automata together. Each pair of states is visited once, so the cost is the product of the lengths."""
    if _ends_differ(one, other):
        return None
    start = (0, 0, _EMPTY)
    came_from: dict[_Place, tuple[_Place, int] | None] = {start: None}
    waiting = deque([start])
    while waiting:
        place = here, there, stage = waiting.popleft()
        if place == (len(one), len(other), _NAMED):
            return _spell(place, came_from)
        steps = [((to, there, stage), 0) for to in _skips(one, here)]
        steps += [((here, to, stage), 0) for to in _skips(other, there)]
        for mine, next_here in _moves(one, here):
            for theirs, next_there in _moves(other, there):
                if both := mine & theirs:
                    steps += [((next_here, next_there, to), both & fit) for fit, to in _PATH[stage] if both & fit]
        for reached, members in steps:
            if reached not in came_from:
                came_from[reached] = place, members
                waiting.append(reached)
    return None


def witness(one: str, other: str, *, fold: bool = False, files: tuple[bool, bool] = (False, False)) -> str | None:
    """A path that both patterns cover, or None.

    `files` says which of the two name a file. Such a name is not also tried as a folder, so that `README.md` does not
    meet `**/*.py`, unless the other pattern spells it out as one.
    """
    (first, first_start), (second, second_start) = _spelling(one, fold), _spelling(other, fold)
    if not (first_start.startswith(second_start) or second_start.startswith(first_start)):
        return None
    for mine in _readings(one, not files[0] or second.startswith(first + b"/"), fold):
        for theirs in _readings(other, not files[1] or first.startswith(second + b"/"), fold):
            if path := _shared_path(mine, theirs):
                return path
    return None
