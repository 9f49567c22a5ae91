"""Handing over every event for one address, at least once."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from chalkboard.base import ChalkboardError
from chalkboard.delivery.watcher import INTERVAL, Watcher
from chalkboard.listening import cursors, feed
from chalkboard.listening.ping import Responder
from chalkboard.rules import directory
from chalkboard.session import Session


def listen(
    session: Session,
    emit: Callable[[dict[str, object]], object],
    *,
    cursor_file: Path | None = None,
    kinds: Iterable[str] = (),
    from_now: bool = False,
    max_events: int | None = None,
    timeout: float | None = None,
    interval: float = INTERVAL,
) -> ChalkboardError | None:
    """Call `emit` for each event, and only then move the cursor past it. Gives why the hub is out of reach, if it is.

    `from_now` applies only while there is no saved cursor, so the same command line can be run again.
    """
    with ExitStack() as stack:
        file = stack.enter_context(cursors.claim(session.environment.path(cursor_file))) if cursor_file else None
        if file:
            file.load(None)  # refuse what is no cursor before using the network
        watcher = stack.enter_context(Watcher(session.hub, interval, session.address))
        responder, cursor, emitted, offline = Responder(session), None, 0, False
        for _ in watcher.changes(timeout):
            if offline != (offline := bool(watcher.offline)):
                session.remark(f"Could not look for new mail. {watcher.offline}" if offline else "The hub is back.")
            if not session.hub.synced_at:
                continue
            if not cursor:
                directory.require_distinct(session.index, session.address)
                start = feed.beginning(session, kinds)
                cursor = (file and file.load(start)) or (feed.now(session, kinds) if from_now else start)
                if file:
                    file.save(cursor)
            if lack := session.fetch_history(session.index.seq_of(cursor.commit), watcher.offline):
                if not offline:
                    session.remark(str(lack))
                continue
            if feed.is_lost(session, cursor):
                if offline:
                    continue
                session.remark(
                    "The hub's history was rewritten, so events start over. Skip the ids that you have seen."
                )
            for item, reached in feed.after(session, cursor):
                if item:
                    emit(item.as_json(session))
                    emitted += 1
                cursor = reached
                if file:
                    file.save(cursor)
                if emitted == max_events:
                    return None
            try:
                responder.answer()
            except ChalkboardError as error:
                session.remark(f"A ping was not answered. {error}")
        return watcher.offline
