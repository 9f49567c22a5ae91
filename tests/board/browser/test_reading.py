"""How mail is shown."""

from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
from playwright.sync_api import expect

from tests.board.client import PIXEL, by_hand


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
