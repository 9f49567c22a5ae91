"""A release's board routes, with their query and form fields, work today."""

import html
import json
import re
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from tests.release.shapes import shape
from tests.support.release import join

HELD = "---\nid: held\nfrom: visitor\nto: backend\nsubject: Quarantined\n---\n\nText\n"


def fetch(url, form=None):
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.hostname, parts.port, timeout=60)) as connection:
        headers = {"Content-Type": "application/x-www-form-urlencoded"} if form else {}
        connection.request("POST" if form else "GET", f"{parts.path}?{parts.query}", form and urlencode(form), headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_every_page_is_served_and_every_form_acts(world, release):
    backend, frontend = join(world, release, "backend"), release(join(world, release, "frontend"))
    (frontend.folder / "notes.txt").write_text("Attached words")
    question = frontend.send("backend", "Question", "Needle", "--attach", "notes.txt", "--thread", "bd-1")
    (lease,) = frontend.json("reserve", "theirs.py")["leases"]
    world.commit({"quarantine/backend/held.md": HELD})
    release(backend).aim("mail", "check", "--peek")
    served = json.loads(backend.start("board", "--as", "backend", "--no-open", "--json").stdout.readline())
    assert shape(served) >= {".url: string", ".address: string"}
    root = served["url"]

    attachment = html.unescape(re.search(r'file\?copy=[^"]+', fetch(f"{root}thread?at={question}")[1])[0])
    pages = {
        "?period=7d": "Question",
        "mail?view=unread&address=backend&start=0": "Question",
        "held?start=0": "Quarantined",
        "teams": "theirs.py",
        "thread?key=bd-1": "Needle",
        f"thread?at={question}&reply={question}": "Needle",
        attachment: "Attached words",
        "search?q=Needle&sender=frontend&to=backend&since=2020-01-01&until=2999-01-01": "Needle",
        "history?show=mail&address=frontend&thread=bd-1": "Question",
        "write?to=somebody": "somebody",
        f"break?lease={lease['id']}": "theirs.py",
        "pulse": "",
        "static/board.css": "",
        "static/pages.css": "",
        "static/board.js": "",
        "static/icon.svg": "",
    }
    answers = {page: fetch(root + page) for page in pages}
    assert [page for page, (status, text) in answers.items() if status != 200 or pages[page] not in text] == []

    token = re.search(r'name="form_token" value="([^"]+)"', answers["write?to=somebody"][1])[1]
    forms = {
        "write": {
            "to": "frontend",
            "cc": "human",
            "subject": "New",
            "body": "Written",
            "importance": "high",
            "ack": "on",
        },
        "acknowledge": {"id": question},
        "reply": {"id": question, "body": "Replied", "to": "frontend", "key": "once"},
        "release": {"id": "held"},
        "break": {"lease": lease["id"], "reason": "Stuck"},
    }
    for action, form in forms.items():
        assert fetch(root + action, form | {"form_token": token})[0] == 303, action
        if action == "acknowledge":
            assert frontend.json("mail", "status", question)["recipients"][0]["state"] == "acknowledged"
    mail = {each["body"]: each for each in frontend.check()}
    assert [mail["Written"][key] for key in ("subject", "cc", "importance", "receipt_owed")] == [
        "New",
        ["human"],
        "high",
        True,
    ]
    assert mail["Replied"]["in_reply_to"] == question
    assert world.files("quarantine/backend/held") == [] and frontend.json("reservations")["leases"] == []
