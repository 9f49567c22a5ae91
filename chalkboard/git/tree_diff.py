"""What one commit changes, within limits.

A few tiny trees that repeat one another can spell billions of paths, and Git would list them all. This reads each pair
of trees once, and leaves out the folders that spell far more than they store.
"""

import re
import stat
from collections.abc import Callable, Iterator
from typing import NamedTuple

from chalkboard.base import limits
from chalkboard.base.limits import PATH_COST

_COST_PER_STORED_BYTE = 8  # more than a folder that repeats nothing comes to
_READ_COST = 1000  # asking Git for a tree takes as long as comparing this many bytes
_SPARE_BYTES = 32 << 20  # of trees that are compared over again, in new pairs


class ChangedFile(NamedTuple):
    path: bytes
    blob: str | None  # None when deleted
    regular: bool


class _Folder(NamedTuple):
    paths: int
    cost: int
    children: "list[tuple[bytes, _Folder | ChangedFile]]"
    left_out: bytes | None = None  # the path from here to the first folder that was left out


_LEFT_OUT = _Folder(0, 0, [], b"")


class TreeDiff:
    """`read` gives a tree's bytes, or None if it is over the limit. `id_bytes` is the length of a raw object id."""

    def __init__(self, read: Callable[[str], bytes | None], id_bytes: int, old: str | None, new: str) -> None:
        self._read = read
        self._entry = re.compile(rb"([0-7]+) ([^\0]+)\0(.{%d})" % id_bytes, re.DOTALL)
        self._seen: set[str] = set()
        self._stored = self._compared = 0
        self._known: dict[tuple[str | None, str | None, int], _Folder] = {}
        self._root = self._compare(old, new, 0)
        self.left_out = self._root.left_out

    def _entries(self, tree: str | None) -> dict[bytes, tuple[int, str]] | None:
        content = self._read(tree) if tree else b""
        if content is None:
            return None
        self._compared += len(content) + _READ_COST * bool(tree)
        if tree and tree not in self._seen:
            self._seen.add(tree)
            self._stored += len(content)
        found = ((int(mode, 8), name, raw.hex()) for mode, name, raw in self._entry.findall(content))
        # With its slash, a folder sorts as Git sorts it.
        return {name + b"/" * (mode >> 12 == 0o04): (mode, sha) for mode, name, sha in found}

    def _compare(self, old: str | None, new: str | None, depth: int) -> _Folder:
        if (key := (old, new, depth)) not in self._known:
            spent = self._compared > _SPARE_BYTES + 4 * (self._stored + _READ_COST * len(self._seen))
            self._known[key] = _LEFT_OUT if spent or depth > limits.FOLDER_DEPTH else self._folder(old, new, depth)
        return self._known[key]

    def _folder(self, old: str | None, new: str | None, depth: int) -> _Folder:
        before, after = self._entries(old), self._entries(new)
        if before is None or after is None:
            return _LEFT_OUT
        children: list[tuple[bytes, _Folder | ChangedFile]] = []
        for name in sorted({name for name, _ in before.items() ^ after.items()}):
            (_, was), (mode, now) = (side.get(name, (0, None)) for side in (before, after))
            if name.endswith(b"/"):
                children.append((name, self._compare(was, now, depth + 1)))
            else:
                children.append((name, ChangedFile(name, now, mode >> 12 == stat.S_IFREG >> 12)))
        return self._within_allowance(children)

    def _within_allowance(self, children: list[tuple[bytes, _Folder | ChangedFile]]) -> _Folder:
        """The costliest folders go first, and equals go together, so that mail beside them is kept."""
        sizes = [(child.paths, child.cost) if isinstance(child, _Folder) else (1, PATH_COST) for _, child in children]
        costs = [cost + paths * len(name) for (name, _), (paths, cost) in zip(children, sizes, strict=True)]
        allowance = limits.REPEATED_PATHS * PATH_COST + _COST_PER_STORED_BYTE * self._stored
        excess, too_costly = sum(costs) - allowance, float("inf")
        for cost in sorted(costs, reverse=True):
            if excess <= 0:
                break
            excess, too_costly = excess - cost, cost
        kept = [number for number, cost in enumerate(costs) if cost < too_costly]
        left_out = (
            name if cost >= too_costly else name + (child.left_out or b"")
            for (name, child), cost in zip(children, costs, strict=True)
            if isinstance(child, _Folder) and (cost >= too_costly or child.left_out is not None)
        )
        # An empty folder counts as a path, since walking billions of those takes as long.
        paths, total = sum(sizes[number][0] for number in kept) or 1, sum(costs[number] for number in kept) or PATH_COST
        return _Folder(paths, total, [children[number] for number in kept], next(left_out, None))

    def changes(self) -> Iterator[ChangedFile]:
        """In the order that Git gives."""
        return _spelled(self._root, b"")


def _spelled(folder: _Folder, prefix: bytes) -> Iterator[ChangedFile]:
    for name, child in folder.children:
        if isinstance(child, _Folder):
            yield from _spelled(child, prefix + name)
        else:
            yield child._replace(path=prefix + name)
