"""Pages that change while they are open, and outages."""

import re

import pytest
from playwright.sync_api import expect

from aim_daemon import prompt_hub
from aim_daemon.board.app import Board
from chalkboard.roster import enrolment
from tests.board.client import Client, many, serving
from tests.people.typing_person import PASSPHRASE, ask
from tests.support.world import wait_until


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


def test_an_outage_is_told_while_the_pointer_rests_on_a_button_which_stays_put(world, page, board):
    world.commit({"quarantine/lead/first.md": "---\nid: first\nfrom: visitor\nsubject: first\n---\n"})
    board.session.hub.sync()
    page.goto(f"{board.url}held")
    button = page.locator("[data-key=release-first]")
    button.hover()
    place, told = button.bounding_box(), page.get_by_text("Not in step").locator("visible=true")
    with world.offline():
        expect(told).to_be_in_viewport()
        assert button.bounding_box() == place
        page.mouse.move(0, 0)
        expect(page.locator("#trouble")).to_contain_text("Not in step")
        expect(page.locator("#paused")).to_be_hidden()
    expect(told).to_have_count(0)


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
    gits_or_a_shells = re.compile(r"unable to access|\b503\b|AIM_|--[a-z]")  # the hub's port may have 503 in it
    expect(page.locator("main")).not_to_contain_text(gits_or_a_shells)
    page.close()
    server.status, server.hang = None, False
    server.closing.set()
    wait_until(lambda: world.mail("inbox/human/"))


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
