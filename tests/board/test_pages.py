import re
from threading import Event

from aim_daemon.board import indexing
from chalkboard import process
from chalkboard.index import full_text
from chalkboard.session import Session
from chalkboard.session.workspace import discover
from tests.board.client import PIXEL, Client, by_hand
from tests.support.world import wait_until


def crawl(board):
    """Every page that links lead to."""
    pages, waiting = {}, [f"{board.root}/", f"{board.root}/search?q=about"]
    while waiting:
        if (link := waiting.pop()) not in pages:
            pages[link] = board.request("GET", link)
            assert pages[link].status == 200 or "not readable mail" in pages[link].text, link
            waiting += pages[link].links() if pages[link].headers.get_content_type() == "text/html" else []
    return pages


def test_looking_at_everything_consumes_no_mail(world, backend, frontend):
    sent = backend.send("frontend,human", "About the schema", "Please look.", "--importance", "urgent")
    board = Client(world, frontend.session())
    tip = world.tip()
    pages = crawl(board)
    assert any("Please look." in page.text for page in pages.values())
    board.session.hub.sync()
    assert world.tip() == tip
    assert [mail["id"] for mail in frontend.check()] == [sent]


def test_odd_files_break_no_page_and_stay_text(world, board):
    tag = "<img src=x onerror=alert(1)>"
    world.commit(
        by_hand("tags", "human", tag, subject=f"'About {tag}\u202e'", thread=f"'../{tag}'", branch=f"'{tag}'")
        | by_hand("named", importance="urgent", date="0001-01-01T00:00:00Z", **{"from": "'a <b onclick=x'"})
        | by_hand("future", date="9999-12-31T23:59:59Z", in_reply_to="future")
        | {
            "inbox/frontend/bare.md": "About nothing, and from nobody.",
            "inbox/frontend/binary.md": b"\0\xff",
            "inbox/Odd & Name/note.md": "About a folder that is not an address.",
            "quarantine/frontend/binary.md": b"\0\xfe",
            "teams/frontend.yaml": f"team: frontend\ndescription: '{tag}'\ntask: [a, b]\n",
        },
        message=tag,
    )
    board.session.hub.sync()
    pages = crawl(board)
    assert sum(tag in page.text for page in pages.values()) > 5
    for link, page in pages.items():
        assert not re.search("<img src=x|<b onclick|\u202e", page.html), link


def test_bad_addresses_get_a_page_that_says_why(board):
    assert "No message has an id" in board.get("thread", 404, at="nothing").text
    assert "no such attachment" in board.get("file", 404, copy="a/b", position="-1").text
    assert "already ended" in board.get("break", 404, lease="gone").text
    assert "is not an address" in board.get("history", 422, address="a b").text
    assert "is not a date" in board.get("search", 422, q="x", since="soon").text
    board.get("mail", start="9" * 30, view="other")
    board.get("nowhere", 404)


def test_every_view_of_a_message_gives_its_verdict(world, board, backend, frontend):
    signed = backend.send("frontend", "About signed")
    world.commit(by_hand("plain") | by_hand("fake", **{"from": "backend"}) | by_hand("boss", **{"from": "postmaster"}))
    board.session.hub.sync()
    verdicts = {signed: "verified", "plain": "unsigned", "fake": "forged", "boss": "forged"}
    for page in (board.get(), board.get("mail"), board.get("mail", view="unread"), board.get("search", q="about")):
        rows = re.findall(r'data-key="(\w+)"\s+href.*?class="tag (verified|unsigned|forged)"', page.html, re.DOTALL)
        assert dict(rows).items() >= verdicts.items()
    for message_id, verdict in verdicts.items():
        page = board.get("thread", at=message_id)
        assert re.findall(r'class="tag (verified|unsigned|forged)"', page.html) == [verdict]
        assert ("Forged." in page.text) == (verdict == "forged")


def test_a_thread_shows_markdown_and_each_recipients_status(world, board, backend, frontend):
    docs = world.agent("docs")
    sent = backend.send("frontend,docs,lead", "Schema", "Use **cursors**.")
    frontend.aim("mail", "ack", sent, "--note", "On it")
    docs.check()
    page = board.get("thread", at=sent)
    assert "<strong>cursors</strong>" in page.html
    for standing in ("frontend acknowledged On it", "docs read", "lead unread"):
        assert standing in page.text


def test_a_long_thread_is_paged_without_a_gap(world, board):
    files = (by_hand(f"m{n:02}", body=f"Step {n}.", thread="long") for n in range(30))
    world.commit({path: text for file in files for path, text in file.items()})
    board.session.hub.sync()
    first, last = board.get("thread", key="long", at="m00"), board.get("thread", key="long")
    assert re.findall(r"Step (\d+)", first.text + last.text) == [str(n) for n in range(30)]
    assert "Later messages" in first.text and "Earlier messages" in last.text


def test_only_raster_attachments_are_served_as_pictures(board, backend):
    files = {"plot 1.png": PIXEL, "logo.svg": b"<svg onload='alert(1)'/>", "résumé.html": b"<script></script>"}
    for name, content in files.items():
        (backend.folder / name).write_bytes(content)
    sent = backend.send("lead", "Files", *(word for name in files for word in ("--attach", name)))
    links = dict.fromkeys(link for link in board.get("thread", at=sent).links() if "/file?" in link)
    served = [board.request("GET", link) for link in links]
    assert [answer.content for answer in served] == list(files.values())
    assert [(one.headers["Content-Type"], one.headers.get_content_disposition()) for one in served] == [
        ("image/png", "inline"),
        ("application/octet-stream", "attachment"),
        ("application/octet-stream", "attachment"),
    ]
    assert [answer.headers.get_filename() for answer in served] == list(files)


def test_sealed_mail_opens_only_on_its_own_readers_board(world, board, backend, frontend):
    sent = backend.send("frontend", "Private", "The launch is on Friday.", "--seal")
    theirs = Client(world, frontend.session())
    assert "Friday" in theirs.get("thread", at=sent).text
    assert "is sealed" in (page := board.get("thread", at=sent).text) and "Friday" not in page
    assert "No mail matches" in board.get("search", q="Friday").text


def test_search_marks_the_words_and_history_tells_the_story(board, backend, frontend):
    sent = backend.send("frontend", "Schema review", "The <b> cursor is opaque.")
    frontend.aim("mail", "ack", sent)
    assert "&lt;b&gt; <mark>cursor</mark>" in board.get("search", q="cursor").html
    assert "No mail matches" in board.get("search", q="cursor", sender="frontend").text
    assert "Mail backend → frontend: Schema review" in board.get("history", show="mail").text
    receipts = board.get("history", show="receipts").text
    assert "Schema review" in receipts and "Mail backend" not in receipts


def test_a_slow_first_search_shows_progress_and_then_results(board, backend, monkeypatch):
    backend.send("lead", "Schema review")
    may_finish, add = Event(), full_text._add

    def slow(hub, database, rows):
        assert not rows or may_finish.wait(60)
        add(hub, database, rows)

    monkeypatch.setattr(full_text, "_COMMITS_AT_ONCE", 1)
    monkeypatch.setattr(full_text, "_add", slow)
    monkeypatch.setattr(indexing, "_PATIENCE_SECONDS", 0.01)
    waiting = board.get("search", q="schema").html
    may_finish.set()
    assert "<progress" in waiting and 'http-equiv="refresh"' in waiting
    wait_until(lambda: "Schema review" in board.get("search", q="schema").text)


def test_writing_sends_the_text_as_typed_and_once(board, frontend):
    form = {"to": "frontend", "subject": "Größe", "body": "a\r\n\r\nb & c", "key": board.get("write").field("key")}
    for _ in range(2):
        assert "Sent." in board.submit("write", importance="high", ack="on", **form).text
    (mail,) = frontend.check()
    assert (mail["from"], mail["subject"], mail["body"]) == ("lead", "Größe", "a\n\nb & c")
    assert (mail["importance"], mail["trust"], mail["receipt_owed"]) == ("high", "verified", True)


def test_a_refused_form_keeps_what_was_typed(world, board, frontend):
    page = board.submit("write", to="fronted", subject='Say "hi"', body="A long letter")
    assert (page.status, page.field("subject")) == (422, 'Say "hi"')
    assert "Did you mean frontend?" in page.text and "A long letter" in page.text
    world.commit({"inbox/lead/note.md": "---\nid: nameless\nsubject: Hello\n---\n"})
    page = board.submit("reply", id="nameless", body="Who is this?")
    assert page.status == 422 and "names no sender" in page.text and "Who is this?" in page.text
    assert "Sent." in board.submit("reply", id="nameless", body="Who is this?", to="frontend").text


def test_a_person_can_answer_or_acknowledge_mail_to_human(world, backend):
    first, second = backend.send("human", "May we deploy?"), backend.send("human", "For your information")
    board = Client(world, backend.session().acting_as("human"))
    assert "2 things need a person" in board.get().text
    board.submit("reply", id=first, body="Yes.")
    assert "Acknowledge" in board.get("thread", at=second).text
    board.submit("acknowledge", id=second)
    assert "Nothing needs a person" in board.get().text
    assert [(mail["from"], mail["in_reply_to"]) for mail in backend.check()] == [("human", first)]


def test_a_held_loop_is_shown_and_released(board, backend, frontend):
    for attempt in range(5):
        backend.send("frontend", "Are you there?", f"Attempt {attempt}")
    frontend.aim("postmaster", "sweep")
    page = board.get()
    assert "4 held: 5 messages from backend to frontend" in page.text
    assert "4 messages went back" in board.submit("release", id=page.field("id")).text
    assert len(frontend.unread()) == 5


def test_breaking_a_lease_needs_a_reason_and_tells_its_holder(world, board):
    holder = world.agent("api", repository=True)
    holder.aim("reserve", "src/api/**", "--reason", "Moving routes")
    (link,) = [link for link in board.get().links() if "/break?" in link]
    lease = board.request("GET", link).field("lease")
    assert "needs a reason" in board.submit("break", lease=lease, reason=" ").text
    assert "No files are reserved" in board.submit("break", lease=lease, reason="It crashed").text
    assert "It crashed" in holder.check()[0]["body"]


def test_without_the_hub_it_says_so_and_queues_mail(world, board, frontend):
    with world.offline():
        wait_until(lambda: "Could not look at the hub" in board.get().text)
        assert "Queued." in board.submit("write", to="frontend", subject="Later").text
    wait_until(lambda: "Not in step" not in board.get().text)
    assert len(world.mail("inbox/frontend/")) == 1


def test_queued_mail_that_comes_back_is_reported(world, board):
    with world.offline():
        assert "Queued." in board.submit("write", to="nobody", subject="Later").text
    wait_until(lambda: "Not delivered: Later" in board.get().text)


def test_without_an_identity_it_is_human_and_says_that_it_is_unsigned(world, frontend):
    board = Client(world, Session(discover(process.environment(world.root), world.url)))
    assert "No person is enrolled" in board.get().text
    assert "From human (unsigned) to frontend" in board.get("write", to="frontend").text
    assert "Sent." in board.submit("write", to="frontend", subject="Hello").text
    assert [(mail["from"], mail["trust"]) for mail in frontend.check()] == [("human", "unsigned")]
