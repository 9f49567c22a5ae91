"""Whatever on the hub is ten times larger costs about ten times as much. Work is counted, and not timed."""

import sqlite3
import sys
from collections import Counter
from contextlib import contextmanager
from unittest import mock

import pytest

from chalkboard.format import documents, layout, message
from chalkboard.format.layout import OVERFLOW_REFS
from chalkboard.git import runner
from tests.support.history import Past
from tests.support.world import World, git

MAIN = "refs/heads/main"
TRAILER = "\n\nChalkboard-Operation: "


@contextmanager
def counting():
    """Python's calls, SQLite's steps, and what passes to Git."""
    work, connect, start = Counter(), sqlite3.connect, runner._start

    def count_call(frame, event, argument):
        work["calls"] += 1

    def count_steps():
        work["steps"] += 100

    def counted_connect(*arguments, **options):
        (database := connect(*arguments, **options)).set_progress_handler(count_steps, 100)
        return database

    def counted_start(environment, arguments, **options):
        work["words to Git"] += len(arguments)
        return start(environment, arguments, **options)

    with mock.patch("sqlite3.connect", counted_connect), mock.patch.object(runner, "_start", counted_start):
        sys.setprofile(count_call)
        try:
            yield work
        finally:
            sys.setprofile(None)


def commit(files, text="By hand", ref=MAIN, merging=()):
    lines = [f"commit {ref}\ncommitter p <p@example.invalid> 1700000000 +0000\ndata {len(text)}\n{text}\n"]
    lines += (f"merge {other}\n" for other in merging)
    lines += (f"M 100644 inline {path}\ndata {len(content)}\n{content}\n" for path, content in files.items())
    return "".join(lines)


def branch(ref, start=MAIN):
    return f"reset {ref}\nfrom {start}\n\n"


def mail(name, to="backend", body="Text", **fields):
    header = {"id": f"id{name}", "from": "docs", "to": [to], "subject": "Hello"} | fields
    return {f"inbox/{to}/{name}.md": message.serialize(header, body)}


def event(number, kind, **fields):
    header = {"id": f"event{number}", "kind": kind, "target": "id0", "recipient": "docs"} | fields
    return {f"events/{number}.yaml": documents.dump(header)}


def together(parts):
    return {path: content for part in parts for path, content in part.items()}


def many_parents(n):
    sides = [f"refs/sides/{number}" for number in range(n)]
    written = "".join(branch(side) + commit({side: "x"}, f"Side{TRAILER}{side}", side) for side in sides)
    return written + commit({}, merging=sides)


def many_merges(n):
    return "".join(
        branch("refs/side")
        + commit({"a": str(i)}, ref="refs/side")
        + commit(mail(i))
        + commit({}, merging=["refs/side"])
        for i in range(n)
    )


def stacked_overflow(n):
    refs = [f"{OVERFLOW_REFS}{number:05}" for number in range(n)]
    return "".join(
        (branch(ref, refs[i - 1]) if i else "") + commit(mail(i, "docs"), f"Mail{TRAILER}{i}", ref)
        for i, ref in enumerate(refs)
    )


# Each with its smaller size, and what makes it.
SHAPES = {
    "tree": (40, lambda n: commit(together(mail(i, "docs") for i in range(n)))),
    "commit message": (1000, lambda n: commit(mail(0), f"Subject{TRAILER}x\n" * n)),
    "header": (300, lambda n: commit(mail(0, **{f"field{i}": "x" for i in range(n)}))),
    "typed header": (40, lambda n: commit({"inbox/backend/a.md": "**To:** backend\n" * n + "\nText"})),
    "card": (60, lambda n: commit({"teams/docs.yaml": "aliases:\n" + "".join(f"- name{i}\n" for i in range(n))})),
    "policy": (60, lambda n: commit({"chalkboard.yaml": "format: 1\n" + "".join(f"k{i}: [x]\n" for i in range(n))})),
    "parents": (4, many_parents),
    "merges": (2, many_merges),
    "receipts for one message": (
        40,
        lambda n: commit(mail(0)) + commit(together(event(i, "receipt", actor="backend") for i in range(n))),
    ),
    "changes of one message's importance": (
        40,
        lambda n: (
            commit(mail(0))
            + commit(together(event(i, "importance", actor="docs", importance="low", revision=i + 1) for i in range(n)))
        ),
    ),
    "replies to one message": (40, lambda n: commit(together(mail(i, "docs", in_reply_to="id0") for i in range(n)))),
    "duplicates of one message": (40, lambda n: commit(together(mail(i, "docs", id="same") for i in range(n)))),
    "messages with one id": (40, lambda n: commit(together(mail(i, "docs", str(i), id="same") for i in range(n)))),
    "recipients": (40, lambda n: commit(together(mail(0, f"team{i}") for i in range(n)))),
    "versions of a card": (50, lambda n: "".join(commit({"teams/backend.yaml": f"note: n{i}\n"}) for i in range(n))),
    "receipts from every recipient": (
        50,
        lambda n: (
            commit(together(mail(0, f"team{i}") for i in range(n)))
            + commit(together(event(i, "receipt", actor=f"team{i}") for i in range(n)))
        ),
    ),
    "steps of one task": (
        40,
        lambda n: commit(
            {layout.task_path("id0"): "---\nkind: task\nkey: id0\ntitle: A\nrequester: docs\n---\n"}
            | together(event(i, "task", actor="docs", step=("claimed", "dropped")[i % 2]) for i in range(n))
        ),
    ),
    "overflow refs": (
        30,
        lambda n: "".join(commit(mail(i, "docs"), f"Mail{TRAILER}{i}", f"{OVERFLOW_REFS}{i}") for i in range(n)),
    ),
    "overflow refs that share a history": (15, stacked_overflow),
}


def work_to_read(folder, history):
    """Of a machine that knows the hub and meets `history`, then finds any overflow gone."""
    folder.mkdir()
    with World(folder) as world:
        backend = world.agent("backend")
        git(world.hub, "fast-import", "--quiet", input=(branch(MAIN, world.tip()) + history).encode())
        overflow = git(world.hub, "for-each-ref", "--format=delete %(refname)", OVERFLOW_REFS)
        with counting() as work:
            backend.aim("mail", "check", "--peek")
            if overflow:
                git(world.hub, "update-ref", "--stdin", input=overflow.encode())
                backend.aim("mail", "check", "--peek")
        assert backend.session().index.tip == world.tip()
    return work


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    """Or the first run's imports would hide what grows."""
    work_to_read(tmp_path_factory.mktemp("first") / "world", many_parents(2) + commit(mail(0)))


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_ten_times_the_size_is_at_most_about_ten_times_the_work(tmp_path, imported, shape):
    size, history = SHAPES[shape]
    small, large = (work_to_read(tmp_path / str(n), history(n)) for n in (size, 10 * size))
    growth = {kind: large[kind] / small[kind] for kind in ("calls", "steps", "words to Git")}
    assert max(growth.values()) < 13, growth


@pytest.mark.slow
def test_settled_mail_from_weeks_ago_adds_nothing_to_everyday_commands(world, backend, frontend):
    past = Past(world, [backend, frontend], 300_000)
    commands = ("mail check", "mail list", "status", "status --since 8h", "who", "task list", "log --since 1h")

    def steps(words):
        with counting() as work:
            backend.aim(*words.split())
        return work["steps"]

    def after(messages):
        past.add(messages)
        backend.check()
        return {words: steps(words) for words in commands}

    # Some queries look at an agent's last few hundred messages, so the smaller hub has as many.
    small, large = after(1100), after(1100)
    assert {words: (small[words], large[words]) for words in commands if large[words] > 1.1 * small[words] + 500} == {}
