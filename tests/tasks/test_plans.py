"""Plans as people and other tools write them."""

import json

import pytest

from chalkboard import Refused
from chalkboard.format import plans

FORMS = {
    "plan.yaml": """limit: 2
tasks:
  - key: db
    title: Add the table
    body: Use UUIDs.
    files: [db/, "src/*.py"]
  - {id: api, name: Serve it, depends_on: [db], assignee: w1}
""",
    "mapping.yml": """max-parallel: 2
tasks:
  db: {title: Add the table, description: Use UUIDs., files: "db/, src/*.py"}
  api: {title: Serve it, after: db, to: w1}
""",
    "headings.md": """---
limit: 2
---
# The orders feature

## db: Add the table
- **Files:** `db/`, `src/*.py`

Use UUIDs.

## api — Serve it
After: db
For: w1
""",
    "checklist.md": """# Plan
Limit: 2

## Phase one
- [x] old: Choose a database
- [ ] db: Add the table
  Use UUIDs.
  - files:
    - db/
    - src/*.py
- [ ] **api**: Serve it (after db; to: w1)
""",
    "numbered": "limit: 2\n\n1. db: Add the table (files: db/, src/*.py)\n   Use UUIDs.\n"
    "2. api: Serve it (after: db, to: w1)\n",
}
EXPECTED = [
    ("db", "Add the table", "Use UUIDs.", [], ["db/", "src/*.py"], None),
    ("api", "Serve it", "", ["db"], [], "w1"),
]


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_tasks_however_it_is_saved_or_named(name):
    for text in (FORMS[name], "\ufeff" + FORMS[name].replace("\n", "\r\n"), FORMS[name].replace("\n", "  \n").rstrip()):
        for plan in (plans.read(text, name), plans.read(text)):
            assert ([tuple(task) for task in plan.tasks], plan.limit) == (EXPECTED, 2)


def test_code_in_a_markdown_body_is_no_field_and_no_task():
    plan = plans.read(
        "## a: First\n```\n## b: Not a task\nafter: nothing-known\n```\n### Notes\n- [ ] a step\n", "p.md"
    )
    assert [(task.key, task.after, "Not a task" in task.body, "a step" in task.body) for task in plan.tasks] == [
        ("a", [], True, True)
    ]


def test_tasks_without_keys_get_them_from_their_titles():
    plan = plans.read("## Add the table\n\n## Добавить индекс\nafter: Add the table\n", "p.md")
    assert plan.tasks[1].after == [plan.tasks[0].key] == ["add-the-table"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("tasks:\n  - {key: a b, title: A}", "'a b'"),
        ("tasks:\n  - {key: a, title: A, afetr: b}", "'afetr'"),
        ("tasks:\n  - {key: a}", "a has no title"),
        ("tasks:\n  a: One\n  a: Two", "'a' twice"),
        ("tasks:\n  - key: a\n    title: Fix: it", "line 3"),
        ("limit: many\ntasks: [A]", "limit"),
        ("tasks: []", "no task"),
        ('{"id": "bd-1", "title": "A"}\n{"id": ', "Line 2"),
        ("- a task\n" * 1001, "over 1,000"),
    ],
)
def test_what_is_unclear_is_refused_by_name(text, named):
    with pytest.raises(Refused, match=named):
        plans.read(text)


def test_a_plan_goes_in_one_commit_and_a_second_load_adds_only_what_is_new(world, crew):
    lead, w1, w2 = crew
    file = lead.folder / "plan.yaml"
    file.write_text(
        "limit: 1\ntasks:\n  - {key: b, title: B, after: a}\n  - {key: a, title: A}\n  - {key: c, title: C}\n", "utf-16"
    )
    before = len(world.log())
    assert lead.json("task", "plan", file)["added"] == ["b", "a", "c"] and len(world.log()) == before + 1
    assert w1.json("task", "claim")["key"] == "a"
    assert "runs 1 at once" in w2.aim("task", "claim", "c", status=1).err
    assert lead.json("task", "plan", file)["added"] == [] and len(world.log()) == before + 2
    file.write_text("limit: 2\ntasks:\n  - {key: d, title: D}\n  - {key: a, title: Changed}\n")
    loaded = lead.aim("task", "plan", file)
    assert "Added d." in loaded.out and "its own version of a;" in loaded.err
    assert w2.json("task", "claim")["key"] == "c" and w2.aim("task", "claim", "d", status=1)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (
            "- {key: ok, title: Ok}\n- {key: a, title: A, after: b}\n- {key: b, title: B, after: a}",
            "cycle: a after b after a",
        ),
        ("- {key: a, title: A, after: a}", "cycle: a after a"),
        ("- {key: ok, title: Ok}\n- {key: a, title: A, after: zz}", "a comes after zz"),
        ("- {key: a, title: A}\n- {key: A, title: B}", "key A is used twice"),
    ],
)
def test_a_bad_graph_changes_nothing(world, backend, text, named):
    tip = world.tip()
    assert named in backend.aim("task", "plan", "-", stdin=text, status=1).err
    assert world.tip() == tip


def test_a_beads_export_keeps_its_ids_blockers_and_order_of_priority(crew):
    def issue(key, *links, **fields):
        dependencies = [{"issue_id": key, "depends_on_id": other, "type": kind} for kind, other in links]
        return json.dumps(
            {"id": key, "title": key, "status": "open", "priority": 2, "dependencies": dependencies} | fields
        )

    lines = [
        issue("bd-a1", issue_type="epic", description=None),
        issue("bd-a1.1", ("parent-child", "bd-a1"), ("blocks", "bd-old"), assignee="Some One"),
        issue("bd-a1.2", ("parent-child", "bd-a1"), ("blocks", "bd-a1.1"), ("related", "bd-9"), assignee="w1"),
        issue("bd-old", status="closed"),
        issue("bd-hot", priority=0, assignee="stranger"),
        json.dumps({"_type": "memory", "key": "k", "value": "v"}),
    ]
    crew[0].aim("task", "plan", "-", stdin="\n".join(lines) + "\n")
    assert [(task["key"], task["after"], task.get("to")) for task in crew[0].json("task", "list")["tasks"]] == [
        ("bd-hot", [], None),
        ("bd-a1", ["bd-a1.1", "bd-a1.2"], None),
        ("bd-a1.1", [], None),
        ("bd-a1.2", ["bd-a1.1"], "w1"),
    ]


@pytest.mark.parametrize("text", ["- [ ] Build\n- Test it\n", "## a: Build\n\n## Test it\n"])
def test_what_stands_among_the_tasks_but_is_not_one_is_named(text):
    plan = plans.read(text)
    assert ([task.title for task in plan.tasks], plan.skipped) == (["Build"], ["Test it"])


def test_a_numbered_list_may_name_its_items_by_number():
    plan = plans.read("1. Orders table\n2. api: Serve it (after 1)\n3. Explain it\n   after: #1, 2\n", "plan.md")
    assert [(task.key, task.after) for task in plan.tasks] == [
        ("orders-table", []),
        ("api", ["orders-table"]),
        ("explain-it", ["orders-table", "api"]),
    ]
