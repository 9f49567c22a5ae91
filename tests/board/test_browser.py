"""The board in real Chromium."""

import json
import re
import shutil
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from aim_daemon import prompt_hub
from aim_daemon.board.app import Board
from chalkboard.roster import enrolment
from tests.board.client import PIXEL, Client, by_hand, many, serving
from tests.people.typing_person import PASSPHRASE, ask
from tests.support.world import wait_until

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=60_000)

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=[*QUIET, "--disable-gpu"])


@pytest.fixture
def page(browser):
    """A script error, a dialog or a breach of the content policy fails the test."""
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert not faults


@pytest.fixture
def elsewhere():
    """Another site, which notes what it is asked for."""

    class Recorder(BaseHTTPRequestHandler):
        timeout = 1

        def do_GET(self):
            server.asked.append((self.path, self.headers["Referer"], self.headers["Cookie"]))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def test_hostile_mail_runs_nothing_and_loads_nothing(page, board, backend, elsewhere):
    script = "<script>alert('ran')</script>"
    (backend.folder / "logo.svg").write_text(f"<svg xmlns='http://www.w3.org/2000/svg'>{script}</svg>")
    (backend.folder / "plot.png").write_bytes(PIXEL)
    body = (
        f"{script}\n\n<img src='{elsewhere.url}/tag'>\n\n[click](javascript:alert('ran'))\n\n"
        f"![tracker]({elsewhere.url}/image)\n\n![logo](logo.svg) ![plot](plot.png)\n\nFrom here on, all is text.\n"
    )
    sent = backend.send("human", script, body, "--attach", "logo.svg", "--attach", "plot.png")
    for path in ("", "history", "search?q=script", f"thread?at={sent}"):
        page.goto(board.url + path)
        expect(page.locator("main")).to_contain_text(script)
    letter = page.locator("article")
    expect(letter).to_contain_text("From here on, all is text.")
    assert letter.locator("script, a[href^='javascript']").count() == 0
    expect(letter.locator("img")).to_have_js_property("naturalWidth", 1)
    with page.expect_download() as download:
        letter.get_by_role("link", name="logo.svg").click()
    assert download.value.suggested_filename == "logo.svg"
    assert elsewhere.asked == []

    # A link that the reader chooses to follow is not told the token.
    with page.expect_response(f"{elsewhere.url}/image"):
        letter.get_by_role("link", name="tracker").click(no_wait_after=True)
    assert elsewhere.asked == [("/image", None, None)]


def test_it_updates_by_itself_and_keeps_a_half_written_reply(world, page):
    remote, lead = world.agent("remote", "another-machine"), world.agent("lead")
    with serving(Board(lead.session())) as board:
        page.goto(board.url)
        expect(page.locator("h1")).to_have_text("Nothing needs a person")
        sent = remote.send("lead", "The build is down", "--importance", "urgent")
        expect(page).to_have_title("(1) Overview · Chalkboard")
        page.get_by_role("link", name="The build is down").click()
        page.locator("textarea").fill("Half a thou")
        remote.aim("mail", "reply", sent, "It is the cache.")
        expect(page.locator("article").last).to_contain_text("It is the cache.")
        expect(page.locator("textarea")).to_have_value("Half a thou")
        expect(page.locator("textarea")).to_be_focused()
    expect(page.get_by_text("The board has stopped")).to_be_visible()


def test_mail_is_found_answered_and_written_by_keyboard_alone(page, board, backend):
    sent = backend.send("human", "May we deploy?")
    page.goto(board.url)

    def go(key):
        with page.expect_navigation():
            page.keyboard.press(key)

    page.keyboard.type("/deploy")
    go("Enter")
    page.keyboard.press("j")
    go("Enter")
    page.keyboard.type("rYes, just wait for review.")
    go("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("Sent.")
    go("w")
    expect(page.get_by_label("To", exact=True)).to_be_focused()
    page.keyboard.type("backend")
    for key in ("Tab", "Tab", *"Next"):
        page.keyboard.press(key)
    page.keyboard.press("Enter")
    expect(page.locator("textarea")).to_be_focused()
    page.keyboard.type("The text")
    go("Control+Enter")
    answer, second = backend.check()
    assert (answer["in_reply_to"], answer["body"]) == (sent, "Yes, just wait for review.")
    assert (second["subject"], second["body"]) == ("Next", "The text")


def test_pages_fit_a_phone_in_light_and_dark(world, page, board):
    long = "w" * 60
    agent = world.agent(long, repository=True)
    agent.aim("reserve", f"{long}/**", "--reason", long)
    agent.aim("task", "add", long * 3, "--key", long)
    agent.aim("task", "add", "Next", "--after", long)
    agent.aim("task", "claim", long)
    agent.aim("decide", long * 3)
    sent = agent.send("human,lead", long * 3, f"{long}\n\n    {long * 3}\n\n|{long}|b|\n|-|-|\n|1|2|")
    page.set_viewport_size({"width": 360, "height": 740})
    for path in (
        "",
        f"mail?address={long}",
        "teams",
        "history",
        "write",
        "outbox",
        "tasks",
        f"task?key={long}",
        f"takeover?address={long}",
        f"pause?address={long}",
        "changes",
        "person",
        f"search?q={long}",
        f"thread?at={sent}",
    ):
        page.goto(board.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path

    def lightness(part):
        return sum(map(int, page.evaluate(f"getComputedStyle(document.body).{part}")[4:-1].split(","))) / 3

    assert lightness("color") < 60 and lightness("backgroundColor") > 200
    page.emulate_media(color_scheme="dark")
    assert lightness("color") > 200 and lightness("backgroundColor") < 60


def test_typed_text_outlasts_other_actions_a_reload_going_back_and_a_restart(world, page, backend, frontend):
    lead = world.agent("lead")
    first = backend.send("lead,frontend", "Schema")
    frontend.aim("mail", "reply", first, "Me too.", "--to", "lead")
    text, envelope = page.locator("textarea"), page.locator("output")
    with serving(Board(lead.session())) as board:
        page.goto(f"{board.url}thread?at={first}")
        expect(envelope).to_have_text("From lead to frontend")
        text.fill("Half a thought")
        for act in (
            page.reload,
            page.get_by_role("button", name="Acknowledge").first.click,
            page.get_by_role("link", name="Reply").first.click,
            lambda: (page.get_by_role("link", name="Teams").click(), page.wait_for_url("**/teams"), page.go_back()),
        ):
            with page.expect_navigation():
                act()
            expect(text).to_have_value("Half a thought")
        page.get_by_label("Also to its other recipients").check()
        expect(envelope).to_have_text("From lead to backend, frontend")
    with serving(Board(lead.session())) as board:
        page.goto(f"{board.url}thread?at={first}")
        expect(text).to_have_value("Half a thought")
        page.get_by_label("Attach").set_input_files({"name": "plot.png", "mimeType": "image/png", "buffer": PIXEL})
        page.get_by_role("button", name="Send as lead").dblclick()
        expect(page.get_by_role("alert")).to_contain_text("Sent.")
        expect(page.locator("article img")).to_have_js_property("naturalWidth", 1)
        expect(text).to_have_value("")
        page.go_back()
        expect(text).to_have_value("")
    assert [mail["body"] for mail in backend.check()] == ["Half a thought"]


def test_enter_in_a_field_sends_nothing_even_without_the_script(browser, board, backend):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(f"{board.url}write?to=all")
        page.get_by_label("Subject").fill("Stop")
        page.keyboard.press("Enter")
        page.locator("textarea").fill("And this is why.")
        page.get_by_role("button", name="Send as lead").click()
        expect(page.get_by_role("alert")).to_contain_text("Sent.")
    assert [mail["body"] for mail in backend.check()] == ["And this is why."]


def test_only_the_mail_under_the_pointer_is_released(world, page, board):
    def hold(name):
        world.commit({f"quarantine/lead/{name}.md": f"---\nid: {name}\nfrom: visitor\nsubject: {name}\n---\n"})

    for name in ("first", "second", "third"):
        hold(name)
    board.session.hub.sync()
    page.goto(f"{board.url}held")
    page.locator("[data-key=release-second]").hover()
    world.commit({"quarantine/lead/first.md": None})
    expect(page.get_by_text("There is news")).to_be_visible()
    for click_count in (1, 2):  # the second lands on the page that the first has brought
        page.mouse.down(click_count=click_count)
        page.mouse.up(click_count=click_count)
        expect(page.get_by_role("alert")).to_contain_text("Released.")
        page.locator("[data-key=release-third]").hover()
    page.reload()
    assert (world.mail("inbox/lead/"), world.mail("quarantine/")) == (
        ["inbox/lead/second.md"],
        ["quarantine/lead/third.md"],
    )


@pytest.mark.parametrize("fault", [{"status": 503}, {"hang": True}], ids=["down", "hanging"])
def test_a_reply_in_an_outage_is_shown_as_queued_and_goes_out_with_the_tab_closed(world, page, monkeypatch, fault):
    monkeypatch.setattr(prompt_hub, "WAIT_SECONDS", 0.5)
    server, lead = world.serve(), world.agent("lead")
    world.commit(many(12, "lead", thread="long", **{"from": "human"}))
    session = lead.session()
    session.hub.sync()
    session.hub.timeout = 600  # so that only the board can cut a wait short
    board = Client(world, session)
    board.server.site.pulse.interval = 0.2
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{board.url}thread?key=long")
    vars(server).update(fault)
    page.locator("textarea").fill("In the dark")
    page.get_by_role("button", name="Send as lead").click()
    expect(page.get_by_role("alert")).to_contain_text("Queued.")
    expect(page.locator("article").last).to_contain_text("queued")
    for shown in (page.get_by_text("In the dark"), page.get_by_role("alert"), page.get_by_text("Not in step")):
        expect(shown).to_be_in_viewport()
    expect(page.locator("main")).not_to_contain_text(re.compile("unable to access|503|AIM_|--[a-z]"))
    page.close()
    server.status, server.hang = None, False
    server.closing.set()
    wait_until(lambda: world.mail("inbox/human/"))


def test_times_show_their_year_and_code_runs_left_to_right_here_and_in_an_export(world, page, board, backend):
    body = "مرحبا `f(x);`\n\n```\nif (a) { b(); }\n```\n\nIn English.\n\n- بند\n"
    world.commit(by_hand("old", "lead", body, date="2019-06-15T12:00:00Z"))
    site = Path(backend.json("export", "out")["folder"])
    for address in (f"{board.url}thread?at=old", next(site.glob("threads/*")).as_uri()):
        page.goto(address)
        expect(page.locator("article time").first).to_contain_text("2019")
        parts = page.locator("article :is(.prose, .body) :is(p, code, pre, ul)")
        directions = parts.evaluate_all("parts => parts.map(part => getComputedStyle(part).direction)")
        assert directions == ["rtl", "ltr", "ltr", "ltr", "ltr", "rtl"]
    page.goto(f"{board.url}mail")
    expect(page.locator(".row time")).to_contain_text("2019")


@pytest.mark.slow
def test_a_plain_board_in_an_agents_folder_enrols_a_person_whose_acts_reach_that_agent(world, page):
    backend, frontend = world.agent("backend", repository=True), world.agent("frontend")
    backend.aim("reserve", "src/**")
    asked, theirs = backend.send("human", "Which schema?"), frontend.send("backend", "For backend")
    frontend.aim("mail", "reply", asked, "I would take the first.")
    url = json.loads(backend.start("board", "--json").stdout.readline())["url"]
    page.goto(url)
    expect(page.get_by_text("from human, unsigned")).to_be_visible()
    page.get_by_role("link", name="Enrol…").click()
    for label, text in {"Your name": "owner", "Passphrase": PASSPHRASE, "Once more": PASSPHRASE}.items():
        page.get_by_label(label).fill(text)
    page.get_by_role("button", name="Enrol").click()
    expect(page.locator("h1")).to_have_text("1 thing needs a person")

    def send(text, recipients):
        expect(page.locator("output")).to_have_text(f"From human (signed by owner) to {recipients}")
        page.locator("textarea").fill(text)
        page.get_by_role("button", name="Send as human").click()
        expect(page.get_by_role("alert")).to_contain_text("Sent.")

    page.goto(f"{url}thread?at={asked}&reply={asked}")
    send("The second.", "backend")
    page.goto(f"{url}thread?at={theirs}")
    assert page.get_by_role("button", name="Acknowledge").count() == 0
    send("I will see to it.", "frontend")
    page.goto(f"{url}write?to=all")
    page.get_by_label("Subject").fill("Freeze")
    send("Until noon.", "backend, frontend")
    page.goto(url)
    expect(page.locator("h1")).to_have_text("Nothing needs a person")
    page.get_by_role("link", name="Break the lease").click()
    page.get_by_label("Reason").fill("It is stuck")
    page.get_by_role("button", name="Break the lease").click()
    expect(page.get_by_role("alert")).to_contain_text("backend has been mailed")
    mail = backend.check()
    assert [each["receipt_owed"] for each in mail if each["id"] == theirs] == [True]
    persons = [each["body"] for each in mail if (each["from"], each["trust"]) == ("human", "verified")]
    assert [sum(words in body for body in persons) for words in ("The second.", "Until noon.", "stuck")] == [1, 1, 1]


@pytest.mark.slow
def test_the_passphrase_is_asked_once_and_unlocks_only_that_browser(browser, page, locked, backend):
    words = "May I drop <b>staging</b>?\n  And its backups."
    ask(backend, words, key="first")
    ask(backend, "May I force-push?", key="second")
    page.goto(locked.url)
    assert page.locator("blockquote").first.inner_text() == words
    page.get_by_role("button", name="Approve").first.click()
    for passphrase in ("not the right one", PASSPHRASE):
        page.get_by_label("Passphrase").fill(passphrase)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Approved.")
    assert ask(backend, words, key="first", status=0)["answer"] == "yes"

    with browser.new_context() as other:
        other.add_cookies(page.context.cookies())
        stranger = other.new_page()
        stranger.goto(locked.url)
        stranger.get_by_role("button", name="Approve").click()
        expect(stranger.get_by_text("Nothing has been done yet")).to_be_visible()

    tab = page.context.new_page()
    tab.goto(locked.url)
    tab.get_by_role("link", name="Add a note…").click()
    tab.get_by_label("Note").fill("Never on main.")
    tab.keyboard.press("Enter")  # chooses neither
    tab.get_by_role("button", name="Deny").click()
    expect(tab.get_by_role("alert")).to_contain_text("Denied.")
    assert ask(backend, "May I force-push?", key="second", status=1)["note"] == "Never on main."


@pytest.mark.slow
def test_tasks_are_drawn_in_order_and_an_agents_work_goes_back_to_the_pool(world, page, frontend):
    worker = world.agent("worker", repository=True)
    frontend.aim("task", "add", "Add the table", "--key", "db", "--files", "db/**", "--body-file", "-", stdin=b"UUIDs.")
    frontend.aim("task", "add", "Serve it", "--key", "api", "--after", "db")
    worker.aim("task", "claim", "db")
    page.goto(Client(world, frontend.session().acting_as("human")).url)
    first, second = (page.locator(f"[data-key=task-{key}]").bounding_box() for key in ("db", "api"))
    line = page.locator("path.after").bounding_box()
    assert first["x"] < line["x"] < second["x"]
    expect(page.locator("#leases")).to_contain_text("with task db")
    expect(page.locator("#leases")).not_to_contain_text("left")
    page.locator("[data-key=task-db]").click()
    expect(page.locator(".brief")).to_contain_text("UUIDs.")
    page.get_by_role("link", name="Take over…").click()
    page.get_by_label("Reason").fill("It hangs")
    page.get_by_role("button", name="Take over").click()
    expect(page.locator("[data-key=task-db]")).to_contain_text("ready")
    expect(page.locator("#changes")).to_contain_text("It hangs")
    assert "stop editing" in worker.check()[0]["subject"]
    assert frontend.json("task", "claim")["key"] == "db"


@pytest.mark.slow
def test_a_person_pauses_all_releases_what_was_withheld_and_lifts_the_pause(world, page, locked, backend, frontend):
    page.goto(locked.url)
    page.get_by_label("Passphrase").fill(PASSPHRASE)
    page.get_by_role("button", name="Unlock").click()
    expect(page.get_by_role("alert")).to_contain_text("Unlocked.")
    page.get_by_role("link", name="Pause all…").click()
    page.get_by_label("Reason").fill("The tests delete data")
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#alarms")).to_contain_text("All agents are paused by owner, a person")
    expect(page.locator("#agents .paused")).to_have_count(2)
    assert backend.json("mail", "send", "frontend", "Hello", status=1)["error"]["code"] == "paused"
    world.commit(by_hand("anyway", body="Sent by hand"))
    page.get_by_role("link", name="About anyway").first.click()
    expect(page.locator("#list")).to_contain_text("only a person releases it")
    assert frontend.unread() == []
    page.get_by_role("button", name="Release").click()
    expect(page.get_by_role("alert")).to_contain_text("Released.")
    page.goto(locked.url)
    page.get_by_role("button", name="Lift the pause").click()
    expect(page.get_by_role("alert")).to_contain_text("lifted")
    assert "anyway" in [mail["id"] for mail in frontend.check()]
    backend.send("frontend")


@pytest.mark.slow
@pytest.mark.parametrize("fault", [{"status": 503}, {"hang": True}], ids=["down", "hanging"])
def test_an_approval_and_a_pause_in_an_outage_are_shown_as_queued_and_arrive(
    world, page, monkeypatch, cheap_keys, fault
):
    server, backend = world.serve(), world.agent("backend")
    session = enrolment.first(backend.session(), "owner", PASSPHRASE)
    ask(backend)
    session.hub.sync()
    session.hub.timeout = 600  # so that only the board can cut a wait short
    board = Client(world, session)
    board.server.site.pulse.interval = 0.2
    monkeypatch.setattr(prompt_hub, "WAIT_SECONDS", 0.5)
    page.goto(board.url)
    vars(server).update(fault)
    page.get_by_role("button", name="Approve").click()
    page.get_by_label("Passphrase").fill(PASSPHRASE)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Queued.")
    page.get_by_role("link", name="Pause backend").click()
    page.get_by_label("Reason").fill("Wait")
    page.keyboard.press("Enter")
    expect(page.locator("#alarms")).to_contain_text("Only queued")
    server.status, server.hang = None, False
    server.closing.set()
    expect(page.locator("#alarms")).not_to_contain_text(re.compile("Only queued|May I"))
    expect(page.locator("#alarms")).to_contain_text("backend is paused")
