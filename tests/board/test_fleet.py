"""Tasks, agents and what changed."""

import re
from itertools import combinations

import pytest

from aim_daemon.board import task_graph
from chalkboard.roster import presence
from chalkboard.roster.presence import Activity
from chalkboard.rules.task_state import Task
from tests.board.client import Client


def task(key, *after):
    return Task(key, key, "waiting", None, list(after), "lead", None, [], list(after))


@pytest.mark.parametrize(
    "tasks",
    [
        [task(f"t{n}", f"t{n - 1}") for n in range(200)],
        [task("root"), *(task(f"t{n}", "root") for n in range(199))],
        [*(task(f"t{n}") for n in range(199)), task("end", *(f"t{n}" for n in range(199)))],
        [task(f"t{n}", f"t{n // 3 - 1}", f"t{n // 7 - 1}") for n in range(200)],
        [task(f"t{n}") for n in range(198)] + [task("a", "b"), task("b", "a")],
    ],
    ids=["chain", "fan-out", "fan-in", "tangle", "loose and a cycle"],
)
def test_two_hundred_tasks_are_drawn_small_in_order_and_all_counted(tasks):
    drawing = task_graph.draw(tasks, 4)
    boxes = {box.task.key: box for box in drawing.boxes}
    assert 0 < len(boxes) + len(drawing.loose) == 200 - drawing.left_out <= 25
    assert all(0 <= box.y < 4 * 80 for box in drawing.boxes)
    assert all(boxes[link.before].x < boxes[link.after].x for link in drawing.links)
    assert len(drawing.links) == sum(key in boxes for box in drawing.boxes for key in box.task.after)
    assert all(a.x != b.x or abs(a.y - b.y) > task_graph.HEIGHT for a, b in combinations(drawing.boxes, 2))


@pytest.mark.slow
def test_every_one_of_many_tasks_is_listed_once(board, backend):
    (backend.folder / "plan.md").write_text("".join(f"## t{n}: Step <i>{n}\n\n" for n in range(60)))
    backend.aim("task", "plan", "plan.md")
    assert "and 50 more" in board.get().text
    first = board.get("tasks")
    second = board.request("GET", first.link("More"))
    assert re.findall(r'data-key="row-(\w+)"', first.html + second.html) == [f"t{n}" for n in range(60)]
    assert "<i>" not in first.html and "Step <i>7" in board.get("thread", key="t7").text


@pytest.mark.slow
def test_agents_are_shown_with_their_presence_and_what_they_hold_and_wait_for(world, board, backend, frontend):
    for agent, activity in {backend: "working", frontend: "idle", world.agent("docs"): "exited"}.items():
        presence.note(agent.session(), agent.team, Activity(activity))
    frontend.aim("task", "add", "Add the table", "--key", "db")
    backend.aim("task", "claim", "db")
    backend.send("frontend", "UUIDs?", "--thread", "db")
    page = board.get()
    shown = dict(re.findall(r'data-key="agent-(\w+)".*?class="presence (\w+)"', page.html, re.DOTALL))
    assert shown == {"backend": "working", "frontend": "idle", "docs": "gone", "lead": "unknown"}
    assert "Holds db Waits for frontend to answer in db" in page.text


@pytest.mark.slow
def test_what_changed_outlasts_a_reload_and_starts_anew_with_the_next_visit(world, board, backend):
    backend.aim("decide", "Ids are UUIDs")
    assert all("Ids are UUIDs" in board.get().text for _ in range(2))
    visit = board.session.hub.folder / "board-visit.json"
    assert "Since your last visit" in Client(world, board.session).get().text
    visit.write_text('{"seen": "2999-01-01T00:00:00Z"}')
    assert "Ids are UUIDs" not in Client(world, board.session).get().text
    visit.write_text("damaged")
    assert "In the last day" in Client(world, board.session).get().text


@pytest.mark.slow
def test_work_goes_to_the_agent_that_the_person_names_or_back_to_the_pool(world, unlocked, backend, frontend):
    worker = world.agent("worker", repository=True)
    for key in ("db", "api", "docs"):
        frontend.aim("task", "add", key, "--key", key, "--files", f"{key}/**", "--to", "worker")
    worker.aim("task", "claim", "db")
    assert "needs a reason" in unlocked.submit("takeover", address="worker", reason=" ").text
    assert "Asked." in unlocked.submit("takeover", address="worker", to="backend", reason="It hangs").text
    (told,) = backend.check()
    assert told["trust"] == "verified" and "aim task takeover worker --reason" in told["body"]
    backend.aim("task", "takeover", "worker", "--reason", "Asked by human")
    assert "Back in the pool." in unlocked.submit("takeover", address="backend", reason="Needed elsewhere").text
    tasks = frontend.json("task", "list")["tasks"]
    assert [(each["state"], each["owner"], each.get("to")) for each in tasks] == [("ready", None, None)] * 3
    assert "No files are reserved" in unlocked.get().text
    assert "holds no task" in unlocked.submit("takeover", address="backend", reason="Again").text
