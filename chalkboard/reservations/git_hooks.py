"""Adding the guard to a repository's Git hooks, and taking it out again.

A hook gains a marked block that holds nothing particular to this machine, because hooks are often tracked. The block
calls a runner in the Git folder, which knows where this program is installed.
"""

import os
import re
import shlex
import stat
import sys
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Refused, do
from chalkboard.base.files import rename, write_atomically
from chalkboard.git.checkout import Checkout
from chalkboard.reservations.guard import BLOCKED

HOOKS = ("pre-commit", "pre-push")

RUNNER = "aim-guard"
_KEPT = ".before-aim-guard"
_OPEN, _CLOSE = b"# >>> aim guard >>>\n", b"# <<< aim guard <<<\n"
_BLOCK = re.compile(rb"# >>> aim guard >>>\r?\n.*?# <<< aim guard <<<\r?\n", re.DOTALL)
_FIND_RUNNER = f'aim_guard="$(git rev-parse --git-common-dir)/{RUNNER}"\n'
_CALLS = {
    "pre-commit": 'if [ -f "$aim_guard" ]; then sh "$aim_guard" pre-commit || exit 1; fi\n',
    # Git lists the pushed refs on standard input, and the rest of the hook needs them too.
    "pre-push": """\
if [ -f "$aim_guard" ] && aim_refs=$(cat) && [ -n "$aim_refs" ]; then
  printf '%s\\n' "$aim_refs" | sh "$aim_guard" pre-push || exit 1
  exec <<AIM_REFS
$aim_refs
AIM_REFS
fi
""",
}
_NEW = b"#!/bin/sh\n# Created by `aim guard install`.\n"
_CHAIN = f'if [ -x "$0{_KEPT}" ]; then exec "$0{_KEPT}" "$@"; fi\n'.encode()
_SHELL = re.compile(rb"#![^\n]*\b(?:ba|da|k|z|a)?sh\b[^\n]*\n")
# Husky 8 runs the whole file again from this line, so what stands above it runs twice.
_HUSKY_LINE = re.compile(rb"^(?:\.|source) [^\n]*husky\.sh[^\n]*\n", re.MULTILINE)


class Installed(NamedTuple):
    hooks: list[Path]
    in_work_tree: bool  # other clones and worktrees get these hooks only once they are committed


def _runner_text(program: str) -> str:
    return f"""\
#!/bin/sh
# Written by `aim guard install`.
{shlex.quote(Path(sys.executable).as_posix())} -P -m aim_cli guard hook "$1" --program {shlex.quote(program)}
case $? in 0) exit 0 ;; {BLOCKED} | 130) exit 1 ;; esac
echo "guard: could not check: Chalkboard did not run. Run 'aim guard install' again." >&2
[ "${{AIM_GUARD:-$(git config aim.guard)}}" != strict ]
"""


def _git_path(checkout: Checkout, *question: str) -> Path:
    return Path(checkout.git("rev-parse", "--path-format=absolute", *question).removesuffix("\n"))


def _hooks_folder(checkout: Checkout) -> tuple[Path, bool]:
    """Where hooks are to be edited, and whether husky 9 runs them."""
    scope, _, chosen = checkout.git("config", "--show-scope", "core.hooksPath", accept=(0, 1)).strip().partition("\t")
    if scope not in ("", "local", "worktree"):
        own = f"git config core.hooksPath {shlex.quote((_git_path(checkout, '--git-common-dir') / 'hooks').as_posix())}"
        raise Refused(
            f"core.hooksPath is set to {chosen} in your {scope} Git config, so those hooks serve every repository.",
            "Call " + do("guard check") + f" from them yourself, or give this repository its own: {own}",
            code="global_hooks",
        )
    folder = _git_path(checkout, "--git-path", "hooks")
    # Husky 9 rewrites `.husky/_` at every `npm install`; the user's scripts are one folder up.
    if folder.name == "_" and ((folder / "h").exists() or folder.parent.name == ".husky"):
        return folder.parent, True
    return folder, False


def _rewrite(hook: Path, content: bytes) -> None:
    mode = stat.S_IMODE(hook.stat().st_mode)
    write_atomically(hook, content, mode=mode)
    hook.chmod(mode)


def _add(hook: Path, husky: bool) -> None:
    block = _OPEN + (_FIND_RUNNER + _CALLS[hook.name]).encode() + _CLOSE
    kept = hook.with_name(hook.name + _KEPT)
    if hook.is_file() and not hook.is_symlink():
        content = hook.read_bytes()
        if ours := _BLOCK.search(content):
            return _rewrite(hook, content[: ours.start()] + block + content[ours.end() :])
        shebang = _SHELL.match(content)
        if husky or (shebang and os.access(hook, os.X_OK)):
            # Editing in place keeps the script's name and folder, which hook managers dispatch on.
            at = header.end() if (header := _HUSKY_LINE.search(content) or shebang) else 0
            return _rewrite(hook, content[:at] + block + content[at:])
    if os.path.lexists(hook):
        if os.path.lexists(kept):
            raise Refused(f"Both {hook} and {kept} exist.", "Delete the one you no longer need, then install again.")
        rename(hook, kept)
    return write_atomically(hook, _NEW + block + (_CHAIN if os.path.lexists(kept) else b""), mode=0o777)


def _is_guarded(hook: Path) -> bool:
    return hook.is_file() and bool(_BLOCK.search(hook.read_bytes()))


def _remove(hook: Path) -> None:
    rest = _BLOCK.sub(b"", hook.read_bytes())
    kept = hook.with_name(hook.name + _KEPT)
    if rest.replace(b"\r\n", b"\n") not in (_NEW, _NEW + _CHAIN):
        _rewrite(hook, rest)
    elif os.path.lexists(kept):
        rename(kept, hook)
    else:
        hook.unlink()


def install(checkout: Checkout, program: str, mode: str | None, hub: str) -> Installed:
    """Add the guard beside the hooks that exist. `mode` and `hub` are kept in the repository's Git config."""
    folder, husky = _hooks_folder(checkout)
    if folder.exists() and not folder.is_dir():
        raise Refused(f"Hooks are switched off: core.hooksPath is {folder}.", "Run: git config --unset core.hooksPath")
    common = _git_path(checkout, "--git-common-dir")
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(common / RUNNER, _runner_text(program).encode("utf-8", "surrogateescape"))
    for name in HOOKS:
        _add(folder / name, husky)
    for setting, value in (("aim.guard", mode), ("aim.hub", hub)):
        if value:
            checkout.git("config", "--local", setting, value)
    in_work_tree = folder.is_relative_to(checkout.root.resolve()) and not folder.is_relative_to(common)
    return Installed([folder / name for name in HOOKS], in_work_tree)


def _guarded(checkout: Checkout, *also: Path) -> list[Path]:
    try:
        folders = {_hooks_folder(checkout)[0], *also}
    except Refused:
        folders = set(also)
    return sorted(folder / name for folder in folders for name in HOOKS if _is_guarded(folder / name))


def uninstall(checkout: Checkout) -> list[Path]:
    """Put the hooks back as they were, and return those that had the guard."""
    common = _git_path(checkout, "--git-common-dir")
    guarded = _guarded(checkout, common / "hooks")
    for hook in guarded:
        _remove(hook)
    (common / RUNNER).unlink(missing_ok=True)
    for setting in ("aim.guard", "aim.hub"):
        checkout.git("config", "--local", "--unset-all", setting, accept=(0, 5))
    return guarded


def is_installed(checkout: Checkout) -> bool:
    """Whether both hooks call the guard, and the program that they would run is still there."""
    runner = _git_path(checkout, "--git-common-dir") / RUNNER
    if not runner.exists() or len(_guarded(checkout)) < len(HOOKS):
        return False
    call = re.search(r"^(.*) -P -m aim_cli ", runner.read_text("utf-8", "surrogateescape"), re.MULTILINE)
    return bool(call and Path(shlex.split(call[1])[0]).exists())
