"""Counts, order, links and search."""

import re

import pytest

from aim_daemon.board import pages
from tests.board.client import by_hand, many


def follow(board, page, label):
    return board.request("GET", page.link(label))


def test_every_count_equals_its_list_and_no_message_is_split(world, board, monkeypatch):
    monkeypatch.setattr(pages, "_ROWS", 2)
    names = ("backend", "docs", "human")
    letters = {path[-6:]: text for path, text in many(5, ", ".join(names), importance="urgent").items()}
    world.commit({f"inbox/{name}/{file}": text for name in names for file, text in letters.items()})
    board.session.hub.sync()
    first = board.get()
    assert "5 things need a person" in first.text and "5 unread messages" in first.text
    assert "and 2 more" in first.text
    assert "3 teams" in first.text and "3 teams" in board.get("teams").text
    for view in ("unread", "urgent", "human"):
        shown = [board.get("mail", view=view)]
        while shown[-1].link("More"):
            shown.append(follow(board, shown[-1], "More"))
        assert sorted(row for page in shown for row in page.rows()) == [f"m0{n}" for n in range(5)], view
        assert "5 messages." in shown[0].text
        assert sum(page.text.count("→ backend, docs, human") for page in shown) == (0 if view == "human" else 5)


def test_mail_of_one_commit_is_in_date_order_and_history_leads_to_all_of_it(world, board, backend):
    def dated(message_id, to, day, **fields):
        return by_hand(message_id, to, date=f"2020-01-0{day}T00:00:00Z", **fields)

    world.commit(
        dated("aaa", "backend", 4, thread="t")
        | dated("bbb", "docs", 1)
        | dated("ccc", "human", 5)
        | dated("ddd", "human", 3)
        | dated("eee", "zoo", 2, thread="t")
    )
    board.session.hub.sync()
    assert board.get("mail").rows() == ["ccc", "aaa", "ddd", "bbb"]
    assert board.get("mail", view="human").rows() == ["ccc", "ddd"]
    assert re.findall(r'<article[^>]* id="m-(\w+)"', board.get("thread", key="t").html) == ["eee", "aaa"]
    newest_first = ["ccc", "aaa", "ddd", "eee", "bbb"]
    assert board.get("search", q="about").rows() == newest_first
    assert follow(board, board.get("history"), "5 messages").rows() == newest_first
    assert follow(board, board.get("history", thread="t"), "5 messages").rows() == ["aaa", "eee"]
    assert follow(board, board.get("history", address="docs"), "5 messages").rows() == ["bbb"]


def test_search_finds_a_thread_key_an_id_or_filters_alone(world, board, backend):
    keyed = backend.send("lead", "Schema", "--thread", "bd-123")
    answer = backend.json("mail", "reply", keyed, "A cursor.")["id"]
    mention = backend.send("lead", "After bd-123")
    world.commit(by_hand("old", date="2020-01-02T10:00:00Z"))
    board.session.hub.sync()
    assert board.get("search", q="BD-123").rows() == [mention, answer, keyed]
    for typed in (answer, answer[:7], "bd-123 cursor"):
        assert board.get("search", q=typed).rows() == [answer]
    assert [mail["id"] for mail in backend.json("mail", "search", answer)["messages"]] == [answer]
    for filters in ({"sender": "visitor"}, {"to": "frontend"}, {"since": "2020-01-02", "until": "2020-01-02"}):
        assert board.get("search", **filters).rows() == ["old"]
    assert "Did you mean backend?" in board.get("search", sender="bakend").text
    assert " required" not in board.get("search").html


@pytest.mark.parametrize("query", [{"q": "about"}, {"since": "2020-01-01"}])
def test_search_gives_its_total_and_pages_both_ways(world, board, query):
    world.commit(many(45))
    board.session.hub.sync()
    first = board.get("search", **query)
    second = follow(board, first, "Older")
    third = follow(board, second, "Older")
    assert all("45 messages" in page.text for page in (first, second, third))
    assert len({*first.rows(), *second.rows(), *third.rows()}) == 45
    assert (first.link("Newer"), third.link("Older")) == (None, None)
    assert [follow(board, page, "Newer").rows() for page in (second, third)] == [first.rows(), second.rows()]


def test_a_lease_shows_its_minutes_and_its_end(world, board):
    world.agent("api", repository=True).aim("reserve", "src/**", "--ttl", "1h58m50s")
    assert re.search(r"1 h 5\d min left, until \d{4}-", board.get().text)
