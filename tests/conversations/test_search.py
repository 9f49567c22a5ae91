from contextlib import suppress
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chalkboard.base.errors import Refused
from chalkboard.index import full_text
from chalkboard.mail.search import Query, search
from tests.support.conversations import ids_of, letter, refusal
from tests.support.world import git

TEXTS = {
    "ABC-12": "Ticket ABC-12 is open",
    "a:b": "Map a:b first",
    "C++": "Port it to C++ soon",
    "api/export.py": "See src/api/export.py, line 3",
    "[URGENT]": "It was tagged [URGENT] by mistake",
    '"': 'A lone " mark',
    "'": "It's late",
    "导出": "请检查导出功能的测试",
    "能": "这个能用",
    "resume": "Update the Résumé page",
    "gameplan": "Remove generate_gameplan()",
    "authent": "Authentication fails",
    "🚀": "Ship🚀now",
}
DECOY = "ABC-123 ABC 12, a b, C or C+, api export py, urgent, 导入 出口"


def found(agent, *arguments, **options):
    return ids_of(agent.json("mail", "search", *arguments, **options)["messages"])


def test_text_is_literal_whatever_it_holds(world, backend):
    bodies = [*TEXTS.values(), DECOY]
    world.commit({f"inbox/ops/{n:02}.md": letter(body, id=f"m{n}", subject="Note") for n, body in enumerate(bodies)})
    session = backend.session()
    session.hub.sync()

    def hits(text, syntax=False):
        return {hit.mail.id: hit for hit in search(session, Query(text, syntax=syntax), max_age=None).hits}

    for n, text in enumerate(TEXTS):
        matches = hits(text)
        assert matches.keys() == {f"m{n}"} | ({"m7"} if text == "能" else set()), text
        assert "«" in matches[f"m{n}"].marked, text
    assert hits("c++")["m2"].marked == "Port it to «C++» soon"
    assert hits("导出")["m7"].marked == "请检查«导出»功能的测试"
    assert not hits("ticket OR late")
    assert hits("ticket OR late", syntax=True).keys() == {"m0", "m6"}
    assert hits('(ticket OR "to C++") so* NOT open', syntax=True).keys() == {"m2"}
    for broken in ('"open', "a OR", "(a", "a) OR (b"):
        assert refusal(backend, "mail", "search", "--syntax", broken)["code"] == "bad_query"

    @settings(max_examples=60)
    @given(st.text("aC1+-:*^\"'(){} \\\0\n\u0301\udc80导ßORNT", min_size=1, max_size=8), st.booleans())
    def no_text_is_a_crash(text, syntax):
        with suppress(Refused):
            assert all(hit.excerpt for hit in hits(text, syntax).values())
            return
        assert syntax or not text.strip(" \0\n\u0301\udc80")

    no_text_is_a_crash()


def test_filters_and_paging(world, backend):
    mail = [
        ("m0", "ops", "qa", "2026-03-01T00:00:00Z", "bd-1"),
        ("m1", "qa", "ops", "2026-03-02T23:59:30Z", "bd-1"),
        ("m2", "ops", "backend", "2026-03-03T00:00:00Z", "bd-2"),
    ]
    for name, sender, to, date, thread in mail:
        text = letter("x " * 200 + "deploy", id=name, sender=sender, subject="Go", date=date, thread=thread)
        world.commit({f"inbox/{to}/{name}.md": text})
    first = backend.aim("mail", "search", "deploy", "--limit", 2, "--json")
    assert not first.err and first.json["messages"][0]["excerpt"].endswith("x «deploy»")
    assert ids_of(first.json["messages"]) == ["m2", "m1"]
    world.commit({"inbox/qa/m3.md": letter("deploy", id="m3", subject="Later", date="2026-04-01")})
    second = backend.aim("mail", "search", "deploy", "--cursor", first.json["next"], "--json")
    assert (ids_of(second.json["messages"]), second.json["next"], second.err) == (["m0"], None, "")

    assert found(backend, "deploy", "--from", "OPS") == ["m2", "m0"]
    assert "Did you mean backend?" in backend.aim("mail", "search", "deploy", "--to", "bakend").err
    assert found(backend, "--to", "qa") == ["m3", "m0"]
    assert found(backend, "deploy", "--until", "2026-03-02") == ["m1", "m0"]
    assert found(backend, "--since", "2026-03-02", "--until", "2026-03-03") == ["m2", "m1"]
    assert found(backend, "deploy", "--thread", "BD-1", "--from", "qa") == ["m1"]
    assert refusal(backend, "mail", "search", "x", "--since", "01/02/2026")["code"] == "bad_date"
    assert refusal(backend, "mail", "search", "x", "--cursor", "junk")["code"] == "bad_cursor"
    refusal(backend, "mail", "search")
    assert ids_of(backend.unread()) == ["m2"]


def test_search_works_offline_finds_pruned_mail_and_forgets_purged_mail(world, backend, frontend):
    before = world.tip()
    sent = frontend.send("backend,human", "Old news", "walrus")
    backend.check()
    world.commit(dict.fromkeys(world.mail()))
    assert found(backend, "walrus") == [sent]
    (path,) = backend.session().hub.derived.glob("search-*")
    path.write_bytes(b"damaged" * 1000)
    with world.offline():
        assert found(backend, "walrus") == [sent]
        assert found(backend, "narwhal", status=75) == []
    git(world.hub, "update-ref", "HEAD", before)
    assert found(backend, "walrus") == []


def test_only_a_long_indexing_reports_its_progress(backend, frontend, monkeypatch):
    frontend.send("backend", "Walrus")
    assert backend.aim("mail", "search", "walrus").err == ""
    for word in ("one", "two"):
        frontend.send("backend", f"Walrus {word}")
    monkeypatch.setattr(full_text, "_COMMITS_AT_ONCE", 1)
    assert "Indexing mail for search: 50%" in backend.aim("mail", "search", "walrus").err


def test_an_interrupted_first_index_carries_on(world, backend, frontend, monkeypatch):
    sent = [frontend.send("backend", f"Walrus {word}") for word in ("one", "two")]
    monkeypatch.setattr(full_text, "_COMMITS_AT_ONCE", 1)

    def stop_before_the_last(done, total):
        if done == total - 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        door = mock.Mock(progress=lambda work, done, total: stop_before_the_last(done, total))
        search(backend.session().through(door), Query("walrus"))
    assert found(backend, "walrus") == sent[::-1]


def test_sealed_text_is_found_only_by_its_own_readers_and_is_never_stored(world, backend, frontend):
    pytest.importorskip("pyrage")
    outsider = world.agent("docs")
    sent = frontend.send("backend", "Private", "tangerine", "--seal")
    assert found(backend, "tangerine") == [sent]
    assert found(outsider, "tangerine") == []
    (hit,) = outsider.json("mail", "search", "private")["messages"]
    assert hit["excerpt"] == "«Private»"
    (path,) = backend.session().hub.derived.glob("search-*")
    assert b"tangerine" not in path.read_bytes()
