"""A message, a dropped file, a plan and a config read the same however they were saved."""

import json

import pytest

from chalkboard import Refused
from chalkboard.base import decode
from chalkboard.format import message, plans
from chalkboard.sandbox import dropped_file
from chalkboard.session import config

_ENCODINGS = ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
WAYS = {
    **{encoding: lambda text, encoding=encoding: text.encode(encoding) for encoding in _ENCODINGS},
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "CRLF at first": lambda text: text.replace("\n", "\r\n", 3).encode(),
    "CRLF at last": lambda text: text.replace("\n", "\r\n").replace("\r\n", "\n", 2).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "blank lines around": lambda text: f"\n{text}\n\n".encode(),
    "trailing spaces": lambda text: text.replace("\n", " \n").encode(),
}
MAIL = {
    "bold": "# Café\n\n**From:** ann\n**To:** me, docs\n**Priority:** high\n\nText.\n",
    "table": "| From | ann |\n|---|---|\n| To | me, docs |\n| Subject | Café |\n| Priority | high |\n\nText.\n",
    "YAML": '---\nfrom: ann\nto: [me, docs]\nsubject: "Café"\nimportance: high\n---\n\nText.\n',
    "JSON": '{\n"from": "ann",\n"to": ["me", "docs"],\n"subject": "Café",\n"importance": "high"\n}\n\nText.\n',
    "TOML": '+++\nfrom = "ann"\nto = ["me", "docs"]\nsubject = "Café"\nimportance = "high"\n+++\n\nText.\n',
}
PLAN = {"limit": 2, "tasks": [{"key": "T1", "title": "Café"}, {"key": "T2", "title": "Page", "after": ["T1"]}]}
PLANS = {
    "plan.md": "limit: 2\n\n## T1: Café\n\n## T2: Page\nafter: T1\n",
    "plan.yaml": "limit: 2\ntasks:\n  - key: T1\n    title: Café\n  - key: T2\n    title: Page\n    after: [T1]\n",
    "plan.json": json.dumps(PLAN, indent=2, ensure_ascii=False) + "\n",
    "minified.json": json.dumps(PLAN, separators=(",", ":")),
    "exported.json": json.dumps({"limit": 2.0, "tasks": [task | {"body": None} for task in PLAN["tasks"]]}),
    "fenced.json": f"```json\n{json.dumps(PLAN)}\n```\n",
}


@pytest.fixture(params=WAYS)
def saved(request):
    return WAYS[request.param]


@pytest.mark.parametrize("form", MAIL)
def test_a_message_and_a_dropped_file(saved, form):
    mail = message.parse("a.md", saved(MAIL[form]), "")
    assert (mail.sender, mail.fields["to"], mail.subject) == ("ann", ["me", "docs"], "Café")
    assert (message.IMPORTANCE[mail.importance], mail.body.strip()) == ("high", "Text.")
    fields, body = dropped_file.parse(saved(MAIL[form]))
    assert fields.pop("to") in (["me", "docs"], "me, docs")
    assert (fields, body.strip()) == ({"from": "ann", "subject": "Café", "importance": "high"}, "Text.")


@pytest.mark.parametrize("name", PLANS)
def test_a_plan(saved, name):
    plan = plans.read(decode(saved(PLANS[name])), name)
    assert plan.limit == 2
    assert [task[:4] for task in plan.tasks] == [("T1", "Café", "", []), ("T2", "Page", "", ["T1"])]


def test_a_config(saved, tmp_path):
    section = {"hub_repo": "/srv/café.git", "team_id": "api"}
    (tmp_path / "a.json").write_bytes(saved(json.dumps({"swarm_settings": section}, indent=2, ensure_ascii=False)))
    assert config.read_section(tmp_path / "a.json") == section


@pytest.mark.parametrize("line", ["From: ann.", "From: ａｎｎ", "From\xa0:\xa0ann", "**From:**\xa0Ann,"])
def test_a_name_as_it_is_pasted(line):
    assert message.parse("a.md", f"{line}\nSubject: Hi\n".encode(), "").sender == "ann"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Café".encode("cp1252"), "save it as UTF-8"),
        ("\ud800".encode(errors="surrogatepass"), "save it as UTF-8"),
        (b"To: me\nSubject: One\nSubject: Two\n\nText.\n", "gives `subject` twice"),
        (b"+++\nseal = yes\n+++\nText.\n", "front matter that is not valid"),
        (b"+++\nseal = true\n", "does not end"),
    ],
)
def test_a_dropped_file_that_is_in_doubt_is_not_sent(content, cause):
    with pytest.raises(Refused, match=cause):
        dropped_file.parse(content)


def test_the_author_of_a_dropped_document_is_not_its_sender():
    assert dropped_file.parse(b"# Notes\nAuthor: docs\n\nText.\n") == ({"subject": "Notes"}, "Author: docs\n\nText.\n")
