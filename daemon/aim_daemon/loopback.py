"""Listening on this machine only."""

import os
import socket

from chalkboard.base import Refused

HOST = "127.0.0.1"


def listen(port: int, option: str) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = f"Port {port} cannot be used: {os.strerror(error.errno or 0)}."
        raise Refused(cause, f"Choose another {option}, or 0 to take a free one.", code="port") from None
    # Connections inherit this; without it a small reply waits 40 ms behind its own headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
