import time

from chalkboard.base import clock
from chalkboard.reports import overview
from tests.board.client import by_hand


def ago(hours):
    return clock.stamp(time.time() - 3600 * hours)


def synced(agent):
    session = agent.session()
    session.hub.sync()
    return session


def waiting(session, concern):
    return {row.mail.id: row.recipients for row in overview.concerning(session, concern, 50).rows}


def test_urgent_mail_waits_for_each_recipient_until_read(world, backend, frontend):
    world.agent("docs")
    sent = backend.send("frontend,docs", "The build is down", "--importance", "urgent")
    backend.send("frontend", "No hurry")
    assert waiting(synced(backend), "urgent") == {sent: ["frontend", "docs"]}
    assert overview.attention(synced(backend)).counts == {"urgent": 1, "overdue": 0, "human": 0}
    frontend.check()
    assert waiting(synced(backend), "urgent") == {sent: ["docs"]}


def test_a_receipt_is_overdue_only_while_it_is_still_wanted(world, frontend):
    old = {"date": ago(2), "ack": "true"}
    world.commit(
        by_hand("late", **old)
        | by_hand("settled", **old)
        | by_hand("expired", expires=ago(1), **old)
        | by_hand("replaced", **old)
        | by_hand("replacement", supersedes="replaced")
        | by_hand("recent", date=ago(0.5), ack="true")
        | by_hand("news", date=ago(2))
    )
    frontend.aim("mail", "ack", "settled")
    assert list(waiting(synced(frontend), "overdue")) == ["late"]


def test_mail_to_human_waits_for_a_person_and_not_for_an_agent(world, backend, frontend):
    lead = world.agent("lead")
    asked = backend.send("human,frontend", "May we drop the table?", "--importance", "urgent")
    frontend.aim("mail", "reply", asked, "I would like to know too.")
    backend.aim("mail", "reply", asked, "Still waiting.", "--to", "frontend")
    for onlooker in (lead, backend, frontend):
        attention = overview.attention(synced(onlooker))
        assert (attention.total, [row.concerns for row in attention.rows]) == (1, [["urgent", "human"]])
    lead.aim("mail", "reply", asked, "Go ahead.")
    assert overview.attention(synced(lead)).total == 1
    lead.aim("--as", "human", "mail", "reply", asked, "Yes.")
    assert overview.attention(synced(lead)).total == 0


def test_forged_mail_hides_nothing_from_the_person(world, backend):
    lead = world.agent("lead")
    asked = backend.send("human", "May we drop the table?")
    world.commit(
        by_hand("answer", "backend", in_reply_to=asked, **{"from": "lead"})
        | by_hand("retraction", "human", supersedes=asked, **{"from": "backend"})
    )
    assert asked in waiting(synced(lead), "human")


def test_a_count_stops_at_its_limit_and_the_list_does_not(world, frontend, monkeypatch):
    monkeypatch.setattr(overview, "MOST_COUNTED", 3)
    world.commit({path: text for n in range(9) for path, text in by_hand(f"m{n}", importance="urgent").items()})
    session = synced(frontend)
    assert overview.attention(session).counts["urgent"] == 4
    first = overview.concerning(session, "urgent", 6)
    second = overview.concerning(session, "urgent", 6, first.next)
    assert sorted(row.mail.id for row in first.rows + second.rows) == [f"m{n}" for n in range(9)]
    assert second.next is None


def test_threads_are_listed_once_by_their_latest_message(world, frontend):
    world.commit(by_hand("a1") | by_hand("b1", "docs") | by_hand("c1"))
    world.commit(by_hand("a2", "docs", in_reply_to="a1"))
    session = synced(frontend)
    first = overview.threads(session, None, 2)
    second = overview.threads(session, None, 2, first.next)
    assert [(row.mail.id, row.thread_size) for row in first.rows + second.rows] == [("a2", 2), ("c1", 1), ("b1", 1)]
    assert second.next is None
    assert [row.mail.id for row in overview.threads(session, "frontend", 9).rows] == ["c1", "a1"]


def test_the_longest_waiting_inbox_comes_first(world, backend, frontend):
    oldest = ago(9)
    world.commit(by_hand("a", date=ago(1)) | by_hand("b", date=ago(2)) | by_hand("c", "docs", date=oldest))
    backlogs = overview.backlogs(synced(backend).index)
    assert [(one.address, one.unread) for one in backlogs] == [("docs", 1), ("frontend", 2), ("backend", 0)]
    assert backlogs[0].oldest == oldest


def test_traffic_is_counted_by_route_and_stretch_of_time(world, backend):
    dates = {"a": ago(3.5), "b": ago(3.4), "c": ago(0.5), "ancient": "1999-01-01T00:00:00Z"}
    files = {path: text for name, date in dates.items() for path, text in by_hand(name, date=date).items()}
    world.commit(files | by_hand("d", "docs", date=ago(1.5)))
    index = synced(backend).index
    assert overview.traffic(index, 4 * 3600, 4).routes == [
        ("visitor", "frontend", 3, [2, 0, 0, 1]),
        ("visitor", "docs", 1, [0, 0, 1, 0]),
    ]
    latest = overview.traffic(index, None, 4)
    assert [route.total for route in latest.routes] == [4, 1]
    assert latest.end - latest.start < 3600
