import os
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from chalkboard import Draft, Lease, Member, PostOffice, Receipt, Refused, TryLater
from tests.doors.ways_in import post_office
from tests.support.conversations import ids_of, standings, states
from tests.support.world import git


def ids(found):
    return [mail.id for mail in found]


def code_of(call, *arguments, **options):
    with pytest.raises(Refused) as refused:
        call(*arguments, **options)
    return refused.value.code


@pytest.fixture
def office(frontend):
    with post_office(frontend) as office:
        yield office


def test_listing_searching_and_peeking_mark_nothing_and_reading_does(world, backend, office):
    first, second = backend.send("frontend", "Schema", "See ABC-12"), backend.send("frontend", "Deploy", "ABC-12 too")
    assert [(mail.id, mail.body) for mail in office.list()] == [(first, None), (second, None)]
    assert ids(office.list(limit=1)) == [first]
    assert ids(office.search("ABC-12", sender="backend", to="frontend", since="1h")) == [second, first]
    assert ids(office.search("ABC-12", limit=1)) == [second]
    assert ids(office.search("schema ABC-12")) == [first]
    assert office.search("ABC-12", sender="frontend") == office.search("ABC-12", to="backend") == []
    assert office.read(first, peek=True).body == office.thread(first, peek=True)[0].body == "See ABC-12"
    assert states(backend, first) == {"frontend": "unread"}

    assert office.read(first[:8]).trust == "verified"
    assert (ids(office.list()), ids(office.list(include_read=True))) == ([second], [second, first])
    assert ids(office.thread(second)) == [second]
    assert office.list() == []
    assert code_of(office.read, "nosuchid") == "not_found"
    with world.offline(), pytest.raises(TryLater):
        office.list()


def test_replies_and_receipts_settle_mail(world, backend, frontend, office):
    question, news = backend.send("frontend", "Ready?", "--cc", "human"), backend.send("frontend", "News")
    (log := world.root / "run.log").write_text("ok")
    options = {"everyone": True, "importance": "high", "ack": True, "attachments": [log], "idempotency_key": "once"}
    reply, again = (office.reply(question, "Yes", **options) for _ in range(2))
    assert (reply.status, reply.to, again.id, again.repeat) == ("sent", ["backend", "human"], reply.id, True)
    (mail,) = backend.check()
    assert (mail["in_reply_to"], mail["importance"], mail["receipt_owed"]) == (question, "high", True)
    assert (mail["body"], mail["attachments"][0]["name"]) == ("Yes", "run.log")
    assert ids_of(frontend.unread()) == [news]
    assert ids(office.thread(question)) == [question, reply.id]
    assert ids(office.thread(question, offset=1)) + ids(office.thread(question, limit=1)) == [reply.id, question]
    assert office.reply(question, "Aside", to="human").to == ["human"]

    assert office.ack(news, "Seen") == [Receipt(news, "acknowledged")]
    assert [receipt.status for receipt in office.ack([news, question])] == ["already_acknowledged"] * 2
    assert standings(backend, news)["frontend"]["note"] == "Seen"


def test_who_lists_cards_and_unread_mail(backend, office):
    backend.aim("roster", "card", "--task", "Schema")
    backend.send("frontend")
    members = {member.address: member for member in office.who()}
    assert isinstance(members["backend"], Member)
    assert (members["backend"].task, members["backend"].unread, members["frontend"].unread) == ("Schema", 0, 1)


def test_leases_start_from_the_given_folder_and_are_all_or_none(world):
    backend, frontend = (world.agent(team, repository=True) for team in ("backend", "frontend"))
    for agent in (backend, frontend):
        git(agent.folder, "remote", "add", "origin", "https://example.invalid/acme/shop.git")
    (backend.folder / "src").mkdir()
    with PostOffice(folder=backend.folder / "src") as mine, post_office(frontend) as theirs:
        api, _ = mine.reserve(["api.py", "db.py"], ttl="10m", reason="Renaming")
        assert isinstance(api, Lease) and 500 < api.remaining <= 601
        assert (api.pattern, api.holder, api.reason, api.shared) == ("src/api.py", "backend", "Renaming", False)
        assert code_of(theirs.reserve, ["README.md", "src/api.py"]) == "conflict"
        assert len(world.files("reservations/")) == 2
        assert ids(mine.release("api.py")) == [api.id]
        assert theirs.reserve("src/api.py", shared=True)[0].shared
        assert [lease.pattern for lease in mine.release()] == ["src/db.py"]
    assert [lease["holder"] for lease in backend.json("reservations")["leases"]] == ["frontend"]


def test_one_process_serves_several_identities_and_hubs_at_once(world, monkeypatch):
    hubs = {"east": world.hub, "west": world.root / "west.git"}
    git(world.root, "clone", "-q", "--bare", "--template=", *hubs.values())
    peers, seats = {"backend": "frontend", "frontend": "backend"}, {}
    for side, hub in hubs.items():
        world.url = str(hub)
        for team in peers:
            agent = world.agent(team, f"{side}-{team}")
            seats[side, team] = os.environ | agent.env | {"AIM_HUB": str(hub), "AIM_TEAM": team}
    # Whatever looked at the process would find these.
    decoys = world.machine("decoy") | {"AIM_HUB": str(world.root / "decoy.git"), "AIM_TEAM": "decoy"}
    for name, value in decoys.items():
        monkeypatch.setenv(name, value)
    together, before = threading.Barrier(len(seats), timeout=60), dict(os.environ)

    def converse(seat):
        (side, team), got = seat, []
        with PostOffice(folder=world.root / "home", environment=seats[seat]) as office:
            together.wait()
            office.send(Draft(peers[team], f"{side} {team}"))
            together.wait()
            office.check(got.extend)
        return [(mail.subject, mail.sender, mail.trust) for mail in got]

    with ThreadPoolExecutor(len(seats)) as pool:
        heard = list(pool.map(converse, seats))
    assert heard == [[(f"{side} {peers[team]}", peers[team], "verified")] for side, team in seats]
    assert dict(os.environ) == before and not (world.root / "machines" / "decoy").exists()


def test_the_wheel_says_that_it_is_typed(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert "chalkboard/py.typed" in wheel.namelist()
