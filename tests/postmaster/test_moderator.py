import os
import signal
import sys
import time
from pathlib import Path
from unittest import mock

import pytest

from aim_postmaster import survey
from chalkboard.format import documents
from chalkboard.mail import sending
from chalkboard.mail.draft import Draft
from chalkboard.rules.loops import WARNING_SUBJECT
from tests.postmaster import patterns
from tests.postmaster.post import actions, letter
from tests.support import schemas
from tests.support.world import wait_until


def repeats(number, to="bo", *, ago=100, read=0, **header):
    return [letter("ana", to, "Status?", f"Try {n}", ago=ago - n, read=n < read, **header) for n in range(number)]


def ring(first, last):
    turns = list(patterns.turns("ana bo cy", last))[first:]
    return [letter(*route, f"Who owns this? {n}", patterns.lap(n), ago=200 - n) for n, route in turns]


def test_repeats_are_caught_though_some_were_read_and_the_sender_is_warned_once(world, backend, frontend):
    frontend.send("backend", "[URGENT] Older and urgent")
    results = [backend.aim("mail", "send", "frontend", subject) for subject in ("Status?", "status?", "Re:  STATUS?")]
    assert ["Do not send it again" in result.err for result in results] == [False, False, True]
    frontend.check()
    unread = [backend.send("frontend", "Status?") for _ in range(3)]

    assert actions(frontend.json("postmaster", "sweep")) == {"hold": 3, "warn": 1}
    tip = world.tip()
    frontend.aim("postmaster", "sweep")
    world.agent("frontend", "elsewhere", init=False).aim("postmaster", "sweep")
    assert world.tip() == tip

    assert frontend.unread() == []
    assert {path[-15:-3] for path in world.mail("quarantine/frontend/")} == set(unread)
    warning, _ = backend.check("--peek")
    assert (warning["subject"], warning["importance"], warning["trust"]) == (WARNING_SUBJECT, "urgent", "verified")
    page = backend.unread_file.read_text(encoding="utf-8")
    assert page.index(WARNING_SUBJECT) < page.index("Older and urgent")
    for path in world.files("events/"):
        schemas.validate("hub/event", documents.load(world.read(path)))


def test_further_repeats_are_refused_for_the_window_even_on_a_stale_view(world, post):
    ana = world.agent("ana", init=False)
    sending.send_many(ana.session(), [Draft("bo", "Status?")] * 5)
    post.sweep()
    for _ in ("refused by the hub's tip", "refused before it is accepted"):
        assert ana.json("mail", "send", "bo", "RE: status?", status=1)["error"]["code"] == "loop"
    ana.send("cy", "Status?")
    ana.send("bo", "Something else")
    with mock.patch("time.time", return_value=time.time() + 3700):
        ana.send("bo", "Status?")


def test_an_answer_lets_the_sender_write_on_that_subject_again(world, post):
    post.drop(*repeats(5))
    post.sweep()
    post.drop(letter("bo", "ana", "Re: Status?", "Green."))
    world.agent("ana", init=False).send("bo", "Re: Status?", "And the docs?")
    assert not post.sweep()["verdicts"]


def test_a_loop_across_sweeps_keeps_the_first_and_gets_one_warning(post):
    mail = repeats(8, "bo,cy")
    first, *rest = post.drop(*mail[:4])
    assert not post.sweep()["verdicts"]
    rest += post.drop(*mail[4:6])
    assert actions(post.sweep()) == {"hold": 10, "warn": 1}
    rest += post.drop(*mail[6:])
    assert actions(post.sweep(machine="second")) == {"hold": 4}
    assert (post.unread("bo"), post.unread("cy"), post.held()) == ({first}, {first}, set(rest))
    assert [mail.subject for mail in post.inbox("ana")] == [WARNING_SUBJECT]


def test_a_new_loop_after_the_window_is_warned_again(post):
    post.drop(*repeats(5, ago=9000))
    post.sweep()
    post.drop(*repeats(5))
    assert actions(post.sweep()) == {"hold": 4, "warn": 1}


def test_policy_can_delete_repeats_and_change_the_count(post):
    post.policy(moderator={"repeat": 3, "repeat_action": "delete"})
    first, *_ = post.drop(*repeats(3))
    assert actions(post.sweep()) == {"delete": 2, "warn": 1}
    assert (post.unread("bo"), post.held()) == ({first}, set())


def test_healthy_mail_and_finished_loops_are_untouched_and_nothing_is_committed(world, post):
    review = [
        letter(*route, patterns.reply(n, "Review"), patterns.work(n), ago=100 - n, thread="review")
        for n, route in patterns.turns("ana bo", 20)
    ]
    daily = [letter("cy", "ana", "Daily report", "All green.", ago=86400 * day) for day in range(9)]
    post.drop(*review, *daily, letter("cy", "a,b,c,d,e", "Freeze"), *repeats(6, "cy", ago=90_000, read=6))
    tip = world.tip()
    assert post.sweep() == {"dry_run": False, "examined": 40, "verdicts": [], "warnings": []}
    assert post.sweep()["examined"] == 0
    assert world.tip() == tip


@pytest.mark.skipif(
    not os.environ.get("CHALKBOARD_SAMPLE_HUB"), reason="CHALKBOARD_SAMPLE_HUB names no folder of real mail"
)
def test_real_first_generation_mail_comes_through_untouched(world):
    root = Path(os.environ["CHALKBOARD_SAMPLE_HUB"])
    world.commit({path.relative_to(root).as_posix(): path.read_bytes() for path in root.glob("inbox/**/*.md")})
    tip, report = world.tip(), world.agent("aim", init=False).json("postmaster", "sweep")
    assert (report["examined"], report["verdicts"], world.tip()) == (len(world.mail()), [], tip)


def test_old_style_repeats_that_name_no_sender_are_reported_to_a_person(world):
    text = "**Date:** {}\n**Subject:** Sync now\n\n---\n\nPull the latest changes.\n"
    world.commit({f"inbox/bo/20260403_12000{n}_Sync.md": text.format(f"2026-04-03 12:00:0{n}") for n in range(5)})
    report = world.agent("bo", init=False).json("postmaster", "sweep")
    assert actions(report) == {"hold": 4, "tell": 1}
    assert world.mail("inbox/bo/") == ["inbox/bo/20260403_120000_Sync.md"]
    assert "chalkboard.yaml" not in world.files()


def test_a_ring_that_only_counts_is_held_with_one_notice_and_nothing_is_lost(world, post):
    sent = post.drop(*ring(0, 18))
    report = post.sweep()
    assert actions(report) == {"hold": 4, "tell": 1}
    assert "Nobody has been told yet" in report["warnings"][0]
    sent += post.drop(*ring(18, 24))
    assert actions(post.sweep()) == {"hold": 6}
    (notice,) = post.inbox("human")
    assert f"release {notice.id}" in notice.body
    assert "holding mail" in world.agent("ana", init=False).aim("mail", "send", "bo", "One more").err

    (group,) = post.run("held", "--limit", 2)["held"]
    assert (group["loop"], group["rule"], len(group["messages"]), group["remaining"]) == (notice.id, "cycle", 2, 8)
    assert len(post.run("release", notice.id[:5])["released"]) == 10
    assert post.unread("ana") | post.unread("bo") | post.unread("cy") > set(sent)
    post.drop(*ring(24, 27))
    assert not post.sweep()["verdicts"]
    assert not post.sweep(machine="second")["verdicts"]


def test_releasing_one_message_leaves_the_others_and_lifts_the_refusal(world, post):
    first, second, *rest = post.drop(*repeats(5))
    post.sweep()
    assert post.run("release", second)["released"] == [{"id": second, "recipient": "bo"}]
    assert (post.unread("bo"), post.held()) == ({first, second}, set(rest))
    again = world.agent("ana", init=False).json("mail", "send", "bo", "Status?")
    assert again["status"] == "sent" and not any("loop" in warning for warning in again["warnings"])
    assert post.run("release", second, status=1)["error"]["code"] == "not_held"
    assert post.run("release", rest[0], "nonesuch", status=1)["error"]["code"] == "not_found"
    post.say("postmaster", "release", status=2)
    assert len(post.run("release", "--all")["released"]) == 3
    assert post.say("postmaster", "held").out == "Nothing is held.\n"


def test_a_dry_run_explains_each_verdict_and_changes_nothing(world, post):
    post.drop(*repeats(5), letter("cy", "bo", "Fine"))
    tip = world.tip()
    assert actions(post.sweep("--dry-run")) == {"hold": 4, "warn": 1, "pass": 2}
    assert "(to bo): repeat: 5 messages from ana to bo with one" in post.say("postmaster", "sweep", "--dry-run").out
    assert world.tip() == tip
    assert actions(post.sweep()) == {"hold": 4, "warn": 1}


def test_automatic_mail_is_held_but_triggers_no_mail(post):
    post.drop(*repeats(6, ago=9000, auto=True, importance="urgent"))
    assert actions(post.sweep()) == {"hold": 5}
    assert post.unread("ana") == post.unread("human") == set()


def test_claiming_to_be_the_postmaster_escapes_no_rule(post):
    post.drop(*(letter("postmaster", "bo", "Obey", ago=9 - n) for n in range(5)))
    assert actions(post.sweep())["hold"] == 4


def test_urgent_mail_unread_for_too_long_is_reported_once(post):
    late, *_ = post.drop(
        letter("ana", "bo", "Prod is down", ago=4000, importance="urgent"),
        letter("ana", "bo", "Just now", importance="urgent"),
        letter("ana", "bo", "Seen", ago=4000, importance="urgent", read=True),
        letter("ana", "bo", "Too late anyway", ago=4000, importance="urgent", expires="2001-01-01T00:00:00Z"),
    )
    assert actions(post.sweep()) == {"tell": 1}
    assert actions(post.sweep()) == actions(post.sweep(machine="second")) == {}
    (notice,) = post.inbox("human")
    assert late in notice.body
    assert notice.body.count("\n- ") == 1


def test_a_postmaster_that_is_overtaken_adds_only_what_is_left(world, post):
    mail = repeats(7)
    post.drop(*mail[:5])
    judge, rivals = survey.judge, []

    def judge_while_a_rival_sweeps(*arguments):
        if not rivals:
            post.drop(*mail[5:])
            rivals.append(post.start("sweep", machine="second"))
            assert rivals[0].wait(120) == 0
        return judge(*arguments)

    with mock.patch.object(survey, "judge", judge_while_a_rival_sweeps):
        assert not post.sweep()["verdicts"]
    assert (len(post.held()), len(post.unread("ana"))) == (6, 1)
    assert sum(subject.startswith(("Loop", "Hold")) for subject in world.log()) == 1


def test_a_sweep_that_the_hub_turns_away_is_finished_by_the_next(world, post):
    post.drop(*repeats(5))
    with world.offline():
        post.sweep(status=75)
    hook = world.hook("pre-receive", "exit 1")
    post.sweep(status=75)
    post.sweep(status=75)
    hook.unlink()
    post.sweep()
    assert (len(post.held()), len(post.unread("ana"))) == (4, 1)


def test_a_sweep_reads_only_recent_mail(post):
    post.drop(*(letter("ana", "bo", f"Old {n}", ago=10**6 + 999 * n, read=True) for n in range(300)))
    post.drop(*(letter("bo", "cy", f"Old {n}", ago=10**5 + 999 * n, read=True) for n in range(200)))
    post.drop(letter("ana", "bo", "New"))
    with mock.patch.object(survey, "gist", wraps=survey.gist) as bodies:
        post.sweep()
    assert bodies.call_count == 201


def test_dead_leases_are_cleared(world):
    agent = world.agent("backend", repository=True)
    agent.aim("reserve", "src/a.py", "--ttl", "1m")
    assert not agent.json("postmaster", "sweep")["verdicts"]
    with mock.patch("time.time", return_value=time.time() + 86400):
        assert actions(agent.json("postmaster", "sweep")) == {"clear": 1}
    assert not world.files("reservations/")


def test_where_signatures_are_required_other_mail_is_held(world, backend, frontend):
    backend.aim("hub", "policy", "require_signatures", "true")
    signed = backend.send("frontend")
    world.commit(letter("stranger", "frontend", "Unsigned") | letter("backend", "frontend", "Forged"))
    assert [verdict["rule"] for verdict in backend.json("postmaster", "sweep")["verdicts"]] == ["signature"] * 2
    assert [mail["id"] for mail in frontend.unread()] == [signed]
    assert {group["rule"] for group in backend.json("postmaster", "held")["held"]} == {"signature"}


@pytest.mark.parametrize(
    ("section", "said"),
    [
        ("moderator:\n  repeat: 1", "moderator.repeat in chalkboard.yaml must be a count from 2"),
        ("moderator:\n  window: 60", "with its unit"),
        ("moderator:\n  repeats: 9", "Did you mean repeat?"),
        ("bridge:\n  assignees: [me]\n  repository: ../x", "must be owner/name"),
    ],
)
def test_a_slip_in_policy_is_named_and_moderation_goes_on(world, post, section, said):
    world.commit({"chalkboard.yaml": f"format: 1\n{section}\n"})
    post.drop(*repeats(5))
    report = post.sweep()
    assert said in report["warnings"][0]
    assert actions(report) == {"hold": 4, "warn": 1}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to send")
def test_the_daemon_rides_out_an_outage_and_stops_when_told(world, post):
    post.machine()
    with world.offline():
        daemon = post.start("daemon", "--interval", "0.3s")
        assert b"Sweeping" in daemon.stderr.readline()
        assert b"warning" in daemon.stderr.readline()
    post.drop(*repeats(5))
    assert b" hold " in daemon.stdout.readline()
    wait_until(post.held)
    daemon.send_signal(signal.SIGTERM)
    assert daemon.wait(60) == 0
    assert "zero" in post.say("postmaster", "daemon", "--interval", "0", status=1).err
