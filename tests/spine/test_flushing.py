"""macOS cannot run here, so its one system call is faked."""

import errno
import os
import sys
from unittest import mock

import pytest

from chalkboard.base import files


@pytest.mark.parametrize("offered", [True, False])
def test_on_macos_the_drive_is_flushed_before_and_after_the_renames(tmp_path, offered):
    steps, replace = [], os.replace

    def full_sync(descriptor, command):
        assert command == 51
        if not offered:
            raise OSError(errno.ENOTSUP, "not supported")
        steps.append("drive")

    with (
        mock.patch.object(files, "sys", mock.Mock(platform="darwin")),
        mock.patch.object(files, "fcntl", mock.Mock(fcntl=full_sync, F_FULLFSYNC=51), create=True),
        mock.patch("os.fsync", lambda descriptor: steps.append("fsync")),
        mock.patch("os.replace", lambda *paths: (steps.append("rename"), replace(*paths))),
    ):
        files.write_each(tmp_path, {"a": b"1", "b": b"2"}, durable=True)
    flushed = "drive" if offered else "fsync"
    assert steps == ["fsync", flushed, "rename", "rename"] + [flushed] * (sys.platform != "win32")
