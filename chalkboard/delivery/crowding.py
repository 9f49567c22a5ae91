"""Telling that many machines are sending at once, from the overflow refs that they have just left.

A ref's name starts with its sender's clock. One that is wrong costs a race, and never mail.
"""

import os
import time

from chalkboard.format.layout import OVERFLOW_REFS
from chalkboard.index import Index

_RECENT_SECONDS = 10
_CROWD = 5  # with this many sends in that time, about a third of all races would be lost
_SECONDS_BETWEEN_FOLDERS = 20


def signs(index: Index) -> set[str]:
    """The overflow refs that show a crowd; none if there is no crowd."""
    now = time.time_ns()
    first, last = (f"{OVERFLOW_REFS}{now + sign * _RECENT_SECONDS * 10**9:020}" for sign in (-1, 1))
    recent = {ref for ref in index.overflow_refs() if first <= ref <= last}
    return recent if len(recent) >= _CROWD else set()


def should_fold(index: Index) -> bool:
    """One fold serves every sender, so a crowd draws lots. However large it is, the lot falls about as often."""
    senders = len(signs(index)) * _SECONDS_BETWEEN_FOLDERS // _RECENT_SECONDS
    return not senders or int.from_bytes(os.urandom(4)) % senders == 0
