import os
import time
from unittest import mock

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import chalkboard
from chalkboard import Draft, PostOffice, Refused, TryLater
from chalkboard.format import documents, message
from tests.support import schemas
from tests.support.world import git


def test_a_plain_clone_shows_the_mail_and_a_readable_log(world, backend, frontend):
    message_id = frontend.send("backend", "Schema review", "Today, please.", "--idempotency-key", "k")
    (path,) = world.clone().glob("inbox/backend/*.md")
    assert path.name.endswith(f"_schema-review_{message_id}.md")
    _, header, body = path.read_text().split("---\n")
    schemas.validate("hub/message", yaml.safe_load(header))
    assert body == "\nToday, please."
    for name, hub_path in (
        ("policy", "chalkboard.yaml"),
        ("card", "teams/backend.yaml"),
        ("key", world.files("keys/")[0]),
    ):
        schemas.validate(f"hub/{name}", yaml.safe_load(world.read(hub_path)))
    backend.check()
    assert world.mail() == [f"inbox/backend/archive/{path.name[:4]}/{path.name[4:6]}/{path.name[6:8]}/{path.name}"]
    assert git(world.hub, "log", "-2", "--format=%an|%s").splitlines() == [
        "backend|Read: backend: Schema review",
        "frontend|Mail: frontend -> backend: Schema review",
    ]


@pytest.mark.parametrize(
    ("to", "said"),
    [
        ("bakend", "Did you mean backend?"),
        ("backend,bakend", "bakend"),
        ("../docs", "not an address"),
        ("con", "Windows"),
    ],
)
def test_a_bad_recipient_refuses_the_whole_send(world, backend, frontend, to, said):
    tip = world.tip()
    assert said in frontend.aim("mail", "send", to, "Hi", status=1).err
    assert (world.tip(), frontend.json("mail", "outbox")["items"]) == (tip, [])


def test_a_team_that_has_just_joined_is_accepted_and_create_opens_an_inbox(world, frontend):
    world.agent("backend", "other")
    frontend.send("Backend, docs", "Hi", "--create")
    frontend.send("docs,human")
    assert [path.split("/")[1] for path in world.mail()] == ["backend", "docs", "docs", "human"]


def test_sends_in_one_second_never_overwrite(world, backend, frontend):
    with mock.patch("chalkboard.base.clock.stamp", return_value="2026-05-01T10:00:00Z"):
        for subject in ("Same", "Same", "你好", "再见"):
            frontend.send("backend", subject)
    assert [mail["subject"] for mail in backend.check()] == ["Same", "Same", "你好", "再见"]


@pytest.mark.parametrize("command", ["check", "list", "flush"])
def test_mail_sent_offline_is_delivered_once_by_any_later_command(world, backend, frontend, command):
    with world.offline():
        queued = frontend.aim("mail", "send", "backend", "Later").out
    assert queued.startswith("queued")
    assert "Do not send it again" in queued
    frontend.aim("mail", command)
    frontend.aim("mail", command)
    assert len(world.mail()) == 1


def test_a_mistyped_recipient_offline_warns_and_comes_back(world, backend, frontend):
    with world.offline():
        assert "Did you mean backend?" in frontend.aim("mail", "send", "bakend", "Hi").err
    (returned,) = frontend.json("mail", "check")["returned"]
    assert "Did you mean backend?" in returned["reason"]
    assert world.mail() == []


def test_a_machine_that_has_never_reached_the_hub_can_queue(world, backend):
    newcomer = world.agent("newcomer", "new", init=False)
    with world.offline():
        assert newcomer.json("mail", "send", "backend", "Hi")["status"] == "queued"
    newcomer.aim("mail", "flush")
    assert [mail["from"] for mail in backend.check()] == ["newcomer"]
    backend.send("newcomer")


def test_queued_mail_can_be_dropped(world, backend, frontend):
    with world.offline():
        queued = frontend.json("mail", "send", "backend", "Oops")
    frontend.json("mail", "outbox", queued["id"], "--drop")
    assert backend.check() == []


def test_awkward_subjects_and_bodies_read_back_exactly(backend, frontend):
    subjects = ["a --- b", "[URGENT] x: y", "no", "fix #12", "12:30", "[/bold]", "🎉 done", " padded ", "'q' \"q\" \\"]
    bodies = [
        "`date` $HOME",
        "    indented\n",
        "---\nid: x\n---\n",
        "x" * 500_000,
        "a\r\nb\r\n",
        "\n\n",
        "",
        "\ré",
        "-",
    ]
    for subject, body in zip(subjects, bodies, strict=True):
        message_id = frontend.send("backend", subject, "--body-file", "-", stdin=body)
        mail = backend.json("mail", "read", message_id)
        assert (mail["subject"], mail["body"]) == (subject, body)


texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"))


@given(subject=texts.filter(lambda text: text.strip() and text.splitlines() == [text]), body=texts)
def test_any_subject_and_body_survive_our_reader_and_a_yaml_library(subject, body):
    header = {"id": "abc", "subject": subject}
    read = message.parse("a.md", message.serialize(header, body).encode(), "")
    assert (read.subject, read.body) == (subject, body)
    assert yaml.safe_load(documents.dump(header)) == header


@given(
    st.dictionaries(
        st.sampled_from("abc"),
        st.recursive(texts, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=4),
    )
)
def test_documents_read_back_the_same_with_and_without_the_yaml_library(fields):
    text = documents.dump(fields)
    assert documents.load(text) == (documents.load_yaml(text) or {}) == fields


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_body_file_is_read_as_it_was_saved(backend, frontend, encoding):
    (frontend.folder / "body.md").write_bytes("résumé\r\n".encode(encoding))
    frontend.send("backend", "Hi", "--body-file", "body.md")
    assert backend.check()[0]["body"] == "résumé\r\n"


def test_a_body_that_starts_like_an_option_is_a_body(backend, frontend):
    frontend.send("backend", "--force is broken", "- one\n- then the rest", "--idempotency-key=a b")
    assert [(mail["subject"], mail["body"]) for mail in backend.check()] == [
        ("--force is broken", "- one\n- then the rest")
    ]
    frontend.aim("mail", "send", "backend", "Hi", "--no-such-option", status=2)
    assert "`aim mail send`" in frontend.aim("send", "backend", "Hi", status=2).err
    assert "`aim mail check`" in frontend.aim("mail", "inbox", status=2).err


def test_literal_escapes_go_as_typed_with_a_hint_unless_asked_for(backend, frontend):
    assert "add -e" in frontend.aim("mail", "send", "backend", "One", r"a\n\nb").err
    assert "add -e" not in frontend.aim("mail", "send", "backend", "Two", r"a\n\né\\n", "-e").err
    assert [mail["body"] for mail in backend.check()] == [r"a\n\nb", "a\n\né\\n"]


def test_input_past_a_limit_is_refused_by_name(world, backend, frontend):
    for arguments, stdin, said in [
        (["backend", "x" * 501], "", "500 characters"),
        (["backend", "two\nlines"], "", "one line"),
        (["backend", " "], "", "empty"),
        (["backend", "Hi", "--body-file", "-"], "x" * (2**20 + 1), "1 MiB"),
        (["backend", "Hi", "--body-file", "-"], b"caf\xe9 au lait", "UTF-8"),
        (["backend", "Hi", "--body-file", "missing.md"], "", "missing.md"),
        ([",".join(f"t{n}" for n in range(1001)), "Hi"], "", "1,000"),
    ]:
        assert said in frontend.json("mail", "send", *arguments, stdin=stdin, status=1)["error"]["cause"]
    assert world.mail() == []


def test_an_idempotency_key_returns_the_first_message_on_any_machine(world, backend, frontend):
    laptop = world.agent("frontend", "laptop", init=False)
    laptop.aim("mail", "flush")
    keyed = ("mail", "send", "backend", "Deploy", "Now", "--idempotency-key", "job-7")
    first = frontend.json(*keyed)
    backend.check()
    for agent in (frontend, laptop):
        again = agent.json(*keyed)
        assert (again["id"], again["status"], again["repeat"]) == (first["id"], "sent", True)
    other = laptop.json("mail", "send", "backend", "Deploy", "Later", "--idempotency-key", "job-7", status=1)
    assert other["error"]["code"] == "key_conflict"
    assert len(world.mail()) == 1
    assert backend.send("frontend", "Deploy", "Now", "--idempotency-key", "job-7") != first["id"]


def test_an_idempotency_key_holds_offline(world, backend, frontend):
    laptop = world.agent("frontend", "laptop", init=False)
    keyed = ("mail", "send", "backend", "Deploy", "--idempotency-key", "job-7")
    with world.offline():
        assert len({agent.json(*keyed)["id"] for agent in (frontend, frontend, laptop)}) == 1
        frontend.aim(*keyed, "other body", status=1)
    for agent in (frontend, laptop):
        assert agent.json("mail", "flush")["returned"] == 0
    assert len(world.mail()) == 1


def test_time_zones_and_a_slow_clock_lose_and_reorder_nothing(world, backend):
    east, west, slow = (world.agent(name, name) for name in ("east", "west", "slow"))
    east.run("mail", "send", "backend", "first", env={"TZ": "EAST-14"})
    assert [mail["subject"] for mail in backend.check("--peek")] == ["first"]
    west.run("mail", "send", "backend", "second", env={"TZ": "WEST+8"})
    real_time = time.time
    with mock.patch("time.time", lambda: real_time() - 86400):
        slow.send("backend", "third")
    mail = backend.check()
    assert [item["subject"] for item in mail] == ["first", "second", "third"]
    assert mail[2]["date"] < mail[0]["date"] <= mail[1]["date"]
    assert backend.check() == []


def test_a_subject_cannot_command_the_host_through_the_commit_message(world, backend, frontend):
    frontend.send("backend", "fixes #12 @octocat [skip ci] \x1b[2J")
    assert not any(active in world.log()[-1] for active in ("#12", "@octocat", "[skip ci]", "\x1b"))


def test_the_python_api_sends_and_marks_read_only_what_was_handled(world, backend, frontend):
    assert all(getattr(chalkboard, name) for name in chalkboard.__all__)
    with PostOffice(folder=frontend.folder) as sender, PostOffice(folder=backend.folder) as reader:
        assert [sent.status for sent in sender.send_many([Draft("backend", "a"), Draft(["backend"], "b")])] == [
            "sent"
        ] * 2
        with pytest.raises(Refused):
            sender.send_many([Draft("backend", "c"), Draft("nobody", "d")])
        with pytest.raises(ZeroDivisionError):
            reader.check(lambda mail: 1 / 0)
        with world.offline():
            assert sender.send(Draft("backend", "e")).status == "queued"
            with pytest.raises(TryLater):
                sender.flush()
            with pytest.raises(TryLater):
                reader.check(print)
        seen = []
        assert reader.check(seen.extend) == 0
    assert [mail.subject for mail in seen] == ["a", "b", "e"]


@pytest.mark.parametrize(
    "words",
    [
        ["backend", "Hi"],
        ["--no-ack", "backend,human", "Hi", r"a\n\nb", "--thread", "BD-1", "--json"],
        ["backend", "--body-file", "-", "Hi", "--idempotency-key", "k", "--as", "backend"],
        ["nobody", "Hi", "--json"],
    ],
)
def test_a_send_is_the_same_with_and_without_click(backend, frontend, words):
    with mock.patch("aim_cli.express.run", return_value=None), mock.patch("chalkboard.mail.sending.send") as slow:
        slow.return_value = chalkboard.Sent("id", "sent", ["backend"])
        expected = frontend.aim("mail", "send", *words, stdin="Piped")
    with mock.patch("aim_cli.boundary._run_with_click"), mock.patch("chalkboard.mail.sending.send") as quick:
        quick.return_value = slow.return_value
        assert frontend.aim("mail", "send", *words, stdin="Piped") == expected
    assert quick.call_args.args[1] == slow.call_args.args[1]
    assert quick.call_args.args[0].workspace == slow.call_args.args[0].workspace


@pytest.mark.parametrize(
    "words",
    [
        *("mail check", "mail check --json --as backend", "mail check --peek", "mail list --json", "mail list --all"),
        *("reserve a b", "reserve --ttl 2h a --shared --reason why b", "mail search a b", "mail search --from x a"),
        *("task claim", "task claim api", "task done api --note ok", "status --since 2h", "who --all", "resume"),
        *(r"mail send a b c\nd -e --quiet", "mail send a b --no-ack --ack --escapes", "mail send a b --expires 2h"),
    ],
)
def test_an_everyday_command_is_the_same_action_with_and_without_click(frontend, words):
    with mock.patch("aim_cli.context.perform", return_value=0) as perform:
        with mock.patch("aim_cli.express.run", return_value=None):
            frontend.aim(*words.split())
        with mock.patch("aim_cli.boundary._run_with_click", side_effect=AssertionError):
            frontend.aim(*words.split())
    slow, quick = (call.args[0] for call in perform.call_args_list)
    assert (quick.command, quick.as_json()) == (slow.command, slow.as_json())


@pytest.mark.parametrize(
    "words",
    [
        *("mail send a", "mail send a b c d", "mail send a b c --body-file f", "mail send a b --thread", "reserve"),
        *("mail send a b --wait", "mail send a b --cc c", "reserve --wait a", "reserve a -- true", "task done"),
        *("task claim a b", "mail check now", "mail check --whole", "mail check --limit 0", "mail list --no-all"),
    ],
)
def test_mistakes_and_rarer_forms_are_left_to_click(frontend, words):
    with mock.patch("aim_cli.boundary._run_with_click", return_value=9):
        frontend.aim(*words.split(), status=9)


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot tell whether text waits on stdin")
def test_a_body_left_on_stdin_is_pointed_out(backend, frontend, tmp_path):
    (tmp_path / "body").write_text("Forgotten")
    with open(tmp_path / "body") as body:
        _, said = frontend.start("mail", "send", "backend", "Hi", stdin=body).communicate(timeout=120)
    assert b"--body-file -" in said and backend.check()[0]["body"] == ""
