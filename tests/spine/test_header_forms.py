"""What is taken for the header of a typed file, and what is not."""

import sys

import frontmatter
import pytest

from chalkboard.format import documents, message, typed_lines

COMMITTED = "2026-09-09T09:09:09Z"
PLAIN = "From: ann\nTo: me\nDate: 2026-02-09\nSubject: Rota\n"
BOLD = "**From:** Ann\n**To:** Me\n**Date:** 2026-02-09\n"
JSON = '{\n  "from": "ann",\n  "to": ["me"],\n  "date": "2026-02-09",\n  "subject": "Rota",\n  "cc": null\n}\n'
TOML = 'from = "ann"\nto = ["me"]\ndate = 2026-02-09\nsubject = "Rota"\n'

# Each is followed by the body. With it, what of the header must stay in the body.
HEADERS = {
    "an unknown line": ("# Rota\n\nDate: 2026-02-09\nReviewer: Bob\nFrom: Ann\nTo: me\n", "Reviewer: Bob"),
    "an unknown line first": (f"Round: 4\n{PLAIN}", "Round: 4"),
    "an unknown paragraph": (f"# Rota\n\nRound: 4\n\n{BOLD}", "Round: 4"),
    "an unknown field in the line": (
        "# Rota\n**From:** ann | **Round:** 4 | **To:** me | **Date:** 2026-02-09\n",
        "**Round:** 4",
    ),
    "a stray word": (PLAIN.replace("To:", "URGENT\nTo:"), "URGENT"),
    "a banner": (f"==========\nMEMO\n==========\n{PLAIN}", "MEMO\n=========="),
    "a banner in a line": (f"=== HANDOFF ===\n{PLAIN}", "=== HANDOFF ==="),
    "a bold banner": (f"**Internal memo**\n\n{PLAIN}", "**Internal memo**"),
    "a plain title": (f"Shift notes\n\n{PLAIN}", "Shift notes"),
    "a comment": (f"<!-- lint: off -->\n# Rota\n{BOLD}", "<!-- lint: off -->"),
    "an underlined title": (f"Rota\n====\n\n{BOLD}", ""),
    "a title and a rule": (f"# Rota\n\n---\n\n{BOLD}\n---\n", ""),
    "a second heading": (
        "# Rota\n\n## Details\n- Round: 4\n- From: ann\n- To: me\n- Date: 2026-02-09\n",
        "## Details\n- Round: 4",
    ),
    "a heading between": ("# Rota\nDate: 2026-02-09\n\n## Who\n* From: ann\n* To: me\n", "## Who"),
    "headings as labels": ("# Rota\n## From: ann\n## To: me\n## Date: 2026-02-09\n", ""),
    "values under headings": ("# Rota\n\n## From\nann\n\n## To\n\nme\n\n## Date\n2026-02-09\n", ""),
    "a numbered list": ("# Rota\n1. From: ann\n2. To: me\n3. Date: 2026-02-09\n", ""),
    "emoji": ("# Rota\n📤 **From:** ann\n**📥 To:** me\n- 📅 Date: 2026-02-09\n", ""),
    "italics": ("# Rota\n*From:* ann\n_To_: me\n**Date: 2026-02-09**\n", ""),
    "line breaks": ("# Rota\n**From:** ann<br>**To:** me<br>\n**Date:** 2026-02-09\\\n", ""),
    "one line": ("# Rota\nFrom: ann → To: me, Date: 2026-02-09\n", ""),
    "one line without marks": ("From: ann To: me Date: 2026-02-09 Subject: Rota\n", ""),
    "a badge": (f"![logo](a.png)\n\n# Rota\n{BOLD}", "![logo](a.png)"),
    "a nested sender": ("---\n" + PLAIN.replace(" ann", "\n  name: ann\n  role: lead") + "---\n", ""),
    "a nested sender in JSON": (JSON.replace('"ann"', '{"name": "ann"}'), ""),
    "wide colons": (PLAIN.replace(": ", "："), ""),
    "values that run on": ("From: ann\nTo:\n  - me\nDate: 2026-02-09\nSubject:\n  Rota\n", ""),
    "set off under the title": ("# Rota\n\n> **From:** ann\n> **To:** me\n> **Date:** 2026-02-09\n", ""),
    "a table": (
        "# Rota\n\n| Field | Value |\n|-|-|\n| **From** | ann |\n| To: | me |\n| Round | 4 |\n| Date | 2026-02-09 |\n",
        "Round: 4",
    ),
    "a table with an empty heading": (
        "# Rota\n| | |\n|:-|:-|\n| From | ann |\n| To | me |\n| Date | 2026-02-09 |\n",
        "",
    ),
    "a table headed by a field": ("From | ann\n--- | ---\nTo | me\nDate | 2026-02-09\nSubject | Rota\n", ""),
    "a table across": ("| From | To | Date | Subject |\n|---|---|---|---|\n| ann | me | 2026-02-09 | Rota |\n", ""),
    "other names": ("Title: Rota\nAuthor: ann\nRecipient: me\nCreated: 2026-02-09\n", ""),
    "longer names": ("# Rota\n**From Agent:** ann\n**To Agent:** me\n**Timestamp (UTC):** 2026-02-09\n", ""),
    "a lesser name beside the usual": (
        f"Author: bob\nCreated: 2020-01-01\n{PLAIN}",
        "Author: bob\nCreated: 2020-01-01",
    ),
    "other names in front matter": (
        "---\nfromAgent: ann\nto_agent: me\ncreated_at: 2026-02-09\ntopic: Rota\n---\n",
        "",
    ),
    "unrelated front matter": (f"---\nticket: 7\n---\n\n# Rota\n\n{BOLD}", "---\nticket: 7\n---"),
    "unrelated TOML": (f"+++\nticket = 7\n+++\n\n{PLAIN}", "+++\nticket = 7\n+++"),
    "a page's front matter": (f"---\ntitle: Rota\nauthor: site\ndate: 2020-01-01\n---\n{BOLD}", ""),
    "JSON": (JSON, ""),
    "JSON on one line": (JSON.replace("\n", "") + "\n", ""),
    "JSON that is named": (f"---json\n{JSON}---\n", ""),
    "JSON between dashes": (f"---\n{JSON}---\n", ""),
    "TOML": (f"+++\n{TOML}+++\n", ""),
    "YAML that is named": (f"---yaml\n{PLAIN}---\n", ""),
}


def parse(text):
    return message.parse("note.md", text.encode(), COMMITTED)


@pytest.mark.parametrize("form", HEADERS)
def test_what_a_person_would_take_for_a_header_is_read(form):
    header, kept = HEADERS[form]
    mail = parse(f"{header}\n    Indented text.\n")
    assert (mail.sender, mail.fields["to"], mail.date[:10], mail.subject) == ("ann", ["me"], "2026-02-09", "Rota")
    assert mail.body == f"{kept}\n\n" * bool(kept) + "    Indented text.\n"


QUOTED = "From: carol\nDate: 2020-01-01\nSubject: Old\n\nHer words.\n"
NO_HEADERS = [
    f"I got this today.\n\n{QUOTED}",
    f"Hi Bob\n\n{QUOTED}",
    f"Thanks\n{QUOTED}",
    f"Got the following from Carol\n\n{QUOTED}",
    "commit 1234abcd\nAuthor: carol\nDate: 2020-01-01\n",
    f"Fwd: the outage\n\n{QUOTED}",
    f"FYI\n\n{QUOTED}",
    f"See below\n{QUOTED}",
    f"Carol wrote:\n{QUOTED}",
    f"Her message:\n\n{QUOTED}",
    f"Note: this came in overnight.\n\n{QUOTED}",
    f"---------- Forwarded message ---------\n{QUOTED}",
    f"-----Original Message-----\n{QUOTED}",
    f"# Forwarded message\n\n{QUOTED}",
    f"**Original message:**\n\n{QUOTED}",
    f"```\n{QUOTED}```\n",
    "> From: carol\n> Date: 2020-01-01\n>\n> Her words.\n\nI agree.\n",
    "> **From:** carol\n> **Date:** 2020-01-01\n\nI agree.\n",
    "From: what I can tell, the cache is cold and nobody has warmed it.\n",
    "From: the logs it seems broken.\n",
    "Rename the table\nFrom: users\nTo: accounts\n",
    "Time: 3 hours\nAuthor: has yet to be found.\n",
    "| Agent | Status |\n|---|---|\n| carol | idle |\n",
    "| From | To |\n|---|---|\n| carol | ann |\n| ann | bob |\n",
    '{\n  "author": "carol",\n  "version": "1.0"\n}\n\nIs this right?\n',
]
AMBIGUOUS = [
    "From: ann\nFrom: bob\nSubject: Rota\n\nText.\n",
    "**From:** ann | **Sender:** bob\n\nText.\n",
    "From: ann\nSubject: Mine\nFrom: carol\nSubject: Hers\n\nText.\n",
    "| From | ann |\n| From | bob |\n\nText.\n",
    "---\nfrom: ann\nsender: bob\n---\nText.\n",
    '---\nid: abc\nfrom: ann\nsubject: Rota\ndate: "2026-02-09T00:00:00Z"\nfrom: bob\n---\nText.\n',
    '---json\n{"from": "ann", "from": "bob"}\n---\nText.\n',
    '---json\n{"from": "ann",}\n---\nText.\n',
    "+++\nfrom = ann\n+++\nText.\n",
]


@pytest.mark.parametrize("text", NO_HEADERS + AMBIGUOUS)
def test_prose_a_quotation_or_a_doubtful_header_is_shown_whole_from_nobody(text):
    mail = parse(text)
    assert (mail.sender, mail.date, mail.body) == (None, COMMITTED, text)


@pytest.mark.parametrize(
    ("header", "sender", "body"),
    [
        ("From: ann\nSubject: Mine\n", "ann", QUOTED),
        ("Subject: Mine\n", None, QUOTED),
        ("Subject: Mine\n\n---\n", None, "From: carol\nDate: 2020-01-01\n"),
        ("---\nsubject: Mine\n---\n", None, "From: carol\nDate: 2020-01-01\n"),
        ("From: ann\nSubject: Mine\n", "ann", "Date: 2020-01-01\nPlace: the hall\n"),
        ("From: ann\nSubject: Mine\n", "ann", "## Launch\nDate: 2020-01-01\n"),
        ("# Mine\n", None, f"## Original message\n{QUOTED}"),
        ("# Mine\n", None, f"## Carol's mail\n{QUOTED}"),
        ("# Mine\n", None, f"Some words first.\n\n## Details\n{QUOTED}"),
        ("# Mine\n", None, "> From: carol\n> Date: 2020-01-01\n>\n> Her words.\n"),
        ("# Mine\n", None, "From: 10:00\n"),
        ("# Mine\n", None, "## Launch\nDate: 2020-01-01\n"),
        ("# Mine\n", None, "From: src/old.py\nTo: src/new.py\n"),
        ("# Mine\n", None, "| From | To |\n|---|---|\n| 1.2 | 1.3 |\n"),
    ],
)
def test_labels_in_the_body_stay_there(header, sender, body):
    mail = parse(f"{header}\n{body}")
    assert (mail.sender, mail.date, mail.subject, mail.body) == (sender, COMMITTED, "Mine", body)


@pytest.mark.parametrize("text", ["Subject: Fwd: Old\n\n{}\n{}\n", "# Fwd: Old\n\n> {}\n> {}\n"])
def test_a_forwarded_header_is_not_the_forwarders(text):
    mail = parse(text.format("From: carol", "Date: 2020-01-01"))
    assert (mail.sender, mail.date, mail.subject) == (None, COMMITTED, "Fwd: Old")


def test_an_indented_body_is_no_part_of_the_sender():
    mail = parse("From: ann\n    make test\n")
    assert (mail.sender, mail.body) == ("ann", "    make test\n")


def test_a_file_that_is_all_json_loses_no_words():
    assert parse('{"from": "ann", "to": "me", "body": "Text."}').body == "Text."
    data = '{"from": "ann", "to": "me", "result": {"passed": 3}}\n'
    assert (parse(data).sender, parse(data).body) == ("ann", data)


def test_the_lines_looked_at_do_not_grow_with_the_file(monkeypatch):
    """benchmarks/typed.py has the times."""
    looked_at, labelled = [], typed_lines._labelled
    monkeypatch.setattr(typed_lines, "_labelled", lambda line: looked_at.append(line) or labelled(line))

    def work(line, size):
        looked_at.clear()
        parse(line * (size // len(line)))
        return len(looked_at)

    for line in ("From: ann\n", "**Round:** 4\n\n", "- To: me\n", "## Date: 2026-02-09\n", "> From: ann\n"):
        assert 0 < work(line, 1 << 20) == work(line, 1 << 12)


def test_python_frontmatter_reads_every_file_that_we_write(world, backend, frontend, tmp_path):
    (tmp_path / "a.png").write_bytes(b"png")
    subjects = ["[URGENT] x", "Re: x", "fix #12", "no", "0123", "12:30", "@bob", '"é" \\ 日本', "2026-02-30"]
    sent = [frontend.send("backend", subject, "---\nfrom: nobody\n---\n\n    Text.") for subject in subjects]
    frontend.send("backend", "More", "Text.", "--bcc", "human", "--attach", tmp_path / "a.png", "--expires", "1h")
    frontend.send("backend", "Sealed", "Text.", "--seal", "--idempotency-key", "one")
    backend.aim("mail", "reply", sent[0], "Yes.")
    backend.aim("mail", "ack", sent[1], "--note", "on: off")
    backend.aim("task", "add", "Port: the #1 thing", "--key", "no", "--files", "*.py")
    backend.aim("decide", "yes")
    assert {path.partition("/")[0] for path in world.files()} >= {"inbox", "tasks", "events", "teams", "keys"}
    for path in world.files():
        if path.endswith((".md", ".yaml")) and path != "README.md":
            text = world.read(path) if path.endswith(".md") else f"---\n{world.read(path)}---\n"
            header, _, body = text.removeprefix("---\n").partition("\n---\n")
            theirs, their_body = frontmatter.parse(text)
            assert documents.load(documents.dump(theirs)) == documents.load(header), path
            assert their_body == body.strip(), path


def test_python_frontmatter_is_imported_only_for_front_matter_that_others_wrote(world, backend, frontend):
    def is_imported():
        program = [sys.executable, "-X", "importtime", "-m", "aim_cli"]
        return " frontmatter\n" in backend.run("mail", "check", program=program).err.replace("\r", "")

    frontend.send("backend")
    world.commit({"inbox/backend/a.md": PLAIN})
    assert not is_imported()
    world.commit({"inbox/backend/b.md": f"+++\n{TOML}+++\n"})
    assert is_imported()
