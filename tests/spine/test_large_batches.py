"""What a large batch must not cost, in counts rather than in time."""

import threading
from unittest import mock

from chalkboard import Draft, PostOffice
from chalkboard.base import files
from chalkboard.delivery import outbox
from chalkboard.session import signing


def queue(world, agent, number):
    with world.offline(), agent.active(), PostOffice() as office:
        return office.send_many([Draft(agent.team, f"Part {n}") for n in range(number)])


def test_a_batch_looks_for_its_key_as_often_as_one_message_does(world):
    backend, looks = world.agent("backend"), []
    for number in (1, 20):
        with mock.patch.object(signing, "key_for", wraps=signing.key_for) as key_for:
            queue(world, backend, number)
        looks.append(key_for.call_count)
    assert looks[0] == looks[1]
    assert [mail["trust"] for mail in backend.check()] == ["verified"] * 21


def test_waiting_for_the_lock_does_not_read_a_queued_batch_again_and_again(world):
    backend = world.agent("backend")
    queue(world, backend, 40)
    hub = backend.session().hub
    hub.pledges.mkdir()
    hub.patience, is_held, is_over = 0.3, threading.Event(), threading.Event()

    def hold():
        with hub.locked():
            is_held.set()
            is_over.wait()

    (holder := threading.Thread(target=hold)).start()
    is_held.wait()
    try:
        with (
            files.locked(hub.pledges / "daemon"),
            mock.patch.object(outbox, "_load", wraps=outbox._load) as load,
        ):
            assert hub.sync(3600, only_for="backend").code == "busy"
    finally:
        is_over.set()
        holder.join()
    read = [call.args[0].name for call in load.call_args_list]
    assert read.count(hub.outbox.names()[-1]) == 1
