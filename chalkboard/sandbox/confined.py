"""Files under a folder that someone less trusted can change at any moment. No link is ever followed."""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from chalkboard.base import Refused, files, one_line

_NO_LINK = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def _link(path: Path) -> Refused:
    return Refused(
        f"{one_line(str(path))} is a link or a special file, and the drop folder takes neither.",
        "Put an ordinary file or folder there.",
        code="link",
    )


class Folder:
    """Names are single path components, looked up from an open descriptor, so swapping a parent changes nothing.

    Windows has no such descriptors, and there each name is checked just before it is used.
    """

    def __init__(self, path: Path, descriptor: int | None) -> None:
        self.path, self._descriptor = path, descriptor

    def _at(self, name: str) -> str | Path:
        return name if self._descriptor is not None else self.path / name

    def _refuse_link(self, name: str) -> None:
        found = self.stat(name)
        if found and (stat.S_ISLNK(found.st_mode) or getattr(found, "st_reparse_tag", 0) & 0x20000000):
            raise _link(self.path / name)

    def _mode(self) -> int:
        """What is made here gets this folder's permissions, so that a sandbox under another user can still use it."""
        return os.stat(self.path if self._descriptor is None else self._descriptor).st_mode & 0o2777

    @contextmanager
    def enter(self, name: str, *, create: bool = False) -> Iterator["Folder"]:
        made = False
        with suppress(FileExistsError):
            if create:
                os.mkdir(self._at(name), dir_fd=self._descriptor)
                made = True
        self._refuse_link(name)
        if sys.platform == "win32":
            os.stat(self.path / name)
            yield Folder(self.path / name, None)
        else:
            descriptor = os.open(self._at(name), os.O_RDONLY | os.O_DIRECTORY | _NO_LINK, dir_fd=self._descriptor)
            try:
                with suppress(OSError):
                    if made:
                        os.fchmod(descriptor, self._mode())
                yield Folder(self.path / name, descriptor)
            finally:
                os.close(descriptor)

    def listing(self) -> dict[str, os.stat_result]:
        names = sorted(os.listdir(self.path if self._descriptor is None else self._descriptor))
        return {name: found for name in names if (found := self.stat(name))}

    def stat(self, name: str) -> os.stat_result | None:
        try:
            return os.stat(self._at(name), dir_fd=self._descriptor, follow_symlinks=False)
        except FileNotFoundError:
            return None

    def open(self, name: str, flags: int = os.O_RDONLY) -> BinaryIO:
        self._refuse_link(name)
        descriptor = os.open(self._at(name), flags | _NO_LINK, 0o600, dir_fd=self._descriptor)
        found = os.fstat(descriptor)
        # A second hard link may lead to a file outside the workspace.
        if not stat.S_ISREG(found.st_mode) or found.st_nlink > 1:
            os.close(descriptor)
            raise _link(self.path / name)
        if flags & os.O_CREAT and sys.platform != "win32" and found.st_mode & 0o777 != (mode := self._mode() & 0o666):
            with suppress(OSError):
                os.fchmod(descriptor, mode)
        return open(descriptor, "r+b" if flags & os.O_RDWR else "rb")

    def read(self, name: str, limit: int) -> bytes:
        """At most `limit` bytes; none if the file is missing."""
        try:
            with self.open(name) as file:
                return file.read(limit)
        except FileNotFoundError:
            return b""

    def write(self, name: str, content: bytes, *, durable: bool = False) -> None:
        draft = f".{os.urandom(6).hex()}.tmp"
        try:
            with self.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL) as file:
                file.write(content)
                if durable:
                    file.flush()
                    files.flush(file.fileno())
            self.move(draft, self, name, durable=durable)
        except BaseException:
            self.remove(draft)
            raise

    def move(self, name: str, target: "Folder", new_name: str, *, durable: bool = False) -> None:
        os.replace(self._at(name), target._at(new_name), src_dir_fd=self._descriptor, dst_dir_fd=target._descriptor)
        if durable and target._descriptor is not None:
            files.flush(target._descriptor)

    def remove(self, name: str) -> bool:
        """Delete a file or an empty folder, and say whether that worked."""
        for delete in (os.unlink, os.rmdir):
            with suppress(OSError):
                delete(self._at(name), dir_fd=self._descriptor)
                return True
        return False


@contextmanager
def below(root: Path, *names: str, create: bool = False) -> Iterator[Folder]:
    """The folder at `names` under `root`, which is trusted and is never created."""
    with ExitStack() as stack:
        folder = Folder(root, None)
        for name in names:
            folder = stack.enter_context(folder.enter(name, create=create))
        yield folder


def is_being_written(file: BinaryIO) -> bool:
    """Linux grants a read lease only while nobody has the file open for writing. Elsewhere this cannot tell."""
    if sys.platform == "linux":
        import fcntl
        import signal

        try:
            # A writer who came in this instant would have us sent SIGIO, which kills; SIGURG is ignored.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return error.errno == errno.EAGAIN
    return False
