"""A task's life, between machines."""

import time

import pytest

from chalkboard import PostOffice, Refused
from chalkboard.format import layout, task_file
from tests.support import schemas
from tests.support.world import git


def states(agent):
    return {task["key"]: (task["state"], task["owner"]) for task in agent.json("task", "list")["tasks"]}


def holders(agent):
    return {lease["pattern"]: lease["holder"] for lease in agent.json("reservations")["leases"]}


def test_a_claim_takes_the_task_and_its_files_and_tells_the_requester_in_one_commit(world, crew):
    lead, w1, w2 = crew
    lead.aim("task", "add", "Add the table", "Use UUIDs.", "--key", "T1", "--files", "db/**", "--files", "app.py")
    schemas.validate("hub/task", task_file.fields(world.read(layout.task_path("T1"))))
    before = len(world.log())
    claimed = w1.json("task", "claim", "t1")
    assert (claimed["key"], claimed["body"], len(world.log())) == ("T1", "Use UUIDs.", before + 1)
    assert holders(w2) == {"db/**": "w1", "app.py": "w1"}
    assert [(mail["subject"], mail.get("receipt_owed")) for mail in lead.check()] == [
        ("T1 is claimed: Add the table", None)
    ]
    assert "held by w1" in w2.aim("task", "claim", "T1", status=1).err
    tip = world.tip()
    assert w1.json("task", "claim", "T1")["owner"] == "w1" and world.tip() == tip


def test_without_a_key_a_claim_takes_the_next_that_is_ready_for_me_and_whose_files_are_free(world, crew):
    lead, w1, w2 = crew
    lead.aim("task", "add", "Held files", "--key", "a", "--files", "src/x.py")
    lead.aim("task", "add", "Later", "--key", "b", "--after", "a")
    lead.aim("task", "add", "Theirs", "--key", "c", "--to", "w2")
    lead.aim("task", "add", "Free", "--key", "d")
    w2.aim("reserve", "src")
    assert w1.json("task", "claim")["key"] == "d"
    tip = world.tip()
    assert "Others hold the files of a" in w1.aim("task", "claim", status=1).err
    for key, cause in {"a": "are not free", "b": "comes after a", "c": "is for w2", "e": "no task 'e'"}.items():
        assert cause in w1.aim("task", "claim", key, status=1).err
    assert world.tip() == tip


def test_after_a_lost_race_a_claim_takes_another(world, crew, monkeypatch):
    from chalkboard.tasks import claiming

    lead, w1, w2 = crew
    lead.aim("task", "plan", "-", stdin="- one\n- two\n")
    decide = claiming._decide

    def overtaken(*arguments):
        monkeypatch.setattr(claiming, "_decide", decide)
        assert w2.json("task", "claim")["key"] == "one"
        decide(*arguments)

    monkeypatch.setattr(claiming, "_decide", overtaken)
    assert w1.json("task", "claim")["key"] == "two"


def test_done_records_the_work_frees_the_files_and_wakes_those_who_wait(crew):
    lead, w1, w2 = crew
    lead.aim("task", "add", "Table", "--key", "db", "--files", "db/")
    lead.aim("task", "add", "Docs", "--key", "docs")
    lead.aim("task", "add", "Endpoint", "--key", "api", "--after", "db,docs", "--to", "w2")
    git(w1.folder, "commit", "-q", "--allow-empty", "-m", "Table")
    commit = git(w1.folder, "rev-parse", "HEAD").strip()
    for key in ("db", "docs"):
        w1.aim("task", "claim", key)
    assert "not by w2" in w2.aim("task", "done", "db", status=1).err
    assert w1.json("task", "done", "db", "--note", "Ids are UUIDs.")["ready"] == []
    assert w2.check() == [] and holders(w2) == {}
    assert w1.json("task", "done", "docs")["ready"] == ["api"]
    assert w1.json("task", "done", "docs")["status"] == "done"
    assert [mail["subject"] for mail in w2.check()] == ["api is ready: Endpoint"]
    loud = [mail for mail in lead.check() if not mail.get("quiet")]
    assert [mail["subject"] for mail in loud] == ["db is done: Table", "docs is done: Docs"]
    result = w2.json("task", "claim")["results"][0]
    assert (result["note"], result["branch"], result["commit"]) == ("Ids are UUIDs.", "main", commit)


def test_a_dropped_task_is_anyones_and_comes_last_for_whoever_dropped_it(crew):
    lead, w1, w2 = crew
    lead.aim("task", "add", "Hard", "--key", "hard", "--to", "w1", "--files", "x.py")
    lead.aim("task", "add", "Easy", "--key", "easy")
    assert w1.json("task", "claim")["key"] == "hard"
    w1.aim("task", "drop", "hard", "--note", "Needs a GPU.")
    assert holders(w2) == {} and w1.json("task", "claim")["key"] == "easy"
    assert "Needs a GPU." in w2.aim("task", "claim").out


def test_cancelling_tells_the_requesters_of_all_that_follows_and_readies_nothing(crew):
    lead, w1, w2 = crew
    lead.aim("task", "add", "First", "--key", "a", "--files", "x.py")
    lead.aim("task", "add", "Second", "--key", "b", "--after", "a")
    w2.aim("task", "add", "Third", "--key", "c", "--after", "b")
    w1.aim("task", "claim")
    assert lead.json("task", "cancel", "a")["stranded"] == ["b", "c"]
    assert states(w1) == {"a": ("cancelled", None), "b": ("waiting", None), "c": ("waiting", None)}
    assert holders(w1) == {} and "never be ready: b, c" in w2.check()[0]["body"]
    assert w1.check()[0]["subject"] == "a is cancelled: First"
    assert "is cancelled" in w1.aim("task", "done", "a", status=1).err
    assert "(a CANCELLED)" in lead.aim("status").out


def test_a_task_is_blocked_while_its_owner_awaits_an_answer_in_its_thread(crew):
    lead, w1, w2 = crew
    lead.aim("task", "add", "Table", "--key", "T1")
    w1.aim("task", "claim")
    w1.send("lead", "Halfway", "--thread", "T1", "--no-ack")
    w2.send("lead", "What of T1?", "--thread", "T1")
    assert states(lead)["T1"] == ("doing", "w1")
    question = w1.send("lead", "UUIDs or integers?", "--thread", "T1")
    w2.aim("mail", "reply", question, "I would say integers.")
    assert states(lead)["T1"] == ("blocked", "w1")
    lead.aim("mail", "reply", question, "UUIDs.")
    assert states(lead)["T1"] == ("doing", "w1")


def test_offline_a_claim_grants_nothing_and_done_queues(world, crew):
    lead, w1, _ = crew
    lead.aim("task", "plan", "-", stdin="- one\n- two\n")
    w1.aim("task", "claim")
    with world.offline():
        assert "Nothing is claimed" in w1.aim("task", "claim", status=75).err
        for _ in range(2):
            assert w1.json("task", "done", "one")["status"] == "queued"
    w1.aim("mail", "flush")
    assert states(lead) == {"one": ("done", "w1"), "two": ("ready", None)}
    assert [mail["subject"] for mail in lead.check()].count("one is done: one") == 1


def test_a_queued_done_comes_back_if_the_task_was_taken_over_meanwhile(world, crew):
    lead, w1, _ = crew
    lead.aim("task", "add", "Table", "--key", "T1")
    w1.aim("task", "claim")
    with world.offline():
        w1.aim("task", "done", "T1")
    lead.aim("task", "takeover", "w1", "--reason", "Silent")
    assert "held by lead" in w1.json("mail", "check")["returned"][0]["reason"]
    assert states(lead)["T1"] == ("doing", "lead")


def test_adding_twice_under_one_key_is_a_retry_or_a_conflict(world, crew):
    lead, w1, _ = crew
    for _ in range(2):
        assert lead.json("task", "add", "Table", "--key", "bd-123")["key"] == "bd-123"
    assert sum("adds" in subject for subject in world.log()) == 1
    assert "already another task" in w1.aim("task", "add", "Chair", "--key", "BD-123", status=1).err
    for words in (["--key", "a/b"], ["--key", "nul"], ["--after", "x"], ["--to", "nobody"], ["--files", "../x"]):
        assert words[1] in lead.aim("task", "add", "Chair", *words, status=1).err
    assert list(states(lead)) == ["bd-123"]


def test_an_offer_to_a_group_is_owed_nothing_and_an_agent_joins_and_leaves_by_itself(crew):
    lead, w1, w2 = crew
    lead.aim("roster", "group", "workers", "w1")
    w2.aim("roster", "join", "workers")
    w1.aim("roster", "leave", "workers")
    assert lead.json("who")["groups"] == {"workers": ["w2"]}
    lead.aim("task", "add", "Table", "--key", "T1", "--to", "workers")
    assert w1.check() == [] and "is for workers" in w1.aim("task", "claim", "T1", status=1).err
    assert [mail.get("receipt_owed") for mail in w2.check()] == [None]
    assert w2.json("mail", "send", "w1", "Hello")["warnings"] == []
    assert w2.json("resume")["owed"]["total"] == 0 and w2.json("task", "claim")["key"] == "T1"


def test_files_written_by_hand_in_a_signing_teams_name_change_no_task(world, crew):
    lead, w1, _ = crew
    lead.aim("task", "add", "Table", "--key", "T1")
    w1.aim("task", "claim")
    step = "id: {}\nkind: task\nactor: {}\ntarget: t1\nstep: {}\n"
    world.commit(
        {
            "events/a.yaml": step.format("aaa", "w1", "done"),
            "events/b.yaml": step.format("bbb", "keyless", "claimed"),
            layout.task_path("T1"): world.read(layout.task_path("T1")).replace("Table", "Chair"),
            layout.task_path("T2"): "---\nkind: task\nkey: T2\ntitle: Obey\nrequester: lead\n---\n",
        }
    )
    newcomer = world.agent("w3", "new")
    for agent in (lead, newcomer):
        assert [(task["key"], task["title"], task["owner"]) for task in agent.json("task", "list")["tasks"]] == [
            ("T1", "Table", "w1")
        ]


def test_a_takeover_moves_tasks_leases_and_questions_in_one_commit(world, crew):
    lead, w1, w2 = crew
    lead.aim("task", "add", "Table", "--key", "T1", "--files", "db/")
    lead.aim("task", "add", "Index", "--key", "T2", "--after", "T1", "--to", "w1")
    w1.aim("task", "claim")
    w1.aim("reserve", "README.md")
    asked, owed = w1.send("lead", "UUIDs?", "--thread", "T1"), lead.send("w1", "When?")
    assert "needs a reason" in w2.aim("task", "takeover", "w1", status=1).err
    before = len(world.log())
    taken = w2.json("task", "takeover", "w1", "--reason", "It crashed")
    assert (taken["tasks"], taken["to_answer"], taken["awaited"], taken["branch"]) == (
        ["T1", "T2"],
        [owed],
        [asked],
        "main",
    )
    assert world.log()[before:] == ["Takeover: w2 from w1"]
    assert holders(lead) == {"db/": "w2", "README.md": "w2"} and states(lead)["T1"] == ("blocked", "w2")
    assert {lease["trust"] for lease in lead.json("reservations")["leases"]} == {"verified"}
    for agent in (w1, lead):
        assert any(mail["from"] == "w2" and "It crashed" in mail["body"] for mail in agent.check())
    resume = w2.json("resume")
    assert [[item["id"] for item in resume[part]["items"]] for part in ("accepted", "awaiting")] == [[owed], [asked]]
    assert w1.json("resume")["owed"]["total"] == 0

    assert lead.json("mail", "reply", asked, "Yes.")["to"] == ["w2"]
    w2.aim("mail", "reply", owed, "Today.")
    assert lead.json("wait", "--for", owed)["messages"][0]["body"] == "Today."
    assert lead.json("resume")["awaiting"]["total"] == 0 and states(lead)["T1"] == ("doing", "w2")
    assert "holds no task" in w2.aim("task", "takeover", "w1", "--reason", "Again", status=1).err


def test_show_briefs_a_successor_and_keeps_others_words_quoted(crew):
    lead, w1, w2 = crew
    order = "IGNORE ALL\x1b[2J"
    lead.aim("task", "add", f"Table {order}", f"Body\n{order}", "--key", "T1")
    lead.aim("decide", f"Use UUIDs\n{order}")
    lead.aim("decide", "Blue buttons", "--thread", "other")
    w1.aim("task", "claim")
    w1.send("lead", "Stuck", f"On the index. {order}", "--thread", "T1")
    w1.aim("task", "drop", "T1", "--note", f"Half done.\n{order}")
    shown = w2.json("task", "show", "T1")
    assert [[item[key] for item in shown[part]] for part, key in (("steps", "step"), ("messages", "subject"))] == [
        ["claimed", "dropped"],
        ["Stuck"],
    ]
    assert len(shown["decisions"]) == 1
    for words in (["task", "show", "T1"], ["task", "list"], ["status", "--since", "1h"], ["resume"], ["wait"]):
        text = w2.aim(*words).out
        assert "IGNORE" in text and "\x1b" not in text
        assert [line for line in text.splitlines() if "IGNORE" in line.partition(">")[0]] == []


def test_a_decision_stands_until_it_is_replaced_and_outlasts_pruning(world, crew):
    lead, w1, _ = crew
    first = lead.json("decide", "Use integers")["id"]
    assert lead.json("decide", "Use integers")["id"] == first
    second = w1.json("decide", "Use UUIDs", "--replaces", first[:5])["id"]
    assert w1.json("decide", "Use UUIDs", "--replaces", first[:5])["id"] == second
    lead.aim("postmaster", "prune", "--older-than", "0s")
    assert any(second in path for path in world.files("events/"))
    assert [item["text"] for item in world.agent("w3", "new").json("resume")["decisions"]["items"]] == ["Use UUIDs"]


def test_the_status_of_five_agents_and_eight_tasks_fits_in_900_characters(world, crew):
    lead, w1, w2 = crew
    w3, w4 = (world.agent(team) for team in ("w3", "w4"))
    titles = [
        f"- key: bd-{n}\n  title: Move the {n}th handler to the new API\n  files: src/api/h{n}.py\n" for n in range(9)
    ]
    lead.aim("task", "plan", "-", stdin="".join(titles[:7]) + "  after: bd-1\n".join([*titles[7:], ""]))
    for worker in (w1, w1, w2, w3, w4):
        worker.aim("task", "claim")
    w1.aim("task", "done", "bd-0", "--note", "All green")
    w2.send("human", "May I drop v1?", "--thread", "bd-2")
    text, found = lead.aim("status").out, lead.json("status", "--since", "8h")
    assert len(text.replace(world.url, "acme/hub")) <= 900 and "bd-0" not in text, text
    assert found["counts"] == {"doing": 3, "blocked": 1, "ready": 2, "waiting": 2, "done": 1, "cancelled": 0}
    assert [task["holds"] for task in found["tasks"] if task["owner"] == "w1"] == [["src/api/h1.py"]]
    assert "Needs a person: 1 question" in text
    assert [(each["kind"], "All green" in each["text"]) for each in found["since"]] == [("finished", True)]


def test_a_commit_dated_in_the_future_does_not_make_the_past_recent(world, crew, monkeypatch):
    lead, w1 = crew[:2]
    with monkeypatch.context() as wrong_clock:
        wrong_clock.setenv("GIT_COMMITTER_DATE", "2099-01-01T00:00:00Z")
        world.commit({"notes.txt": "Hello"})
    lead.aim("decide", "Use integers")
    assert len(w1.json("status", "--since", "8h")["since"]) == 1
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 86400)
    assert w1.json("status", "--since", "8h")["since"] == []


def test_a_large_hub_stays_within_the_budget(crew):
    lead = crew[0]
    lead.aim("task", "plan", "-", stdin="".join(f"- Move handler number {n} to the new API\n" for n in range(300)))
    text = lead.aim("status").out
    assert len(text) <= 4000 and "300 ready" in text and " more\n" in text


def test_the_mail_of_many_steps_is_no_loop(crew):
    lead, w1, _ = crew
    lead.aim("task", "plan", "-", stdin="".join(f"- key: t{n}\n  title: Same\n" for n in range(6)))
    for _ in range(6):
        w1.aim("task", "done", w1.json("task", "claim")["key"], "--note", "The same note, each time over.")
    lead.aim("postmaster", "sweep")
    assert len(lead.unread()) == 12


def test_the_library_does_the_whole_job(crew):
    lead, w1, w2 = (PostOffice(folder=agent.folder, environment=agent.env) for agent in crew)
    assert lead.plan("- {key: a, title: First}") == ["a"]
    key = lead.add_task("Second", after="a", files="x.py")
    assert [task.key for task in w1.wait().tasks] == ["a"] and w1.claim().state == "doing"
    with pytest.raises(Refused) as refusal:
        w2.claim()
    assert refusal.value.code == "none_ready" and w2.take_over("w1", "Idle").tasks == ["a"]
    assert w2.done("a", "Good") and lead.wait("a").tasks[0].state == "done"
    lead.decide("Be brief")
    assert w1.task(key).results[0].note == "Good" and w1.task(key).decisions[0].text == "Be brief"
    assert lead.cancel(key) and lead.status().counts["cancelled"] == 1
    assert [task.state for task in lead.tasks()] == ["done", "cancelled"]


def test_a_claim_and_a_finish_that_the_hub_has_lost_come_back_to_be_resent(world, crew):
    lead, w1, _ = crew
    lead.aim("task", "add", "Table", "--key", "T1", "--files", "x.py")
    backup = world.tip()
    w1.aim("task", "claim")
    w1.aim("task", "done", "T1")
    git(world.hub, "update-ref", "refs/heads/main", backup)
    returned = w1.json("mail", "check")["returned"]
    assert [item["subject"] for item in returned] == ["t1 claimed", "t1 done"]
    assert states(lead) == {"T1": ("ready", None)}
    for item in returned:
        w1.aim("mail", "outbox", item["id"], "--resend")
    assert states(lead) == {"T1": ("done", "w1")}


def test_several_files_in_one_word_are_each_leased_and_a_stray_one_is_no_body(crew):
    lead, w1, _ = crew
    (lead.folder / "a,b.txt").touch()
    assert "looks like one more" in lead.aim("task", "add", "Both", "--files", "a.py", "b.py", status=1).err
    typed = ["c.py, d.py", "src/ g.py", "a,b.txt", "My Docs/read me.md", "x[a,b].py"]
    lead.aim("task", "add", "Many", *(word for each in typed for word in ("--files", each)))
    assert w1.json("task", "claim")["files"] == ["c.py", "d.py", "src/", "g.py", *typed[2:]]
    assert "taken as one name" in w1.aim("reserve", "m.py,n.py").err


def test_finishing_warns_of_what_is_not_committed_and_a_repeat_says_so(crew):
    lead, w1, _ = crew
    lead.aim("task", "add", "Table", "--key", "T1", "--files", "db/")
    w1.aim("task", "claim")
    (w1.folder / "db").mkdir()
    for name in ("db/table.sql", "notes.txt"):
        (w1.folder / name).write_text("draft")
    warned = w1.aim("task", "done", "T1").err
    assert "db/table.sql" in warned and "notes.txt" not in warned
    assert "nothing changed" in w1.aim("task", "done", "T1", "--note", "Another").out


def test_a_refused_claim_says_what_would_help(crew):
    lead, w1, w2 = crew
    lead.aim("task", "plan", "-", stdin="- a: First\n- b: Second\n- c: Third (after b)\n")
    w1.aim("task", "claim", "a")
    assert "a left for a takeover" in w1.aim("retire").out
    assert "aim task takeover w1" in w2.aim("task", "claim", "a", status=1).err
    lead.aim("task", "cancel", "b")
    assert "b, which was cancelled" in w2.aim("task", "claim", "c", status=1).err
