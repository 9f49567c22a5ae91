from concurrent.futures import ThreadPoolExecutor

from chalkboard.delivery.watcher import Watcher
from chalkboard.listening import feed
from chalkboard.mail import mailbox


def test_a_wait_ends_when_mail_comes_and_marks_nothing(world, backend):
    far = world.agent("far", "elsewhere")
    session = far.session()
    watcher, start = Watcher(session.hub, 600), feed.now(session)

    def events(cursor):
        return [(item, reached) for item, reached in feed.after(session, cursor) if item]

    with ThreadPoolExecutor() as pool:
        waited = pool.submit(watcher.until, lambda: events(start), 60)
        sent = backend.send("far")
        ((item, cursor),) = waited.result()
    assert item.source.id == sent and not watcher.offline
    assert events(cursor) == []
    assert [mail["id"] for mail in far.unread()] == [sent]


def test_a_wait_ends_in_time_and_says_when_it_could_not_look(world, backend):
    session = backend.session()
    watcher = Watcher(session.hub, 600)
    assert (watcher.until(lambda: mailbox.unread(session), 0), watcher.offline) == (None, None)
    with world.offline():
        assert watcher.until(lambda: mailbox.unread(session), 0) is None and watcher.offline
