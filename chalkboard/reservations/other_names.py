"""The other names that a reserved file goes by: through symbolic links, and inside or outside a submodule."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from chalkboard.base import inert, limits
from chalkboard.format import globs
from chalkboard.git.checkout import Checkout, find_checkout
from chalkboard.reservations import projects
from chalkboard.reservations.projects import Project

_WILDCARD = re.compile(r"[*?\[]")
_LINK, _SUBMODULE = "120000", "160000"
_MOST = 50  # names for one pattern

Name = tuple[str, str]  # a project's key, and a pattern in it


def _covers(pattern: str, path: str) -> bool:
    return bool(globs.match_all([pattern], [path]))


def _inside(pattern: str, folder: str) -> list[str]:
    """What `pattern` covers in `folder`, as patterns that start there."""
    if pattern == "." or f"{folder}/".startswith(pattern.rstrip("/") + "/"):
        return ["."]
    rests = [pattern.split("/")]
    for name in folder.split("/"):
        rests += [rest[1:] for rest in rests if rest[:1] == ["**"]]
        rests = [rest if rest[0] == "**" else rest[1:] for rest in rests if rest and rest[0] and _covers(rest[0], name)]
    return list(dict.fromkeys("/".join(rest) for rest in rests if any(rest)))


def _under(folder: str, pattern: str) -> str:
    if pattern == "." or folder == ".":
        return f"{folder}/" if folder != "." else pattern
    return (_WILDCARD.sub(r"[\g<0>]", folder) if re.search(r"[*?]", pattern) else folder) + f"/{pattern}"


class FileNames:
    def __init__(self, project: Project, checkout: Checkout | None) -> None:
        self.project, self._checkout, self._root = project, checkout, project.root.resolve()

    @cached_property
    def _special(self) -> dict[str, str]:
        """The mode of each tracked link and submodule."""
        listed = self._checkout.inspect("ls-files", "--stage", "-z") if self._checkout else ""
        found = re.findall(rf"(?:^|\0)({_LINK}|{_SUBMODULE}) [^\t]*\t([^\0]*)", listed)
        return {path: mode for mode, path in found}

    def _real(self, path: str) -> str | None:
        real = Path(os.path.realpath(self._root / path))
        return real.relative_to(self._root).as_posix() if real.is_relative_to(self._root) else None

    @cached_property
    def _links(self) -> list[tuple[str, str, bool]]:
        """Each link to something else in the repository, its target, and whether that is a folder."""
        targets = {path: self._real(path) for path, mode in self._special.items() if mode == _LINK}
        return [
            (link, target, os.path.isdir(self._root / target))
            for link, target in targets.items()
            if target and target not in (link, ".")
        ]

    def _through_links(self, pattern: str, *, backwards: bool) -> Iterator[str]:
        for link, target, is_folder in self._links:
            start, end = (target, link) if backwards else (link, target)
            if is_folder:
                covered = _inside(pattern, end)
                yield from (_under(end, rest) for rest in _inside(pattern, start) if rest not in covered)
            elif _covers(pattern, start) and not _covers(pattern, end):
                yield end

    def _spellings(self, pattern: str) -> list[str]:
        found = [pattern]
        if not re.search(r"[*?]", pattern) and (real := self._real(pattern)) and real != pattern.rstrip("/"):
            found.append(_under(real, ".") if os.path.isdir(self._root / real) else real)  # the link may be untracked
        found += self._through_links(pattern, backwards=False)
        found += [name for real in found[:_MOST] for name in self._through_links(real, backwards=True)]
        return list({name.rstrip("/"): name for name in reversed(found)}.values())[::-1]

    @cached_property
    def _parts(self) -> list[tuple[str, tuple[str, ...]]]:
        """Each submodule that is checked out, and its keys."""
        found = []
        for path, mode in self._special.items():
            if mode == _SUBMODULE and self._checkout:
                part = find_checkout(self._root / path, self._checkout.environment)
                if part and part.root == self._root / path:
                    found.append((path, projects.derived_keys(part)))
        return found

    @cached_property
    def _wholes(self) -> list[tuple[str, tuple[str, ...]]]:
        """This repository's folder in each one that it is a submodule of, and that one's keys."""
        found, part = [], self._checkout
        while part and (whole := find_checkout(part.root.parent, part.environment)) and whole.root != part.root:
            folder = part.root.relative_to(whole.root).as_posix()
            if not whole.inspect("ls-files", "--stage", "--", f":(literal){folder}").startswith(_SUBMODULE):
                break
            keys = projects.derived_keys(whole) if self.project.derived else self.project.keys
            found.append((self.project.root.relative_to(whole.root).as_posix(), keys))
            part = whole
        return found

    def of(self, pattern: str) -> list[Name]:
        """Every name of what `pattern` covers, its own first."""
        found = [(self.project.key, pattern)]
        for spelling in self._spellings(pattern):
            found += [(key, spelling) for key in self.project.keys]
            for folder, keys in self._parts:
                found += [(key, rest) for rest in _inside(spelling, folder) for key in keys]
            for folder, keys in self._wholes:
                found += [(key, _under(folder, spelling)) for key in keys]
        storable = [
            (key, name)
            for key, name in found
            if inert(name) == name and len(globs.encode(name)) <= limits.PATTERN_BYTES
        ]
        return list(dict.fromkeys(storable))[:_MOST]
