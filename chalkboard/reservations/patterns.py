"""Patterns as people type them, turned into patterns relative to the repository's root."""

import os
import posixpath
import re
from pathlib import Path

from chalkboard.base import Refused, inert, limits, one_line
from chalkboard.format import globs

_WILDCARD = re.compile(r"[*?\[]")
_ESCAPED_BRACKETS = re.compile(r"\\\[([^\\/\]]*)\\\]")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_EXTENSION = re.compile(r"[^/]\.[A-Za-z][A-Za-z0-9]*$")


def _refusal(typed: str, problem: str, hint: str) -> Refused:
    return Refused(f"The pattern '{one_line(typed, 80)}' {problem}.", hint, code="bad_pattern")


def _below(root: Path, absolute: str) -> str | None:
    """`absolute` less the root, which it may reach through a symbolic link or in another case."""
    parts = absolute.split("/")
    for length in range(1, len(parts) + 1):
        try:
            if os.path.samefile("/".join(parts[:length]) + "/", root):
                return "/".join(parts[length:]) or "."
        except OSError:
            break
    return None


def from_root(typed: str, root: Path, folder: Path) -> str:
    """The pattern to store for `typed`, which was typed in `folder`."""
    if not typed.strip():
        raise _refusal(typed, "is empty", "Name a file, a folder or a glob; '.' is the current folder.")
    if inert(typed) != typed or "\n" in typed:
        raise _refusal(typed, "holds a control character or is not UTF-8", "Write ? or * in that place.")
    if typed.startswith((":(", ":!", ":^", ":/")):
        raise _refusal(typed, "uses pathspec magic", "Leave it out: every pattern is read as :(glob).")
    # No file name starts with `]`, so `\[id\]` can only be escaping. Every other backslash separates folders.
    spelled = _ESCAPED_BRACKETS.sub(r"[[]\1]", typed).replace("\\", "/")
    if spelled.startswith("~/"):
        spelled = Path.home().as_posix() + spelled[1:]
    if _ABSOLUTE.match(spelled):
        pattern = _below(root, posixpath.normpath(spelled))
    else:
        here = _below(root, folder.resolve().as_posix()) or "."
        if _WILDCARD.search(spelled) and not (folder / spelled).exists():
            here = _WILDCARD.sub(r"[\g<0>]", here)
        pattern = posixpath.normpath(f"{here}/{spelled}")
    if pattern is None or pattern.split("/")[0] == "..":
        raise _refusal(typed, f"is outside the repository at {root}", "Name something inside it.")
    if spelled.endswith("/") and pattern != ".":
        if "*" in pattern or "?" in pattern:
            raise _refusal(typed, "matches no file, as a glob never matches a folder", f"Write '{typed}**'.")
        pattern += "/"
    if len(globs.encode(pattern)) > limits.PATTERN_BYTES:
        raise _refusal(typed, f"is longer than {limits.PATTERN_BYTES} bytes", "Name its folder instead.")
    return pattern


def names_a_file(pattern: str, root: Path) -> bool:
    """Whether `pattern` is a file's name. For a name that does not exist yet, an extension says so."""
    path = root / pattern
    if pattern.endswith("/") or os.path.isdir(path):
        return False
    return os.path.lexists(path) or (not ("*" in pattern or "?" in pattern) and bool(_EXTENSION.search(pattern)))


def warning(pattern: str, root: Path) -> str | None:
    """Why `pattern` may cover much more, or less, than was meant."""
    if pattern == "." or re.fullmatch(r"[*/]+", pattern) or re.fullmatch(r"(\*+/)*\*\*+/\*+(\.[^/]*)?", pattern):
        return f"'{pattern}' is very broad and will hold up other agents. Reserve only what you will edit."
    if os.path.lexists(root / pattern):
        return None
    if re.search(r"\{[^{}]*,[^{}]*\}", pattern):
        return f"Braces in '{pattern}' are not expanded. Give each alternative as a pattern of its own."
    if several(pattern, root)[1:]:
        return f"'{pattern}' is taken as one name. Give each file as a pattern of its own."
    if (bracketed := re.match(r"[^*?]*\[[^*?]*/(?=.*[*?])", pattern)) and os.path.isdir(root / bracketed[0]):
        return f"'{pattern}' misses the folder {bracketed[0]}: in a glob, write a literal [ as [[]."
    return None


def looks_like_path(word: str) -> bool:
    return not re.search(r"[\s:]", word) and bool(re.search("[/*]", word) or _EXTENSION.search(word))


def several(typed: str, root: Path) -> list[str]:
    """The patterns in `a.py,b.py` or `a.py b.py`. A name that exists, or a glob with a choice in it, is one."""
    if os.path.lexists(root / typed) or re.search(r"[{\[][^}\]]*[,\s]", typed):
        return [typed]
    parts = [part.strip() for part in typed.split(",") if part.strip()] or [typed]
    return [each for part in parts for each in (part.split() if all(map(looks_like_path, part.split())) else [part])]
