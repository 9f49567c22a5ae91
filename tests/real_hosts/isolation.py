"""The only place where a real host may run: a network namespace with nothing but loopback, and a scratch home."""

import fcntl
import os
import pwd
import socket
import struct
from pathlib import Path

# With a PID namespace too, nothing that a host starts can outlive the run.
UNSHARE = ["unshare", "--user", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
_SET_FLAGS, _UP = 0x8914, 1


def require_only_loopback():
    if (found := [name for _, name in socket.if_nameindex()]) != ["lo"]:
        raise SystemExit(f"Real hosts run only where the network is loopback alone, and here are {found}: make hosts")


def require(home):
    require_only_loopback()
    if Path(home).resolve() == Path(pwd.getpwuid(os.getuid()).pw_dir).resolve():
        raise SystemExit("Real hosts run only with a scratch HOME: make hosts")


def start_loopback():
    require_only_loopback()
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
