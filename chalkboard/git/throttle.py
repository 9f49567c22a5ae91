"""Obeying a host that tells us to slow down. The pause is shared by every process on this machine."""

import re
import time
from contextlib import suppress
from pathlib import Path

from chalkboard.base import clock
from chalkboard.git.failures import THROTTLED, HubError

_FIRST_PAUSE, _LONGEST_PAUSE = 60, 3600


def asked_pause(trace: str) -> float | None:
    """The seconds that a Retry-After header in Git's HTTP trace asks for."""
    if not (found := re.findall(r"Recv header: retry-after: *(.+)", trace, re.IGNORECASE)):
        return None
    if found[-1].strip().isdecimal():
        return float(found[-1])
    from email.utils import parsedate_to_datetime

    try:
        return parsedate_to_datetime(found[-1]).timestamp() - time.time()
    except ValueError:
        return None


class Throttle:
    def __init__(self, folder: Path, hub_name: str) -> None:
        self._path, self._hub_name = folder / "throttled", hub_name

    def _last(self) -> tuple[float, float]:
        """What is left of the last pause, and its length. A call can end in one that the call beside it began."""
        with suppress(FileNotFoundError, ValueError):
            began, length = map(float, self._path.read_bytes().split())
            return length - passed if 0 <= (passed := time.time() - began) < length else 0, length
        return 0, 0

    def _error(self, left: float) -> HubError:
        return HubError(
            f"The hub {self._hub_name} is throttling us, so this machine leaves it alone for {clock.span(left + 1)}.",
            "If that happens often, run a daemon and set push_budget in the hub's policy.",
            code=THROTTLED,
            details={"retry_after": left},
        )

    def require_open(self) -> None:
        if left := self._last()[0]:
            raise self._error(left)

    def pause(self, asked: float | None) -> HubError:
        """For as long as the host asked, or else a minute, doubling while it goes on."""
        left, last = self._last()
        if left > (asked or 0):
            return self._error(left)
        length = max(_FIRST_PAUSE, 2 * last) if asked is None else max(1, asked)
        length = min(length, _LONGEST_PAUSE)
        self._path.write_text(f"{time.time()} {length}", encoding="ascii")
        return self._error(length)

    def clear(self) -> None:
        left, last = self._last()
        if last and not left:
            self._path.unlink(missing_ok=True)
