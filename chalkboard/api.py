"""The Python API."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Self

from chalkboard.mail import queue, reading, sending
from chalkboard.mail.draft import Draft
from chalkboard.mail.present import Mail
from chalkboard.mail.sending import Sent
from chalkboard.session import Session


class PostOffice:
    """One identity's mail. What is not given is found as the command finds it, starting from `folder`."""

    def __init__(
        self, *, hub: str | None = None, address: str | None = None, folder: str | PathLike[str] = "."
    ) -> None:
        self._office = Session.open(Path(folder), hub, address)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._office.hub.close()

    def send(self, draft: Draft) -> Sent:
        """Raises Refused. With the hub out of reach the status is `queued`, and it must not be sent again."""
        return sending.send(self._office, draft)

    def send_many(self, drafts: Sequence[Draft]) -> list[Sent]:
        """Send in one push. A bad draft raises Refused before any is accepted; one the hub refuses is `returned`."""
        return sending.send_many(self._office, drafts)

    def check(self, handle: Callable[[list[Mail]], object], *, limit: int = 50) -> int:
        """Give unread mail to `handle`, and mark it read only if that returns. Gives how many are still unread.

        Raises TryLater if the hub is out of reach.
        """

        def show(inbox: reading.Inbox) -> None:
            if inbox.view.offline:
                raise inbox.view.offline
            handle(inbox.messages)

        return reading.check(self._office, show, limit=limit).remaining

    def flush(self) -> None:
        """Deliver what is queued. Raises TryLater if any of it must stay."""
        if delay := queue.flush(self._office.hub).delay:
            raise delay
