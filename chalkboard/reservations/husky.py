"""Husky 9 has Git run hooks from a folder that it generates, and those run the user's scripts one folder up.

It rewrites its hooks at every `npm install`, but neither writes nor deletes the one that watches over the guard.
"""

from contextlib import suppress
from pathlib import Path

from chalkboard.base.files import write_atomically
from chalkboard.git.checkout import Checkout
from chalkboard.reservations import hook_scripts


def usual_folder(checkout: Checkout) -> Path:
    return checkout.root.resolve() / ".husky" / "_"


def has_filled(folder: Path) -> bool:
    return folder.name == "_" and (folder / "h").exists()


def is_generated(folder: Path) -> bool:
    """Also where it is yet to be, as in a new worktree."""
    return folder.parts[-2:] == (".husky", "_") or has_filled(folder)


def has_scripts(checkout: Checkout) -> bool:
    return any(entry.name != "_" for entry in usual_folder(checkout).parent.glob("*"))


def watch(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", b"*")
    hook_scripts.add(folder / hook_scripts.WATCHER)


def expect(checkout: Checkout) -> None:
    """In a project that may adopt it, have the watcher wait where Git will then look. Elsewhere it is litter."""
    folder = usual_folder(checkout)
    if ((checkout.root / "package.json").exists() or has_scripts(checkout)) and folder.resolve() == folder:
        watch(folder)


def tidy(checkout: Checkout) -> None:
    """Remove the folder if only the guard had a use for it."""
    folder = usual_folder(checkout)
    with suppress(OSError):
        if [entry.name for entry in folder.iterdir()] == [".gitignore"]:
            (folder / ".gitignore").unlink()
            folder.rmdir()
            folder.parent.rmdir()
