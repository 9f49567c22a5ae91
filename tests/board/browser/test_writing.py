"""Forms, drafts and the keyboard."""

from playwright.sync_api import expect

from aim_daemon.board.app import Board
from tests.board.client import PIXEL, serving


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
