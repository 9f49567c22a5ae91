"""Putting the guard's block into one hook script, and taking it out, so that what was there goes on working.

A block holds nothing particular to this machine, because hooks are often tracked.
"""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from chalkboard.base import Refused
from chalkboard.base.files import rename, write_atomically

RUNNER = "aim-guard"
WATCHER = "post-index-change"
_KEPT = ".before-aim-guard"
_BLOCK = re.compile(rb"# >>> aim guard >>>\r?\n.*?# <<< aim guard <<<\r?\n", re.DOTALL)
GIT_FOLDER = "`git rev-parse --git-common-dir`"
_FIND_RUNNER = f'aim_guard="{GIT_FOLDER}/{RUNNER}"\n'
_CALLS = {
    "pre-commit": _FIND_RUNNER + 'if [ -f "$aim_guard" ]; then sh "$aim_guard" pre-commit || exit 1; fi\n',
    # Git lists the pushed refs on standard input, and the rest of the hook needs them too.
    "pre-push": _FIND_RUNNER
    + """\
if [ -f "$aim_guard" ] && aim_refs=$(cat) && [ -n "$aim_refs" ]; then
  printf '%s\\n' "$aim_refs" | sh "$aim_guard" pre-push "$@" || exit 1
  exec <<AIM_REFS
$aim_refs
AIM_REFS
fi
""",
    # Git runs this one before a commit's own hooks. Lefthook deletes any that has its name in capitals.
    WATCHER: f"""\
# Puts the guard back when another tool has written its own hook in its place.
for aim_hook in pre-commit pre-push; do
  aim_hook="${{0%/*}}/$aim_hook"
  if grep -qsE 'call_lefthook|git lfs pre-push "' "$aim_hook" && ! grep -q '>>> aim guard' "$aim_hook"; then
    {_FIND_RUNNER.strip()}
    if [ -f "$aim_guard" ]; then sh "$aim_guard" {WATCHER} || :; fi
  fi
done
""",
}
# Git LFS will not write over another's hook, and without one it would push pointers to files that it never uploads.
_LFS = f"""\
if [ -d "{GIT_FOLDER}/lfs/objects" ] || git config lfs.storage >/dev/null; then
  if command -v git-lfs >/dev/null; then git-lfs pre-push "$@" || exit; fi
fi
"""
_NEW = b"#!/bin/sh\n# Created by `aim guard install`.\n"
_LFS_NOTE = "# This hook runs Git LFS too, so `git lfs install` has nothing to add to it.\n"
_OLD_CHAIN = f'if [ -x "$0{_KEPT}" ]; then exec "$0{_KEPT}" "$@"; fi\n'.encode()  # as release 8ac8fef wrote it
_SHELL = re.compile(rb"#![^\n]*\b(?:ba|da|k|z|a)?sh\b[^\n]*\n")
# Husky 8 runs the whole file again from this line, so what stands above it runs twice.
_HUSKY_LINE = re.compile(rb"^(?:\.|source) [^\n]*husky\.sh[^\n]*\n", re.MULTILINE)


def _marked(text: str) -> bytes:
    return f"# >>> aim guard >>>\n{text}# <<< aim guard <<<\n".encode()


def _kind(hook: Path) -> str:
    """`pre-push` also for `pre-push.legacy`."""
    return hook.name.partition(".")[0]


def _kept(hook: Path) -> Path:
    """Where a hook goes that cannot be edited. It keeps its name and depth, which dispatchers and links depend on."""
    folder = hook.parent.resolve()
    return folder.with_name(folder.name + _KEPT) / _kind(hook)


def _chain(hook: Path) -> bytes:
    return (
        f'aim_kept="$(CDPATH= cd -P "$(dirname "$0")" && pwd){_KEPT}/{_kind(hook)}"\n'
        'if [ -x "$aim_kept" ]; then exec "$aim_kept" "$@"; fi\n'
    ).encode()


def _is_neighbour(entry: Path) -> bool:
    """Whether it is only our link to what lay beside a kept hook."""
    return entry.is_symlink() and entry.readlink() == Path("..", entry.parent.name.removesuffix(_KEPT), entry.name)


def _keep(source: Path, hook: Path) -> None:
    kept = _kept(hook)
    if os.path.lexists(kept) and not _is_neighbour(kept):
        raise Refused(f"Both {source} and {kept} exist.", "Delete the one you no longer need, then install again.")
    kept.parent.mkdir(exist_ok=True)
    rename(source, kept)


def _link_neighbours(hook: Path) -> None:
    folder, kept = hook.parent.resolve(), _kept(hook)
    target = str(kept.readlink()) if kept.is_symlink() else ""
    for entry in folder.iterdir():
        with suppress(OSError):  # it is there already, or Windows allows no links
            if entry.name == target or not (entry.name in _CALLS or entry.suffix == ".sample"):
                kept.with_name(entry.name).symlink_to(Path("..", folder.name, entry.name), entry.is_dir())


def _rewrite(hook: Path, content: bytes) -> None:
    mode = stat.S_IMODE(hook.stat().st_mode)
    write_atomically(hook, content, mode=mode)
    hook.chmod(mode)


def _is_ours(hook: Path, content: bytes) -> bool:
    rest = _BLOCK.sub(b"", content).replace(b"\r\n", b"\n")
    return rest in (_NEW, _NEW + _OLD_CHAIN, _NEW + _chain(hook))


def is_guarded(hook: Path) -> bool:
    return hook.is_file() and bool(_BLOCK.search(hook.read_bytes()))


def add(hook: Path, husky: bool = False) -> None:
    """With `husky`, the script is run by `sh` whatever its mode and first line."""
    block = _marked(_CALLS[_kind(hook)])
    content = hook.read_bytes() if hook.is_file() and not hook.is_symlink() else None
    if content is not None and _is_ours(hook, content):
        if os.path.lexists(old := hook.with_name(_kind(hook) + _KEPT)):
            _keep(old, hook)
    elif content is not None and (ours := _BLOCK.search(content)):
        return _rewrite(hook, content[: ours.start()] + block + content[ours.end() :])
    elif content is not None and (((shebang := _SHELL.match(content)) and os.access(hook, os.X_OK)) or husky):
        # Editing in place keeps the script's name and folder, which hook managers dispatch on.
        at = header.end() if (header := _HUSKY_LINE.search(content) or shebang) else 0
        return _rewrite(hook, content[:at] + block + content[at:])
    elif os.path.lexists(hook):
        _keep(hook, hook)
    if os.path.lexists(_kept(hook)) and not _is_neighbour(_kept(hook)):
        _link_neighbours(hook)
        block += _chain(hook)
    elif _kind(hook) == "pre-push" and not husky:
        block = _marked(_LFS_NOTE + _CALLS["pre-push"]) + _marked(_LFS)
    return write_atomically(hook, _NEW + block, mode=0o777)


def remove(hook: Path) -> None:
    content, kept, old = hook.read_bytes(), _kept(hook), hook.with_name(_kind(hook) + _KEPT)
    if not _is_ours(hook, content):
        return _rewrite(hook, _BLOCK.sub(b"", content))
    if earlier := [path for path in (kept, old) if os.path.lexists(path) and not _is_neighbour(path)]:
        rename(earlier[0], hook)
    else:
        hook.unlink()
    if kept.parent.is_dir() and all(map(_is_neighbour, entries := list(kept.parent.iterdir()))):
        for entry in entries:
            entry.unlink()
        kept.parent.rmdir()
    return None
