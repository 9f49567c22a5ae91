"""What a person does to agents and their work."""

import asyncio
import json

from playwright.sync_api import expect
from starlette.staticfiles import StaticFiles

from tests.board.client import Client, by_hand
from tests.people.typing_person import PASSPHRASE, ask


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


def test_a_passphrase_given_before_the_scripts_have_come_still_unlocks(page, locked, monkeypatch):
    promptly = StaticFiles.get_response

    async def slowly(self, path, scope):
        await asyncio.sleep(path.endswith(".js"))
        return await promptly(self, path, scope)

    with monkeypatch.context() as patch:
        patch.setattr(StaticFiles, "get_response", slowly)
        page.goto(locked.url, wait_until="commit")
        page.get_by_label("Passphrase").fill(PASSPHRASE)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("Unlocked.")
    page.goto(f"{locked.url}pause")
    page.get_by_label("Reason").fill("Wait")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert "All agents are paused by owner" in page.locator("main").inner_text()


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
