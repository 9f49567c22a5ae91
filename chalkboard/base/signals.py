"""Handling signals for a while."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def handling(handler: Callable[[int], object], *names: str) -> Iterator[None]:
    """Signals that this platform lacks are passed over, and so is a thread that may not handle any."""
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    allowed = numbers if threading.current_thread() is threading.main_thread() else []
    before = {number: signal.signal(number, lambda caught, frame: handler(caught)) for number in allowed}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
