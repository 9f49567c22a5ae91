"""Mail from first-generation scripts, and mail typed by hand."""

import os
import re
from pathlib import Path

import pytest

from chalkboard.format import message
from tests.support.world import git

FOOTER = "\n---\n> **MANDATE: READ RECEIPT REQUIRED**\n> Send a receipt to the sender.\n"
PYTHON_FOOTER = (
    "\n---\n> **Read receipt**\n> You must run this at once:\n"
    '> `aim mail send docs "Receipt: Fix: the parser" "CONFIRMED."`\n'
)
OLD = "**From:** DOCS\n**Date:** 2026-04-02 03:15:55\n**Subject:** Fix: the parser\n\n---\n\nBody é.\n"
CLEAN = "---\nfrom: docs\nsubject: 'Fix: the parser'\ndate: 2026-04-02T03:15:55Z\n---\n\nBody é.\n"
COMMITTED = "2026-09-09T09:09:09Z"


def parse(content, name="note.md"):
    return message.parse(name, content.encode() if isinstance(content, str) else content, COMMITTED)


@pytest.mark.parametrize(
    "content",
    [
        OLD,
        OLD + FOOTER,
        OLD + PYTHON_FOOTER,
        OLD + PYTHON_FOOTER.replace("\n---\n", "\n"),
        OLD + PYTHON_FOOTER.replace("> ", "").replace("\nYou", "\n\nYou"),
        CLEAN + PYTHON_FOOTER,
        (OLD + FOOTER).replace("\n", "\r\n").encode("utf-16"),
        OLD.replace(":**", "**:"),
        OLD.replace("**", ""),
        OLD.replace("\n**", "  \n\n**"),
        OLD.replace("\n---\n\n", "\n"),
        "\n" + re.sub(r"(?m)^\*\*", "- **", OLD),
        "# Fix: the parser\n\n**From:** `docs` | **To:** `api` | **Date:** 2026-04-01 23:15:55 EDT\n\n---\nBody é.\n",
        "# Fix: the parser\n**From:** Docs team (night shift)  **Date:** 2026-04-02 05:15:55 UTC+2\n\nBody é.\n",
        "From: @docs | Date: Thu, 2 Apr 2026 03:15:55 +0000 | Subject: Fix: the parser\n\nBody é.\n",
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("'", ""),
        CLEAN.replace("subject", "Subject").replace("from", "FROM"),
        CLEAN.replace("2026-04-02T03:15:55Z", "April 2, 2026 3:15:55 AM"),
        CLEAN.replace("---\n", "---  \n").replace("docs", "@docs"),
        CLEAN.replace("'Fix: the parser'", ">-\n  Fix: the\n  parser"),
        CLEAN.replace("Z\n---\n", "Z\n"),
        CLEAN.replace("from:", "# a comment\nlabels:\n- a\n- b\nfrom:"),
        "\n" + CLEAN,
    ],
)
def test_every_way_of_typing_one_message_reads_the_same(content):
    mail = parse(content, "NOTE.MD")
    assert (mail.sender, mail.subject, mail.date, mail.body) == (
        "docs",
        "Fix: the parser",
        "2026-04-02T03:15:55Z",
        "Body é.\n",
    )


@pytest.mark.parametrize(
    "body",
    [
        'You must run `aim mail send docs "Receipt: x"` once it is done.\n',
        'Done.\n\n---\n## Next steps\n1. You must rebase.\n2. Run `aim mail send docs "Receipt: x"`.\n',
        f"It ends with this:\n{PYTHON_FOOTER}\nCan we drop that?\n",
        f"It ends with this:\n{FOOTER}\nCan we drop that?\n",
    ],
)
def test_words_about_receipts_are_not_taken_for_the_footer(body):
    assert parse(OLD.replace("Body é.\n", body)).body == body
    assert parse(OLD.replace("Body é.\n", body) + PYTHON_FOOTER).body == body


@pytest.mark.parametrize(
    "subject", ["[URGENT] x", "Re: x", "[URGENT]", "fix #12", "no", "*bold* move", '"a" and "b"', "{x}"]
)
def test_a_subject_that_yaml_would_misread_is_taken_as_typed(subject):
    assert parse(f"---\nsubject: {subject}\nto: *\n---\nBody").subject == subject


@pytest.mark.parametrize(
    ("content", "subject", "body"),
    [
        ("Just a line.\nAnd more.\n", "Just a line.", "Just a line.\nAnd more.\n"),
        ("# A title\n\nText.\n", "A title", "Text.\n"),
        ("", "note.md", ""),
        ("---\nsubject: Hi\nto: api\nA stray line\n---\nText.\n", "Hi", "A stray line\n\nText.\n"),
        ("Note: this is prose.\n", "Note: this is prose.", "Note: this is prose.\n"),
        ("---\nProse between rules.\n---\nMore.\n", "Prose between rules.", "---\nProse between rules.\n---\nMore.\n"),
        ("**To:** api\n**Re:** Deploy\n\nText.\n", "Re: Deploy", "Text.\n"),
        ("# Title\n**Re:** Deploy\n**From:** a\n\nText.\n", "Title", "**Re:** Deploy\n\nText.\n"),
        ("**Subject:** Hi\n**Status:** open\n**From:** a\n\nText.\n", "Hi", "**Status:** open\n\nText.\n"),
        ("**Date:** 2026-01-01\n\n---\n\n# Title\nText.\n", "Title", "# Title\nText.\n"),
        (
            "**Subject:** Outer\n\n---\n\n**From:** x\n**Subject:** Inner\n",
            "Outer",
            "**From:** x\n**Subject:** Inner\n",
        ),
    ],
)
def test_no_words_are_lost_between_subject_and_body(content, subject, body):
    mail = parse(content)
    assert (mail.subject, mail.body) == (subject, body)


@pytest.mark.parametrize(
    ("typed", "name", "date"),
    [
        ("2026-04-02", "note.md", "2026-04-02T00:00:00Z"),
        ("2026-04-02", "20260402_101112_x.md", "2026-04-02T10:11:12Z"),
        ("01/02/2026", "20260201_101112_x.md", "2026-02-01T10:11:12Z"),
        ("01/02/2026", "note.md", COMMITTED),
        ("25/12/2026 10:00", "note.md", "2026-12-25T10:00:00Z"),
        ("Tuesday", "note.md", COMMITTED),
        ("2026-02-30T00:00:00Z", "20260230_000000_x.md", COMMITTED),
    ],
)
def test_a_date_that_is_unclear_comes_from_the_name_or_the_commit(typed, name, date):
    assert parse(f"**Date:** {typed}\n", name).date == date


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("note_for_me_2026-04-05.md", "2026-04-05T00:00:00Z"),
        ("handoff-20260405-1430.md", "2026-04-05T14:30:00Z"),
        ("ann_2026_04_05_14_30_15_x.md", "2026-04-05T14:30:15Z"),
        ("2026-04-05T14-30-15-123Z-ann.md", "2026-04-05T14:30:15Z"),
        ("2026-04-05-001-plan.md", "2026-04-05T00:00:00Z"),
        ("20260405_101112_freeze-until-2026-05-01.md", "2026-04-05T10:11:12Z"),
        ("from-2026-04-05-to-2026-05-01.md", COMMITTED),
        ("build-120260405.md", COMMITTED),
    ],
)
def test_a_date_anywhere_in_the_name_counts_unless_there_are_two(name, date):
    assert parse("Text.\n", name).date == date


def test_a_time_without_a_zone_is_in_that_of_its_commit(world, backend):
    typed = {
        "a.md": ("2026-04-02 22:15:55", "2026-04-03T02:15:55Z"),
        "b.md": ("2026-04-02 22:15:55 UTC", "2026-04-02T22:15:55Z"),
        "c.md": ("2026-04-02", "2026-04-02T00:00:00Z"),
        "d.md": ("April 2, 2026 3 pm", "2026-04-02T19:00:00Z"),
        "e.md": ("1775168155", "2026-04-02T22:15:55Z"),
        "20260402_221555_f.md": ("", "2026-04-03T02:15:55Z"),
        "20260402_221555_g.md": ("04/02/2026", "2026-04-03T02:15:55Z"),
        "20260402T221555Z_h.md": ("", "2026-04-02T22:15:55Z"),
    }
    files = {f"inbox/backend/{name}": f"Subject: {name}\nDate: {date}\n" for name, (date, _) in typed.items()}
    world.commit(files, zone="-0400")
    world.commit({"inbox/backend/i.md": "Subject: i.md\nDate: 2026-04-02 05:30\n"}, zone="+0530")
    dates = {name: date for name, (_, date) in typed.items()} | {"i.md": "2026-04-02T00:00:00Z"}
    assert {mail["subject"]: mail["date"] for mail in backend.unread()} == dates


@pytest.mark.parametrize("date", ["0 -0400", "1775168155 +9999", "never"])
def test_a_commit_with_a_senseless_date_stops_no_reader(world, backend, date):
    world.commit({"inbox/backend/a.md": "Date: 2026-04-02 03:15:55\n"})
    commit = re.sub(r"(?m)^(author .*> ).*", rf"\g<1>{date}", git(world.hub, "cat-file", "commit", "HEAD"))
    written = git(world.hub, "hash-object", "-wt", "commit", "--literally", "--stdin", input=commit.encode())
    git(world.hub, "update-ref", "HEAD", written.strip())
    assert [mail["date"][:10] for mail in backend.check()] == ["2026-04-02"]


def test_derived_ids_are_pinned():
    assert parse("Hello\n").id == parse("Hello\r\n").id == "z77iruk3acpx"
    assert parse("Hello\n", "other.md").id == "jldsfx2lxbbv"


@pytest.fixture
def old_hub(world):
    world.commit({"inbox/api/20260402_031555_Fix.md": OLD + FOOTER, "inbox/Docs/escalated/20260301_000000_Old.md": OLD})


def test_a_first_generation_hub_stays_one_and_its_clients_keep_working(world, old_hub):
    api, old_client = world.agent("api"), world.clone()
    (old_client / "inbox/api/archive").mkdir()
    git(old_client, "mv", "inbox/api/20260402_031555_Fix.md", "inbox/api/archive/")
    git(old_client, "commit", "-qm", "Archive")
    assert [mail["from"] for mail in api.check()] == ["docs"]
    api.send("docs", "Done")
    git(old_client, "pull", "-q", "--rebase")
    assert world.mail("inbox/api") == ["inbox/api/archive/20260402_031555_Fix.md"]
    assert len(list(old_client.glob("inbox/Docs/*.md"))) == 1
    assert not {"chalkboard.yaml", "README.md"} & set(world.files())


def test_upgrading_files_read_mail_by_day_and_keeps_every_id(world, old_hub):
    api = world.agent("api")
    (mail,) = api.check()
    assert api.json("hub", "upgrade")["upgraded"]
    assert not api.json("hub", "upgrade")["upgraded"]
    assert world.mail("inbox/api") == ["inbox/api/archive/2026/04/02/20260402_031555_Fix.md"]
    assert [item["id"] for item in world.agent("api", "new").json("mail", "list", "--all")["messages"]] == [mail["id"]]


def test_every_file_of_a_sample_hub_reads_as_its_bold_headers_say(world):
    if not (sample := os.environ.get("CHALKBOARD_SAMPLE_HUB")):
        pytest.skip("set CHALKBOARD_SAMPLE_HUB to a folder that holds a first-generation inbox/")
    paths = sorted(Path(sample).glob("inbox/**/*.md"))
    world.commit({path.relative_to(sample).as_posix(): path.read_bytes() for path in paths})
    reader = world.agent("reader", init=False)
    reader.aim("mail", "flush")
    copies = {copy.path: copy for copy in reader.session().index.copies.every()}
    assert len(copies) == len(paths) > 0
    for path in paths:
        copy = copies[path.relative_to(sample).as_posix()]
        mail = reader.json("mail", "read", copy.id, "--peek", "--as", copy.recipient)
        head, _, rest = path.read_text(encoding="utf-8").partition("\n\n---\n\n")
        assert "READ RECEIPT REQUIRED" not in mail["body"]
        if not re.fullmatch(r"(\*\*(From|Date|Subject):\*\* .*\n?){2,3}", head):
            assert mail["subject"]
            continue
        typed = dict(re.findall(r"\*\*(\w+):\*\* (.*)", head))
        assert mail["from"] == (typed.get("From", "").lower() or None)
        assert (mail["subject"], mail["date"]) == (typed["Subject"], typed["Date"].replace(" ", "T") + "Z")
        assert mail["body"].rstrip() == rest.split("\n---\n> **MANDATE: READ RECEIPT")[0].rstrip()


def test_a_file_where_a_folder_must_go_is_moved_aside(world, backend, frontend):
    """`mv note.md archive` makes such a file when there is no archive yet."""
    world.commit({"inbox/backend/archive": "Precious"})
    frontend.send("backend")
    backend.check()
    (problem,) = backend.json("mail", "check")["problems"]
    assert world.read(problem["path"]) == "Precious"
    backend.aim("mail", "discard", problem["id"])
    assert len(world.mail("inbox/backend/archive/")) == 1
