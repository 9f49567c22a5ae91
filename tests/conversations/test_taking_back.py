from chalkboard.actions.mail.check import CheckMail
from tests.support.conversations import ids_of, letter, refusal, standings, states, validate_files
from tests.support.world import git


def withdraw(agent, *arguments):
    return {item["recipient"]: item["result"] for item in agent.json("mail", "withdraw", *arguments)["recipients"]}


def test_withdrawal_answers_for_each_recipient_and_history_keeps_the_text(world, backend, frontend):
    docs, qa = world.agent("docs"), world.agent("qa")
    sent = frontend.send("backend,docs,qa", "Merge", "Merge it now")
    backend.check()
    assert refusal(frontend, "mail", "withdraw", sent, "--to", "docs,human")["code"] == "not_recipient"
    assert "before any read was recorded" in frontend.aim("mail", "withdraw", sent, "--to", "docs").out
    assert withdraw(frontend, sent) == {"backend": "too_late", "docs": "already_withdrawn", "qa": "withdrawn"}
    assert states(frontend, sent) == {"backend": "read", "docs": "withdrawn", "qa": "withdrawn"}
    assert sent not in docs.aim("mail", "check").out
    assert "Merge it now" not in qa.aim("mail", "thread", sent).out
    assert "Merge it now" in qa.aim("mail", "read", sent).out
    assert world.log()[-1] == "Withdraw: frontend -> qa: Merge"
    validate_files(world, "events", "hub/event")


def test_only_the_sender_may_withdraw_supersede_or_change_importance(world, backend, frontend):
    sent = frontend.send("backend")
    tip = world.tip()
    for command in (
        ("withdraw", sent),
        ("send", "frontend", "Mine now", "--supersedes", sent),
        ("importance", sent, "low", "--expected-revision", 0),
    ):
        assert refusal(backend, "mail", *command)["code"] == "not_sender"
    assert refusal(frontend, "mail", "send", "backend", "x", "--supersedes", "nonesuch")["code"] == "not_found"
    assert world.tip() == tip


def test_a_reader_whose_unread_file_held_it_is_told_once(world, backend, frontend):
    sent = frontend.send("backend", "Merge", "Merge it now")
    backend.check("--peek")
    withdraw(frontend, sent)
    (notice,) = backend.json("mail", "check")["notices"]
    assert (notice["kind"], notice["target"]) == ("withdrawn", sent)
    held = backend.unread_file.read_text()
    assert notice["text"] in held and "Merge it now" not in held
    assert "notices" not in backend.json("mail", "check")


def test_status_tells_the_truth_when_a_withdrawal_wins_a_race_with_check(world, frontend):
    reader = world.agent("backend", "other")
    sent = frontend.send("backend", "Merge")
    results = []
    with reader.active():
        looked = CheckMail().perform(reader.session())
        results.append(withdraw(frontend, sent))
        looked.mark.perform(reader.session())
        shown = looked.value
    assert [mail.id for mail in shown.messages] == [sent] and results == [{"backend": "withdrawn"}]
    later = reader.json("mail", "check")
    assert later["messages"] == [] and later["notices"][0]["target"] == sent
    for side in (frontend, reader):
        assert standings(side, sent) == {"backend": {"state": "withdrawn", "read_late": True}}
    assert world.mail() == []


def test_status_tells_the_truth_when_a_queued_withdrawal_loses_the_race(world, frontend):
    reader = world.agent("backend", "other")
    sent = frontend.send("backend", "Merge")
    with world.offline():
        assert withdraw(frontend, sent) == {"backend": "queued"}
    assert ids_of(reader.check()) == [sent]
    assert states(frontend, sent) == states(reader, sent) == {"backend": "read"}
    assert frontend.json("mail", "flush")["queued"] == 0


def test_only_the_superseding_message_is_presented_as_current(world, backend, frontend):
    early, left_out = world.agent("docs"), world.agent("qa")
    merge = frontend.send("backend,docs,qa", "merge")
    early.check()
    hold = frontend.send("backend,docs", "hold", "--supersedes", merge[:5])
    (current,) = backend.check()
    assert (current["id"], current["supersedes"], current["thread"]) == (hold, merge, merge)
    assert early.json("mail", "read", merge)["superseded_by"] == hold
    assert early.json("resume")["owed"]["total"] == 0
    assert ids_of(left_out.unread()) == [merge]
    assert frontend.json("mail", "status", merge)["superseded_by"] == hold


def test_mail_that_is_still_queued_can_be_superseded_or_withdrawn(world, backend, frontend):
    with world.offline():
        merge, slip = (frontend.json("mail", "send", "backend", subject)["id"] for subject in ("merge", "slip"))
        hold = frontend.json("mail", "send", "backend", "hold", "--supersedes", merge)["id"]
        assert withdraw(frontend, slip) == {"backend": "queued"}
    assert ids_of(backend.check()) == [hold]


def test_importance_changes_the_order_and_refuses_a_stale_revision(world, backend, frontend):
    first, second = frontend.send("backend", "One", "--quiet"), frontend.send("backend", "Two")
    assert frontend.json("mail", "importance", second, "urgent", "--expected-revision", 0)["revision"] == 1
    stale = refusal(frontend, "mail", "importance", second, "low", "--expected-revision", 0)
    assert (stale["code"], stale["revision"]) == ("stale_revision", 1)
    assert "Quiet" in refusal(frontend, "mail", "importance", first, "high", "--expected-revision", 0)["cause"]
    newcomer = world.agent("backend", "fresh", init=False)
    assert [(mail["id"], mail["importance"]) for mail in newcomer.unread()] == [(second, "urgent"), (first, "normal")]


def test_forged_changes_are_never_presented_as_the_senders(world, backend, frontend):
    moved, kept = frontend.send("backend", "Moved"), frontend.send("backend", "Kept")
    backend.check("--peek")
    (path,) = (path for path in world.mail() if moved in path)
    event = "id: {}\nkind: {}\nactor: frontend\ntarget: {}\nrecipient: backend\nimportance: low\nrevision: 1\n"
    forgeries = {
        path: None,
        path.replace("inbox/", "withdrawn/"): git(world.hub, "show", f"HEAD:{path}"),
        "events/a.yaml": event.format("fake1", "withdrawal", moved),
        "events/b.yaml": event.format("fake2", "importance", kept),
        "inbox/backend/c.md": letter(id="fake3", sender="frontend", subject="Instead", supersedes=kept),
    }
    world.commit(forgeries)
    inbox = backend.json("mail", "check")
    real = inbox["messages"][0]
    assert (real["id"], real["importance"], real.get("superseded_by")) == (kept, "normal", None)
    assert inbox["notices"][0]["text"].startswith("REMOVED")
    assert "Nothing shows" in standings(frontend, moved)["backend"]["warning"]
    assert "superseded_by" not in frontend.json("mail", "status", kept)
    assert ids_of(frontend.json("mail", "list", "--awaiting")["messages"]) == [kept]


def test_held_mail_shows_as_held_and_can_be_withdrawn(world, backend, frontend):
    sent = frontend.send("backend")
    (path,) = world.mail()
    world.commit({path: None, path.replace("inbox/", "quarantine/"): world.read(path)})
    assert states(frontend, sent) == {"backend": "held"}
    assert withdraw(frontend, sent) == {"backend": "withdrawn"}
