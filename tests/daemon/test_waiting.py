import threading
from concurrent.futures import ThreadPoolExecutor

from chalkboard.listening import feed, waiting
from chalkboard.mail import mailbox


def test_a_wait_ends_when_mail_comes_and_marks_nothing(world, backend):
    far = world.agent("far", "elsewhere")
    session = far.session()
    with ThreadPoolExecutor() as pool:
        batch = pool.submit(waiting.events, session, feed.now(session), 60, interval=600)
        sent = backend.send("far")
        items, cursor, offline = batch.result()
    assert [item.source.id for item in items] == [sent] and not offline
    assert waiting.events(session, cursor, 0).items == []
    assert [mail["id"] for mail in far.unread()] == [sent]


def test_a_wait_can_be_stopped_and_says_when_it_could_not_look(world, backend):
    session, stop = backend.session(), threading.Event()
    stop.set()
    assert waiting.until(session, lambda: mailbox.unread(session), None, stop=stop) == (None, None)
    with world.offline():
        found, offline = waiting.until(session, lambda: mailbox.unread(session), 0)
    assert found is None and offline
