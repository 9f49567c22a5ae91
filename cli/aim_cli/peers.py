"""Whether the process at the other end of a socket is this user, with these rights and this view of the machine.

A worker does whatever it is asked, so it must not be a way out of a sandbox or a container, nor stand in for one.
"""

import os
import resource
import socket
import struct
import sys
from functools import cache
from pathlib import Path

_RIGHTS = (b"Uid", b"Gid", b"Groups", b"CapEff", b"NoNewPrivs", b"Seccomp")
_SOL_LOCAL, _LOCAL_PEERTOKEN = 0, 6


def _standing(connection: socket.socket) -> object:
    if sys.platform == "darwin":
        import ctypes

        # The audit session decides which keychain Git's credentials come from.
        _, user, group, _, _, pid, session, _ = struct.unpack(
            "8I", connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERTOKEN, 32)
        )
        return user, group, session, ctypes.CDLL(None).sandbox_check(pid, None, 0) and pid
    else:  # noqa: RET505 (mypy skips only whole branches)
        pid, user, group = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        status = Path(f"/proc/{pid}/status").read_bytes().splitlines()
        views = [_identity(f"/proc/{pid}/{name}") for name in ("root", "ns/mnt", "ns/net", "ns/pid", "ns/user")]
        rights = [line for line in status if line.startswith(_RIGHTS)]
        return user, group, rights, views, _profile(pid), resource.prlimit(pid, resource.RLIMIT_FSIZE)


def _identity(path: str) -> tuple[int, int]:
    found = os.stat(path)
    return found.st_dev, found.st_ino


def _profile(pid: int) -> bytes:
    """Under AppArmor or SELinux."""
    try:
        return Path(f"/proc/{pid}/attr/current").read_bytes()
    except OSError:
        return b""


@cache
def _own_standing() -> object:
    one, other = socket.socketpair()
    with one, other:
        return _standing(one)


def is_like_me(connection: socket.socket) -> bool:
    try:
        return _standing(connection) == _own_standing()
    except OSError:
        return False
