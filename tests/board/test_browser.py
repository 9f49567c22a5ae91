"""The board in real Chromium."""

import shutil
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from aim_daemon.board.app import Board
from tests.board.client import PIXEL, serving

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
    go("Enter")
    answer, second = backend.check()
    assert (answer["in_reply_to"], answer["body"], second["subject"]) == (sent, "Yes, just wait for review.", "Next")


def test_pages_fit_a_phone_in_light_and_dark(world, page, board):
    long = "w" * 60
    agent = world.agent(long, repository=True)
    agent.aim("reserve", f"{long}/**", "--reason", long)
    sent = agent.send("human,lead", long * 3, f"{long}\n\n    {long * 3}\n\n|{long}|b|\n|-|-|\n|1|2|")
    page.set_viewport_size({"width": 360, "height": 740})
    for path in ("", f"mail?address={long}", "teams", "history", "write", f"search?q={long}", f"thread?at={sent}"):
        page.goto(board.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path

    def lightness(part):
        return sum(map(int, page.evaluate(f"getComputedStyle(document.body).{part}")[4:-1].split(","))) / 3

    assert lightness("color") < 60 and lightness("backgroundColor") > 200
    page.emulate_media(color_scheme="dark")
    assert lightness("color") > 200 and lightness("backgroundColor") < 60
